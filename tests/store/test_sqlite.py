"""What is particular to a store in SQLite."""

import math

import pytest

from store_samples import NOW, batch
from support import solve
from wirevet.store.scanning import scan


@pytest.fixture
def store_location(tmp_path):
    return str(tmp_path / "store.db")


def test_a_quiet_source_is_found_without_reading_the_others(open_store, catalog):
    store, steps = open_store(), []
    store.record([batch(catalog, solve(), source="busy")] * 2000)
    store.record([batch(catalog, solve(), source="quiet")])
    store.database._connection.set_progress_handler(lambda: steps.append(1), 1)
    equal = {"source": "quiet", "contract": "solver.complete"}
    assert list(scan(store.database, "accepted", "source", equal, (0, math.inf))) == [("quiet",)]
    assert 0 < len(steps) < 1000


def test_what_is_forgotten_is_still_overwritten_after_an_eviction(open_store, catalog, tmp_path):
    store = open_store(size=2**20)
    store.database.run("PRAGMA secure_delete = ON")
    for turn in range(8):
        store.record([batch(catalog, b"x" * 60_000)._replace(at=NOW + turn)])
    store.record([batch(catalog, b"confidential " * 1000, source="gone")._replace(at=NOW + 9)])
    assert store.database.value("SELECT count(*) FROM quarantine") < 9
    assert store.forget("gone")
    store.database.close()
    assert b"confidential" not in (tmp_path / "store.db").read_bytes()


@pytest.mark.parametrize("count", [0, 1, 15, 16, 17, 50])
def test_any_number_of_rows_is_inserted_in_order(open_store, count):
    database, rows = open_store().database, [(b"%d" % each,) for each in range(count)]
    with database.transaction(write=True):
        database.insert("growth (body)", rows)
        assert database.run("SELECT body FROM growth ORDER BY id") == rows
