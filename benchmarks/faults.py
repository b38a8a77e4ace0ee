"""The fault test at length: four producers, and 20 kills on each of SQLite and PostgreSQL."""

import argparse
import logging
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

from fault_run import run_with_faults
from postgres_cluster import Cluster


def trial(title: str, kills: int, cluster: Any = None) -> bool:
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        store = cluster.new_database() if cluster else f"{folder}/store.db"
        audit = run_with_faults(Path(folder), store, kills=kills, cluster=cluster)
    print(f"{title}: {kills} kills in {time.monotonic() - started:.0f} s")
    print(
        f"  {audit.acknowledged:,} acknowledged: {audit.lost} lost, "
        f"{audit.counted_twice} counted twice, {audit.never_sent} never sent"
    )
    print("  counted by " + "; ".join(f"{name}: {n:,}" for name, n in audit.counted.items()))
    print(f"  {audit.spooled:,} messages went through the spool")
    print(f"  {audit.retried} calls were retried after their batch had been committed")
    print(f"  {audit.torn_sink_reads} of {audit.sink_reads:,} sink reads saw a partial file")
    return bool(audit.clean)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    kills = parser.parse_args().kills
    logging.getLogger("wirevet_client").setLevel(logging.ERROR)
    clean = trial("SQLite", kills)
    if not Cluster.programs():
        print("PostgreSQL is not installed, so that half is skipped")
        return int(not clean)
    with Cluster() as cluster:
        clean &= trial("PostgreSQL, two replicas, one database crash", kills, cluster)
    return int(not clean)


if __name__ == "__main__":
    sys.exit(main())
