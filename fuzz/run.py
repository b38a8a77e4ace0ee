"""Coverage-guided fuzzing of one target with atheris. A crash or a hang is saved to a file."""

import argparse
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["wirevet"]):
    from targets import TARGETS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--corpus", type=Path, help="a folder in which to keep what was learned")
    arguments = parser.parse_args()
    target = TARGETS[arguments.target]
    corpus = arguments.corpus or Path(tempfile.mkdtemp(prefix="wirevet-corpus-"))
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        (corpus / f"seed{number}").write_bytes(seed)
    limits = [f"-max_total_time={arguments.seconds}", "-timeout=10", "-max_len=4096"]
    atheris.Setup([sys.argv[0], str(corpus), *limits], target.check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
