"""`wirevet study envelope` on a grid of 20,000 trials, with the map and the report."""

import argparse
import itertools
import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "clients" / "examples"))

from mines_controllers import CONTROLLERS
from mines_harness import play, write_outcomes
from mines_world import Cell

SEEDS, BOARDS_PLAYED, TARGET_SECONDS = 64, 6, 10


def write_grid(path: Path) -> int:
    """Playing every trial would take minutes, so each seed draws from a few that were played."""
    grid = itertools.product((8, 13, 18), (0.1, 0.25, 0.5, 1, 1.5, 2), (0.05, 0.2, 0.35))
    cells = [Cell(mines=mines, noise=noise, dropout=dropout) for mines, noise, dropout in grid]
    rng, rows = random.Random(1), []
    for cell, mode in itertools.product(cells, CONTROLLERS):
        outcomes = [trial.outcome() for trial in play([cell], [mode], BOARDS_PLAYED)]
        rows += [rng.choice(outcomes) | {"seed": seed} for seed in range(SEEDS)]
    write_outcomes(path, rows)
    return len(rows)


def measure(command: list[object], trials: int) -> tuple[float, float]:
    """Seconds on the clock and on the CPU."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    output = subprocess.check_output([sys.executable, *map(str, command)])
    elapsed, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    assert json.loads(output)["counts"]["trials"] == trials
    return elapsed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "trial-outcomes.csv")
        trials = write_grid(table)
        command = ["-m", "wirevet", "study", "envelope", table, "--out", folder, "--format", "json"]
        timings = [measure(command, trials) for _ in range(runs)]
    elapsed, cpu = map(statistics.median, zip(*timings, strict=True))
    print(f"{trials:,} trials, median of {runs}: {elapsed:.1f} s, {cpu:.1f} s of CPU")
    print(f"target: under {TARGET_SECONDS} s")
    return int(elapsed >= TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
