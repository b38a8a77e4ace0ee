"""`wirevet study envelope` on a grid of 20,000 trials, with the map and the report."""

import argparse
import itertools
import json
import random
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "clients" / "examples"))

from mines_controllers import CONTROLLERS
from mines_harness import play, write_outcomes
from mines_world import Cell
from processes import WIREVET, measure

SEEDS, BOARDS_PLAYED, TARGET_SECONDS = 64, 6, 10


def write_grid(path: Path) -> int:
    """Playing every trial would take minutes, so each seed draws from a few that were played."""
    grid = itertools.product((8, 13, 18), (0.1, 0.25, 0.5, 1, 1.5, 2), (0.05, 0.2, 0.35))
    cells = [Cell(mines=mines, noise=noise, dropout=dropout) for mines, noise, dropout in grid]
    rng, rows = random.Random(1), []
    for cell, mode in itertools.product(cells, CONTROLLERS):
        outcomes = [trial.outcome() for trial in play([cell], [mode], BOARDS_PLAYED)]
        for seed in range(SEEDS):
            row = rng.choice(outcomes)
            trial_id = f"{row['trial_id'].rpartition(':')[0]}:seed{seed}"
            rows.append(row | {"seed": seed, "trial_id": trial_id})
    write_outcomes(path, rows)
    return len(rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "trial-outcomes.csv")
        trials = write_grid(table)
        command = [*WIREVET, "study", "envelope", table, "--out", folder, "--format", "json"]
        usages = [measure(command) for _ in range(runs)]
    assert all(json.loads(each.output)["counts"]["trials"] == trials for each in usages)
    elapsed = statistics.median(each.wall for each in usages)
    cpu = statistics.median(each.cpu for each in usages)
    print(f"{trials:,} trials, median of {runs}: {elapsed:.1f} s, {cpu:.1f} s of CPU")
    print(f"target: under {TARGET_SECONDS} s")
    return int(elapsed >= TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
