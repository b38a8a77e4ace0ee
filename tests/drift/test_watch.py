"""Several sources' samples are compared in one commit."""

import asyncio
import time
from random import Random

from structlog.testing import capture_logs

from drift_support import solves
from support import lines
from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.engine.sampling import Sampler
from wirevet.engine.session import Session
from wirevet.health.policy import Policy
from wirevet.server.drift import DriftWatch
from wirevet.server.meter import Meter
from wirevet.server.monitor import Monitor
from wirevet.server.recorder import Recorder
from wirevet.store.opening import open_database
from wirevet.store.retention import UNLIMITED
from wirevet.store.store import PendingWrite, Store


def test_a_damaged_baseline_shows_and_costs_the_other_sources_nothing(store_location):
    catalog, names = Catalog(), [f"s{number:02}" for number in range(20)]
    store = Store(open_database(store_location, create=True), UNLIMITED, Policy(), catalog.find)

    async def send(recorder, watch):
        for name in names:
            options = Options(keeps=True, sampler=Sampler())
            session = Session(catalog.choose("solver.complete"), options)
            session.feed(lines(*solves(Random(1), 3)), time.time())
            entry = PendingWrite(name, time.time(), session.take_updates())
            await recorder.submit(entry)
            watch.note(entry)
        return {each["source"]: each["samples"] for each in (await watch.report())["watched"]}

    async def scenario():
        reader = open_database(store_location, create=True)
        recorder = Recorder(store, reader, Meter(), lambda: None)
        monitor = Monitor(recorder, catalog, Policy())
        watch = DriftWatch(recorder, monitor, catalog, Policy())
        assert await send(recorder, watch) == dict.fromkeys(names, 3)
        with store.database.transaction(write=True):
            store.database.run("UPDATE drift SET body = ? WHERE source = 's03'", b"damaged")
        assert await send(recorder, watch) == dict.fromkeys(names, 6) | {"s03": 3}
        [reading] = monitor.own.readings
        assert (reading.indicator, reading.level) == ("drift_health", "amber")
        assert '"s03"' in reading.reason
        await recorder.close()

    with capture_logs() as logged:
        asyncio.run(scenario())
    assert [each["source"] for each in logged if each["event"] == "drift_failed"] == ["s03"]
