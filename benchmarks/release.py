"""The last release, installed from the project's own history, to measure against."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

COMMIT = "c9f42cc071c743f8e9dedaf60bbc1dc5c1689483"  # 0.1.0

_PROJECT = Path(__file__).resolve().parent.parent
_HOME = Path(sys.prefix, "peers", f"wirevet-{COMMIT[:7]}")


def command() -> list[Path]:
    """RELEASED_WIREVET, or else installed once in its own environment, with what it pinned."""
    if given := os.environ.get("RELEASED_WIREVET"):
        return [Path(given).absolute()]
    if not (wirevet := _HOME / "bin/wirevet").exists():
        files = subprocess.check_output(["git", "-C", _PROJECT, "archive", COMMIT])
        with tempfile.TemporaryDirectory() as source:
            subprocess.run(["tar", "-x", "-C", source], input=files, check=True)
            subprocess.run([sys.executable, "-m", "venv", _HOME], check=True)
            install = [_HOME / "bin/pip", "install", "--quiet", "--constraint", "constraints.txt"]
            subprocess.run([*install, "."], cwd=source, check=True)
    return [wirevet]
