"""A heartbeat experiment: five ways to keep a 1 ms tick under load, run in a random order.

Each tick does a varying amount of work and then waits. The ticker times its own ticks, so the
figures differ from run to run and from machine to machine; the seed fixes only order and load.
"""

import argparse
import csv
import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Row = dict[str, Any]

TICK_NS = 1_000_000
WARMUP_TICKS = 2
MAX_WORDS = 4000
SPIN_NS = 200_000


def sleep_until(deadline: int) -> None:
    time.sleep(max(0, deadline - time.perf_counter_ns()) / 1e9)


def spin_until(deadline: int) -> None:
    while time.perf_counter_ns() < deadline:
        pass


def nap_until(deadline: int) -> None:
    while time.perf_counter_ns() < deadline:
        time.sleep(0.0003)


def sleep_then_spin_until(deadline: int) -> None:
    sleep_until(deadline - SPIN_NS)
    spin_until(deadline)


CONFIGURATIONS: dict[str, Callable[[int], None]] = {
    "fixed_pause": lambda deadline: time.sleep(0.8 * TICK_NS / 1e9),
    "naps": nap_until,
    "sleep": sleep_until,
    "sleep_then_spin": sleep_then_spin_until,
    "spin": spin_until,
}


def execute(words: int) -> int:
    return sum(word * word % 7 for word in range(words))


def beat(configuration: str, run_number: int, count: int, rng: random.Random) -> list[Row]:
    wait = CONFIGURATIONS[configuration]
    start = now = time.perf_counter_ns()
    measured = [(0, 0, 0)]
    for _ in range(1, count):
        before, words = now, rng.randrange(MAX_WORDS)
        execute(words)
        wait(before + TICK_NS)
        now = time.perf_counter_ns()
        measured.append((now - start, now - before, words))
    return [
        {
            "configuration": configuration,
            "run_number": run_number,
            "tick_number": number,
            "elapsed_ns": elapsed,
            "tick_interval_ns": interval,
            "word_executions_delta": words,
        }
        for number, (elapsed, interval, words) in enumerate(measured)
    ]


def summarise(ticks: list[Row]) -> Row:
    intervals = [tick["tick_interval_ns"] for tick in ticks[WARMUP_TICKS:]]
    loads = [tick["word_executions_delta"] for tick in ticks[WARMUP_TICKS:]]
    mean, sd = statistics.fmean(intervals), statistics.stdev(intervals)
    outliers = sum(interval > mean + 3 * sd for interval in intervals)
    coupling = statistics.correlation(loads, intervals) if sd else None
    return {
        "configuration": ticks[0]["configuration"],
        "run_number": ticks[0]["run_number"],
        "total_heartbeat_ticks": len(intervals),
        "tick_interval_mean_ns": round(mean, 1),
        "tick_interval_stddev_ns": round(sd, 1),
        "tick_interval_cv": round(sd / mean, 6),
        "tick_outlier_count_3sigma": outliers,
        "tick_outlier_ratio": round(outliers / len(intervals), 6),
        "load_interval_correlation": coupling and round(coupling, 6),
    }


def experiment(runs: int, ticks: int, seed: int) -> list[list[Row]]:
    """Shuffled, so that a slow spell of the machine does not fall on one configuration."""
    rng = random.Random(seed)
    order = list(CONFIGURATIONS) * runs
    rng.shuffle(order)
    return [beat(name, order[: i + 1].count(name), ticks, rng) for i, name in enumerate(order)]


def write(path: Path, rows: list[Row]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def report(server: str, source: str, tables: dict[str, list[Row]]) -> None:
    from wirevet_client import Client, ClientError

    with Client(server, source=source) as client:
        for kind, rows in tables.items():
            try:
                with client.stream(f"telemetry.heartbeat-{kind}") as stream:
                    for row in rows:
                        stream.send(row)
                    counts = stream.end().counts
            except ClientError as error:
                sys.exit(f"ticker: {error}")
            print(f"{len(rows)} {kind}s: {counts.accepted} accepted, {counts.rejected} rejected")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", metavar="HOST:PORT", help="send the ticks and the runs here")
    parser.add_argument("--source", default="ticker")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write ticks.csv and runs.csv here")
    parser.add_argument("--runs", type=int, default=4, help="of each configuration")
    parser.add_argument("--ticks", type=int, default=100, help="in each run")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.runs < 1 or args.ticks < 10:
        parser.error("it takes at least 1 run of 10 ticks")
    runs = experiment(args.runs, args.ticks, args.seed)
    tables = {"tick": [tick for run in runs for tick in run], "run": list(map(summarise, runs))}
    if args.out:
        try:
            args.out.mkdir(parents=True, exist_ok=True)
            for kind, rows in tables.items():
                write(args.out / f"{kind}s.csv", rows)
        except OSError as error:
            sys.exit(f"ticker: cannot write to {args.out}: {error.strerror}")
    if args.server:
        report(args.server, args.source, tables)
    if not args.out and not args.server:
        for run in tables["run"]:
            print(json.dumps(run))


if __name__ == "__main__":
    main()
