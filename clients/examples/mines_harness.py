"""A headless Pressure Mines experiment: every controller plays the same seeded boards.

The mines stay hidden, and a controller sees only a noisy pressure field around them. The cells of
the experiment are all combinations of --mines, --noise and --dropout.
"""

import argparse
import csv
import itertools
import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from mines_controllers import CONTROLLERS
from mines_trial import Row, Trial
from mines_world import Cell


def play(cells: Iterable[Cell], modes: Iterable[str], seeds: int) -> Iterator[Trial]:
    return itertools.starmap(Trial, itertools.product(cells, modes, range(seeds)))


def write_outcomes(path: Path, outcomes: list[Row]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(outcomes[0])
        for row in outcomes:
            writer.writerow(json.dumps(x) if isinstance(x, bool) else x for x in row.values())


def write(trials: Iterable[Trial], folder: Path) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    outcomes = []
    with (folder / "step-traces.jsonl").open("w", encoding="utf-8") as traces:
        for trial in trials:
            traces.writelines(json.dumps(row) + "\n" for row in trial.trace)
            outcomes.append(trial.outcome())
    write_outcomes(folder / "trial-outcomes.csv", outcomes)
    return len(outcomes)


def report(trials: Iterable[Trial], server: str, source: str) -> None:
    from wirevet_client import Client

    with Client(server, source=source, contract="telemetry.mines-trial") as client:
        for trial in trials:
            client.post(trial.outcome())
    stats = client.stats
    print(
        f"{stats.posted} trials: "
        f"{stats.accepted} accepted, {stats.rejected} rejected, {stats.dropped} dropped"
    )
    if stats.dropped:
        sys.exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    where = parser.add_argument_group("output", "Without --out or --server, print the traces.")
    target = where.add_mutually_exclusive_group()
    target.add_argument("--out", type=Path, metavar="DIR", help="write traces and outcomes here")
    target.add_argument("--server", metavar="HOST:PORT", help="post the outcomes there")
    where.add_argument("--source", default="mines-harness")
    parser.add_argument("--modes", nargs="+", choices=CONTROLLERS, default=list(CONTROLLERS))
    parser.add_argument("--seeds", type=int, default=8, help="how many boards a cell")
    parser.add_argument("--mines", nargs="+", type=int, default=[Cell.mines])
    parser.add_argument("--noise", nargs="+", type=float, default=[Cell.noise])
    parser.add_argument("--dropout", nargs="+", type=float, default=[Cell.dropout])
    parser.add_argument("--size", type=int, default=Cell.size, help="tiles along a side")
    parser.add_argument("--sigma", type=float, default=Cell.sigma, help="the kernel's width")
    parser.add_argument("--delay", type=int, default=Cell.delay, help="in turns")
    parser.add_argument("--scan-budget", type=int, default=Cell.scan_budget)
    args = parser.parse_args()
    if args.size < 2 or not all(0 <= mines < args.size**2 for mines in args.mines):
        parser.error("--size must be 2 or more, and --mines must leave a tile free")
    if args.seeds < 1 or not args.sigma > 0 or max(args.dropout) > 1:
        parser.error("--seeds and --sigma must be above 0, and --dropout at most 1")
    if min(args.delay, args.scan_budget, *args.noise, *args.dropout) < 0:
        parser.error("--delay, --scan-budget, --noise and --dropout cannot be negative")

    cells = [
        Cell(args.size, mines, args.scan_budget, args.sigma, noise, dropout, args.delay)
        for mines, noise, dropout in itertools.product(args.mines, args.noise, args.dropout)
    ]
    trials = play(cells, args.modes, args.seeds)
    if args.out:
        print(f"{write(trials, args.out)} trials written to {args.out}")
    elif args.server:
        report(trials, args.server, args.source)
    else:
        for trial in trials:
            sys.stdout.writelines(json.dumps(row) + "\n" for row in trial.trace)


if __name__ == "__main__":
    main()
