"""Databases as they are really set up, and the backups that the manual describes."""

import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import psycopg
import pytest

from postgres_cluster import Cluster
from released import stored
from store_samples import NOW, batch, health, samples
from support import eventually, run, solve
from wirevet.health.policy import Policy
from wirevet.store import browsing, migrations
from wirevet.store.database import StoreError
from wirevet.store.opening import open_database
from wirevet.store.quarantine import Filter, quarantined
from wirevet.store.retention import UNLIMITED
from wirevet.store.store import Store

NAME = "sölver-日本"


@pytest.fixture
def store_at(catalog):
    stores = []

    def open_(location):
        database = open_database(str(location), create=True)
        stores.append(Store(database, UNLIMITED, Policy(), catalog.find, lambda: NOW))
        stores[-1].tidy(NOW, lambda _: False)
        return stores[-1]

    yield open_
    for each in stores:
        each.database.close()


def test_a_database_in_sql_ascii_keeps_every_name(postgres, store_at, catalog):
    url = postgres.new_database("SQL_ASCII")
    store_at(url).record([batch(catalog, solve(), b"\xff", source=NAME)])
    restarted = store_at(url)
    assert health(restarted)["indicators"]["search_conformance"]["source"] == NAME
    assert [each.body for each in quarantined(restarted.database, Filter(NAME))] == [b"\xff"]


def test_no_store_is_made_in_a_database_that_cannot_hold_unicode(postgres, store_at):
    with pytest.raises(StoreError, match=r"LATIN1.*--encoding=UTF8"):
        store_at(postgres.new_database("LATIN1"))


def test_an_old_store_in_latin_1_refuses_only_what_it_cannot_hold(
    postgres, store_at, catalog, monkeypatch
):
    url = postgres.new_database("LATIN1")
    with monkeypatch.context() as patch, closing(open_database(url, create=True)) as database:
        patch.setattr("wirevet.store.postgres._UNICODE", ["LATIN1"])
        patch.setattr(database, "_migrations", migrations.MIGRATIONS[:1])
        with database.transaction(write=False):
            pass
    entries = [batch(catalog, solve(), source=name) for name in (NAME, "sölver")]
    assert store_at(url).record(entries) == ["unstorable", "recorded"]
    assert list(store_at(url).sources) == ["sölver"]


def test_a_url_may_list_a_standby_first(postgres, store_at, catalog):
    with Cluster() as standby:
        standby.become_standby()
        primary = f"postgresql://wirevet@{postgres.address}/postgres"
        url = primary.replace("@", f"@{standby.address},")
        assert store_at(url).record([batch(catalog, solve())]) == ["recorded"]
    assert samples(store_at(primary)) == 1


def back_up(location, path):
    if "://" in location:
        command = ["--schema=wirevet", "--format=custom", f"--file={path}", location]
        subprocess.run([Cluster.programs() / "pg_dump", *command], check=True)
    else:
        with closing(sqlite3.connect(location)) as connection:
            connection.execute(f"VACUUM INTO '{path}'")


def restore(location, path):
    if "://" in location:
        with psycopg.connect(location) as connection:
            connection.execute("DROP SCHEMA wirevet CASCADE")
        command = [f"--dbname={location}", path]
        subprocess.run([Cluster.programs() / "pg_restore", *command], check=True)
    else:
        path.replace(location)


def test_a_backup_under_load_restores_one_moment(store_location, store_at, catalog, tmp_path):
    stores, stop = [store_at(store_location) for _ in range(2)], threading.Event()
    entry, sent = batch(catalog, solve(), b"x"), []

    def write(store):
        for number in count():
            if stop.wait(0.001):
                return
            numbered = entry._replace(batch=f"{store.replica} {number}".encode())
            store.record([numbered])
            sent.append(numbered)

    with ThreadPoolExecutor(2) as threads:
        writers = [threads.submit(write, each) for each in stores]
        try:
            eventually(lambda: len(sent) > 10)
            before = len(sent)
            back_up(store_location, tmp_path / "backup")
            after = len(sent) + 2
            eventually(lambda: len(sent) > after + 5)
        finally:
            stop.set()
    for writer, store in zip(writers, stores, strict=True):
        writer.result()
        store.database.close()
    restore(store_location, tmp_path / "backup")

    restored = store_at(store_location)
    held = len(list(quarantined(restored.database, Filter())))
    assert before <= held <= after
    assert samples(restored) == samples(stores[0]) == 2 * held  # one that was left running too
    assert stores[1].record(sent).count("duplicate") == held
    assert samples(restored) == sum(browsing.traffic(restored.database, 0)["a"].values())
    assert samples(restored) == 2 * len(sent)


def as_the_release(location, sql, *parameters):
    with closing(open_database(location)) as database:
        database._migrations = migrations.MIGRATIONS[:1]
        with database.transaction(write=True):
            return database.run(sql, *parameters)


READING = [
    ("query", "SELECT count(*) FROM quarantine"),
    ("incidents",),
    ("versions",),
    ("quarantine", "list"),
    ("quarantine", "replay", "--dry-run", "--contract", "solver.complete"),
]


def test_reading_an_older_store_leaves_it_to_the_older_version(store_location):
    stored.restore(store_location)
    before = as_the_release(store_location, "SELECT * FROM quarantine ORDER BY id")
    for command in READING:
        done = run(*command, "--store", store_location)
        assert done.returncode < 2 and done.out, done.err
    assert before == as_the_release(store_location, "SELECT * FROM quarantine ORDER BY id") != []


def test_no_command_migrates_a_store_under_an_older_service(store_location):
    stored.restore(store_location)
    for command in (READING[0], ("forget", "solver-1")):
        as_the_release(store_location, "UPDATE replicas SET at = ?", time.time())
        done = run(*command, "--store", store_location)
        assert done.returncode == 2 and "a service of an older wirevet is using it" in done.err
    as_the_release(store_location, "DELETE FROM replicas")
    assert run("forget", "solver-1", "--store", store_location).returncode == 0
    with pytest.raises(StoreError, match="needs a newer wirevet"):
        as_the_release(store_location, "SELECT 1")


def test_a_backup_from_before_an_upgrade_can_be_upgraded_again(store_location, store_at, tmp_path):
    stored.restore(store_location)
    back_up(store_location, tmp_path / "backup")
    upgraded = store_at(store_location)
    held = list(quarantined(upgraded.database, Filter()))
    upgraded.database.close()
    if "://" in store_location:  # as the release's manual has it, which fails to drop the schema
        command = ["--clean", "--if-exists", f"--dbname={store_location}", tmp_path / "backup"]
        subprocess.run([Cluster.programs() / "pg_restore", *command], capture_output=True)
    else:
        restore(store_location, tmp_path / "backup")
    assert as_the_release(store_location, "SELECT count(*) FROM quarantine") == [(len(held),)]
    assert list(quarantined(store_at(store_location).database, Filter())) == held != []
