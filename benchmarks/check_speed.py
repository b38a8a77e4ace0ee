"""`wirevet check` against a json + jsonschema loop: CPU time and peak memory, interleaved."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from solver_log import write_log

HERE = Path(__file__).resolve().parent
SCHEMA = HERE.parent / "schemas/solver.complete/v1.schema.json"


def measure(command: list[object], expected_rejections: int) -> tuple[float, float]:
    """CPU seconds and peak MiB of one run, which must also get the right answer."""
    with subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    assert json.loads(output)["summary"]["rejected"] == expected_rejections, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=200_000)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "solves.jsonl")
        bad = write_log(log, arguments.lines)
        commands = {
            "wirevet check": ["-m", "wirevet", "check", log, "--format", "json"],
            "json + jsonschema": [HERE / "jsonschema_loop.py", SCHEMA, log],
        }
        rounds = [[measure(each, bad) for each in commands.values()] for _ in range(arguments.runs)]
    print(f"{arguments.lines:,} lines, {bad:,} bad, median of {arguments.runs}")
    medians = [
        [statistics.median(each) for each in zip(*runs, strict=True)]
        for runs in zip(*rounds, strict=True)
    ]
    for name, (seconds, mebibytes) in zip(commands, medians, strict=True):
        print(f"{name:20} {seconds:6.2f} s CPU {mebibytes:6.1f} MiB")
    (ours, memory), (theirs, _) = medians
    print(f"wirevet takes 1/{theirs / ours:.1f} of the CPU time (target: 1/5, under 80 MiB)")
    return int(ours > theirs / 5 or memory >= 80)


if __name__ == "__main__":
    sys.exit(main())
