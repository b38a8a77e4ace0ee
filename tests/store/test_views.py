import pytest

from store_samples import NOW, batch, health
from support import solve, write_contract
from wirevet.contracts.catalog import Catalog
from wirevet.model.errors import WirevetError
from wirevet.model.health import Health
from wirevet.store.views import Views


@pytest.fixture
def query(open_store, catalog):
    store = open_store()
    credits = [{"hindsight_credit": each} for each in (0, 0.12, -1, 0.05)]
    store.record([batch(catalog, *credits), batch(catalog, solve(), source="b")])
    store.record_history(Health.from_dict(health(store)), NOW)
    return lambda sql: list(Views(store.database, catalog).query(sql)[1])


def test_views_hold_values_counts_rejections_and_history(query):
    for view in ("rewards", "telemetry_reward", '"telemetry.reward"'):
        sql = f"SELECT hindsight_credit FROM {view} WHERE hindsight_credit != 0 LIMIT 10"
        assert query(sql) == [(0.12,), (0.05,)]
    assert query("SELECT count(*), count(scaffold_count) FROM rewards") == [(3, 0)]
    assert query("SELECT received_at, source, terminationReason FROM solver_complete") == [
        ("2027-01-15T08:00:00Z", "b", "goal_found")
    ]
    assert query("SELECT line, codes FROM quarantine") == [(3, "out_of_range")]
    assert query("SELECT count(*) FROM quarantine") == [(1,)]
    assert query("SELECT sum(count) FROM traffic WHERE status = 'accepted'") == [(4,)]
    assert query("SELECT code, count FROM findings") == [("out_of_range", 1)]
    assert query("SELECT value FROM history WHERE indicator = 'reward_conformance'") == [(0.75,)]
    assert query("SELECT * FROM llm_codex") == []


def test_a_query_can_only_read_the_views(query, tmp_path):
    for sql, words in [
        ("DELETE FROM quarantine", "only read"),
        ("DELETE FROM rewards", "only read"),
        ("DROP VIEW rewards", "only read"),
        ("ATTACH 'other.db' AS other", "only read"),
        ("VACUUM INTO 'other.db'", "only read"),
        ("PRAGMA user_version = 5", "only read"),
        ("SELECT 1; SELECT 2", "one statement"),
        ("SELECT * FROM health", "no view health"),
        ("SELECT * FROM reward", 'did you mean "rewards"'),
        ("SELECT hindsight FROM rewards WHERE hindsightCredit", "no column"),
        ("SELEKT 1", "not valid"),
    ]:
        with pytest.raises(WirevetError, match=words):
            query(sql)
    assert query("SELECT count(*) FROM quarantine") == [(1,)]
    assert not (tmp_path / "other.db").exists()


def test_values_stay_in_their_columns_when_a_contract_changes(open_store):
    def with_values(folder, names):
        toml = "[values]\n" + "".join(f"{name} = {{}}\n" for name in names)
        return Catalog([write_contract(f"{folder}/mine", toml)])

    old, new = with_values("old", ["a", "source"]), with_values("new", ["b", "a"])
    store, message = open_store(), {"a": 2**62 + 1, "b": {"c": [1]}, "source": "it's"}
    store.record([batch(each, message, contract="mine") for each in (old, new)])
    rows = Views(store.database, new).query("SELECT a, b, source, source_ FROM mine")[1]
    assert list(rows) == [(2**62 + 1, None, "a", "it's"), (2**62 + 1, '{"c":[1]}', "a", None)]


@pytest.fixture
def long_store(open_store, catalog, monkeypatch):
    """600 commits, one a second, and a query that also says how many rows it fetched."""
    store, fetched = open_store(), []
    store.record(
        [
            batch(catalog, solve(nodesExpanded=n), b"x", source=f"s{n % 200}", at=NOW + n)
            for n in range(600)
        ]
    )
    run = store.database.run
    monkeypatch.setattr(store.database, "run", lambda *a: (fetched.extend(r := run(*a)), r)[1])

    def query(sql):
        fetched.clear()
        return list(Views(store.database, catalog).query(sql)[1]), len(fetched)

    return query


def test_a_limit_or_a_filter_reads_little_and_misses_nothing(long_store):
    for view in ("solver_complete", "quarantine"):
        everything, fetched = long_store(f"SELECT received_at, source FROM {view}")
        assert len(everything) == 600 < fetched
        for condition, count in [
            ("true LIMIT 1", 1),
            ("true ORDER BY received_at DESC LIMIT 2", 2),
            ("source = 's7'", 3),
            ("source IN ('s7', 's8') AND received_at > '2027-01-15T08:03:27Z'", 3),
            ("received_at >= '2027-01-15T08:09:55Z'", 5),
            ("received_at = '2027-01-15T08:00:09Z'", 1),
            ("received_at BETWEEN '2027-01-15' AND '2027-01-15T08:00:04Z'", 5),
            ("received_at < '2027-01-15T08:00:04Z'", 4),
            ("received_at > '2027-01-16'", 0),
            ("source = 'nul' || char(0)", 0),
        ]:
            rows, fetched = long_store(f"SELECT received_at, source FROM {view} WHERE {condition}")
            assert (len(rows), fetched < 50) == (count, True), condition
            assert set(rows) <= set(everything)
        for condition, count in [("source = 'S7' COLLATE NOCASE", 3), ("received_at > 5", 600)]:
            assert long_store(f"SELECT count(*) FROM {view} WHERE {condition}")[0] == [(count,)]


@pytest.mark.parametrize("view", ["solver_complete", "quarantine"])
def test_rows_come_in_the_order_that_is_asked_for(view, long_store):
    for where in ("true", "source IN ('s9', 's10')", "source = 's9' OR source = 's10' OR line = 0"):
        rows = long_store(f"SELECT received_at FROM {view} WHERE {where}")[0]
        for order in ("ASC", "DESC"):
            sql = f"SELECT received_at FROM {view} WHERE {where} ORDER BY received_at {order}"
            assert long_store(sql)[0] == sorted(rows, reverse=order == "DESC"), sql


def test_findings_are_counted_by_source_and_path(open_store, catalog):
    one, other = open_store(), open_store()
    one.record([batch(catalog, *[solve(nodesExpanded="1")] * 3, solve(hMax="1"))])
    other.record([batch(catalog, solve(nodesExpanded="2"), source=name) for name in "ab"])
    query = Views(one.database, catalog).query
    of_type = "WHERE code = 'wrong_type'"
    assert list(query(f"SELECT source, path, count FROM finding_paths {of_type}")[1]) == [
        ("a", "/metrics/searchHealth/hMax", 1),
        ("a", "/metrics/searchHealth/nodesExpanded", 4),
        ("b", "/metrics/searchHealth/nodesExpanded", 1),
    ]
    assert list(query(f"SELECT source, count FROM findings {of_type}")[1]) == [("a", 5), ("b", 1)]


def test_a_producer_cannot_make_endless_paths(open_store):
    schema = {"additionalProperties": {"items": {"type": "string"}}}
    catalog = Catalog([write_contract("own/mine", 'schema = "v.schema.json"', v=schema)])
    store = open_store(contracts=catalog)
    store.record([batch(catalog, {f"k{n}": [1, 2]}, contract="mine") for n in range(100)])
    rows = dict(Views(store.database, catalog).query("SELECT path, count FROM finding_paths")[1])
    assert (len(rows), rows["/k0/*"], sum(rows.values())) == (21, 2, 200)
