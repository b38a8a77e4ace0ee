"""Narrow queries on a store that has taken many single calls, beside the same on a small one."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from processes import WIREVET, measure, meets

from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.health.policy import Policy
from wirevet.store.opening import open_database
from wirevet.store.retention import UNLIMITED
from wirevet.store.store import PendingWrite, Store
from wirevet.text.times import timestamp

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

from postgres_cluster import Cluster

START = time.time() - 20 * 86400
QUERIES = {
    "LIMIT 1": "SELECT * FROM rewards LIMIT 1",
    "the newest": "SELECT * FROM rewards ORDER BY received_at DESC LIMIT 1",
    "a quiet source": "SELECT * FROM rewards WHERE source = 'quiet'",
    "a time": f"SELECT * FROM rewards WHERE received_at > '{timestamp(START + 86400)}'",
    "its rejections": "SELECT * FROM quarantine WHERE source = 'quiet'",
}
"""Each finds one row."""


def fill(location: str, doublings: int) -> int:
    """One call of a busy source, copied again and again, then one of a quiet source."""
    catalog, database = Catalog(), open_database(location, create=True)
    store = Store(database, UNLIMITED, Policy(), catalog.find)
    session = Session(catalog.choose("telemetry.reward"), Options(keeps=True), stream=False)
    session.check(session.read_messages([b'{"hindsight_credit": 0.1}', b"bad"]), START)
    updates = session.take_updates()
    store.record([PendingWrite("busy", START, updates)])
    for table, about in (("accepted", "names"), ("quarantine", "verdict")):
        columns = f"source, size, contract, {about}, body"
        copy = f"INSERT INTO {table} (at, {columns}) SELECT at + ?, {columns} FROM {table}"
        for doubling in range(doublings - 4 * (table == "quarantine")):
            with database.transaction(write=True):
                database.run(copy, 2**doubling / 100)
    store.record([PendingWrite("quiet", START + 2 * 86400, updates)])
    database.close()
    return int(2**doublings)


def trial(title: str, small: str, large: str, doublings: int) -> bool:
    fill(small, 4)
    print(f"{title}, after {fill(large, doublings):,} single calls")
    met = []
    for name, sql in QUERIES.items():
        query = [*WIREVET, "query", sql, "--format", "json", "--store"]
        base, usage = measure([*query, small]), measure([*query, large])
        assert len(json.loads(usage.output)) == 1, usage.output[-500:]
        what = f"{name}: {usage.wall:.2f} s, {usage.mebibytes:.0f} MiB; / small"
        met.append(meets(what, usage.wall / base.wall, at_most=2))
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--doublings", type=int, default=20)
    doublings = parser.parse_args().doublings
    with tempfile.TemporaryDirectory() as folder:
        met = trial("SQLite", f"{folder}/small.db", f"{folder}/large.db", doublings)
    if Cluster.programs():
        with Cluster() as cluster:
            stores = cluster.new_database(), cluster.new_database()
            met &= trial("PostgreSQL", *stores, doublings - 1)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
