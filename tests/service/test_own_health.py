"""The service's own failures never leave the doctor with a green."""

import os
import shutil
import signal
import sqlite3
import time
from contextlib import closing, contextmanager
from pathlib import Path

from support import eventually, solve
from wirevet.health.policy import Policy
from wirevet.health.sink import Sink, SinkError
from wirevet_client import Client


def doctor(service):
    try:
        return Sink(service.sink).health(Policy(), time.time()).level
    except SinkError:
        return None


def turn_green(service):
    with Client(service.address) as client:
        client.validate(solve())
    eventually(lambda: doctor(service) == "green")


def test_a_damaged_sink_is_rebuilt_and_one_that_cannot_be_is_not_green(start_service):
    service = start_service("--sink", Path("out/health.md").absolute())
    turn_green(service)
    beside = Path("out/health.wirevet.json")
    for damage in (
        lambda: Path("out").rename("old"),
        beside.unlink,
        lambda: beside.write_text("{"),
        Path("out/health.wirevet.lock").unlink,
    ):
        damage()
        eventually(lambda: doctor(service) == "green" and service.sink.exists(), 10)

    service.sink.unlink()
    service.sink.mkdir()
    with Client(service.address) as client:
        eventually(lambda: "sink_health" in client.health()["indicators"], 10)
        assert (client.health()["level"], doctor(service)) == ("amber", "unknown")
        shutil.rmtree(service.sink)
        eventually(lambda: client.health()["level"] == doctor(service) == "green", 10)
    service.kill()
    assert doctor(service) == "unknown"


@contextmanager
def frozen(store):
    if "://" not in store:
        with closing(sqlite3.connect(store, isolation_level=None, timeout=10)) as connection:
            connection.execute("BEGIN EXCLUSIVE")
            yield
        return
    import psycopg

    with psycopg.connect(store) as connection:
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        pids = [
            x for (x,) in connection.execute(f"SELECT pid FROM pg_stat_activity WHERE {others}")
        ]
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def test_the_service_stops_whatever_its_store_does(start_service, store_location):
    service = start_service("--store", store_location)
    turn_green(service)
    with frozen(store_location):
        service.process.terminate()
        eventually(lambda: doctor(service) == "unknown", 5)
        assert service.process.poll() is None
        assert service.process.wait(10) == 0
    assert "green" not in service.sink.read_text()
