"""A batch whose rejected messages take several commits."""

import asyncio
import json

import pytest

from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.health.policy import Policy
from wirevet.server.committing import commit
from wirevet.server.meter import Meter
from wirevet.server.recorder import Recorder
from wirevet.server.refusals import RefusedError
from wirevet.store import browsing
from wirevet.store.opening import open_database
from wirevet.store.quarantine import Filter, quarantined
from wirevet.store.retention import UNLIMITED
from wirevet.store.store import PendingWrite, Store

LARGE = [json.dumps({"hindsight_credit": -n, "x": "." * 900_000}).encode() for n in range(1, 7)]


@pytest.fixture
def store(store_location):
    database = open_database(store_location, create=True)
    yield Store(database, UNLIMITED, Policy(), Catalog().find)
    database.close()


def write(source, messages, digest=None):
    session = Session(Catalog().choose("telemetry.reward"), Options(keeps=True), stream=False)
    session.check(session.read_messages(messages), 1)
    return PendingWrite(source, 1, session.take_updates(), batch=digest)


def send(store, entry, fails_at=None):
    """Returns whether it was new, and how many commits it took."""
    commits = []

    def record(entries):
        commits.append(entries)
        if len(commits) == fails_at:
            raise store.database.error("the disk is full")
        return Store.record(store, entries)

    async def main():
        recorder = Recorder(store, store.database, Meter(), lambda: None)
        try:
            return await commit(recorder, entry)
        finally:
            await recorder.close()

    store.record = record
    return asyncio.run(main()), len(commits)


def held(store):
    bodies = [each.body for each in quarantined(store.database, Filter())]
    return browsing.traffic(store.database, 0)["a"]["rejected"], bodies


def test_a_retry_completes_the_quarantine_and_counts_once(store):
    entry = write("a", LARGE, b"digest")
    with pytest.raises(RefusedError, match="full"):
        send(store, entry, fails_at=3)
    assert held(store) == (6, LARGE[:4])
    for _ in range(2):
        assert send(store, entry) == (False, 3)
        assert held(store) == (6, LARGE)


def test_a_batch_without_an_id_is_acknowledged_once_it_is_counted(store):
    assert send(store, write("a", LARGE), fails_at=2) == (True, 2)
    assert held(store) == (6, LARGE[:2])
