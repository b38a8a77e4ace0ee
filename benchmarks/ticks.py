"""Peak memory and CPU time of `wirevet check` on one long heartbeat run, and its accuracy."""

import argparse
import json
import math
import random
import sys
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from processes import WIREVET, measure

HEADER = (
    "tick_number,elapsed_ns,tick_interval_ns,cache_hits_delta,bucket_hits_delta,"
    "word_executions_delta,hot_word_count,avg_word_heat,window_width,prefetch_hits_delta,"
    "jitter_ns,l8_mode,K_approx,K_deviation\n"
)
WARMUP = [0, 50_000_000]


def intervals(count: int) -> Iterator[int]:
    """Generated afresh for each use: a child's peak memory starts from its parent's."""
    rng = random.Random(1)
    for _ in range(count):
        late = rng.expovariate(1 / 400_000) if rng.random() < 0.02 else 0
        yield int(rng.gauss(1_060_000, 20_000) + late)


def write_ticks(path: Path, count: int) -> None:
    elapsed = 0
    with path.open("w") as file:
        file.write(HEADER)
        for tick, interval in enumerate(chain(WARMUP, intervals(count))):
            elapsed += interval
            words, jitter = interval // 600 + tick % 97, abs(interval - 1_000_000)
            file.write(f"{tick},{elapsed},{interval},0,0,{words},0,0.0,4096,9,{jitter},4,1.0,0.0\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ticks", type=int, default=1_000_000)
    count = parser.parse_args().ticks - len(WARMUP)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ticks.csv")
        write_ticks(path, count)
        usage = measure([*WIREVET, "check", path, "--format", "json"])
    result, mebibytes = json.loads(usage.output), usage.mebibytes

    mean = sum(intervals(count)) / count
    sd = math.sqrt(math.fsum((each - mean) ** 2 for each in intervals(count)) / (count - 1))
    outliers = sum(each > mean + 3 * sd for each in intervals(count))
    values = result["streams"][0]["values"]
    assert values["measured_intervals"] == count
    assert math.isclose(values["sd_ns"], sd)
    print(f"{result['summary']['accepted']:,} ticks: {usage.cpu:.1f} s CPU")
    print(f"outliers: {values['outliers']:,} reported, {outliers:,} by a plain count")
    print(f"peak memory: {mebibytes:.1f} MiB (target: under 100)")
    return int(mebibytes >= 100)


if __name__ == "__main__":
    sys.exit(main())
