"""Prints a recorded run, and exits with the code given."""

import sys
from pathlib import Path

print(Path("traffic", f"{sys.argv[1]}.jsonl").read_text(), end="")
sys.exit(int(sys.argv[2]) if sys.argv[2:] else 0)
