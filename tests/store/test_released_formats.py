"""What a released format stored must open whole."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from store_samples import batch, health
from support import figures, run_json, solve
from wirevet.store.store import batch_digest


@pytest.fixture
def store_location(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.db")) as connection:
        connection.executescript(Path(__file__).with_name("format1.sql").read_text())
    return str(tmp_path / "store.db")


def test_format_1_keeps_its_health_and_knows_its_batches(open_store, catalog):
    store = open_store()
    expected = {
        "search_conformance": (pytest.approx(2 / 3), "red"),
        "search_health": (0.5, "amber"),
        "search_success": (1, "green"),
        "hindsight_credit": (0.125, "green"),
        "stream_validity": (1, "green"),
        "stream_completion": (1, "green"),
        "api_connectivity": ("OK", "green"),
    }
    found = figures(health(store))
    assert {name: found[name] for name in expected} == expected
    retry = batch(catalog, solve(), source="solver", digest=batch_digest("solver", "first", b""))
    assert store.record([retry]) == [False]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT pctSameH FROM solver_complete ORDER BY 1", [0.2, 0.9]),
        ("SELECT message FROM quarantine", ['{"type": "comp']),
        ("SELECT sum(count) FROM traffic", [5]),
        ("SELECT count FROM findings WHERE code = 'truncated_json'", [1]),
        ("SELECT level FROM history WHERE indicator = 'search_health'", ["amber"]),
    ],
)
def test_format_1_keeps_its_rows(store_location, sql, expected):
    rows = run_json("query", sql, "--store", store_location)
    assert [value for row in rows for value in row.values()] == expected
