import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from store_samples import NOW, batch, health, samples, stream
from support import ROOT, figures, lines, say, solve
from wirevet.health.aggregator import HealthAggregator
from wirevet.health.overview import overview
from wirevet.health.sources import Source, Track
from wirevet.model.accumulators import ACCUMULATE
from wirevet.model.health import Health
from wirevet.model.summary import Summary
from wirevet.store import browsing, codec, migrations
from wirevet.store.database import StoreError
from wirevet.store.opening import open_database
from wirevet.store.quarantine import Filter, quarantined
from wirevet.store.receipts import batch_digest
from wirevet.store.shares import LOST_AFTER_SECONDS
from wirevet.text.times import timestamp


def test_stored_health_is_that_of_an_aggregator_in_memory(open_store, catalog):
    generator, stores, aggregator = (
        random.Random(1),
        [open_store(), open_store()],
        HealthAggregator(catalog.find),
    )
    examples = sorted(ROOT.glob("schemas/*/examples/*.jsonl"))
    for minute, path in enumerate(generator.choices(examples, k=40)):
        entry = stream(
            catalog,
            path.read_bytes(),
            source=generator.choice(["a", "b/c"]),
            at=NOW + 60 * minute,
            key=f"replica-{minute}",
            ends=generator.random() < 0.8,
        )
        generator.choice(stores).record([entry])
        aggregator.record(entry.source, entry.updates, entry.at, entry.stream)
    expected = overview(aggregator.readings(NOW)).to_dict()
    assert len(expected["indicators"]) > 8
    assert [health(each) for each in (*stores, open_store())] == [expected] * 3


@pytest.mark.parametrize("family", ACCUMULATE)
def test_every_statistic_survives_the_store(family):
    values = {"tally": [True], "comoments": [(1, 2), (2, 1e308)], "last": [["a\0", 2**70]]}
    values["peaks"] = [(3, "a"), (5, "a"), (1e308, 7)]
    accumulator = ACCUMULATE[family](values.get(family, [*range(3000), 1e308, 1e308]), NOW)
    source = Source(NOW, {"c": Track({7: Summary(1, 0, NOW, {"$": accumulator})})})
    assert repr(codec.decode(codec.encode(source))) == repr(source)


def test_a_retry_counts_once_whoever_gets_it(open_store, catalog):
    entry = batch(catalog, solve(), digest=batch_digest("a", "id", b"x"))
    assert open_store().record([entry, entry]) == ["recorded", "duplicate"]
    later = open_store()
    other = entry._replace(batch=batch_digest("a", "id", b"y"))
    assert later.record([entry, other]) == ["duplicate", "recorded"]
    assert samples(later) == 2


def test_writers_at_the_same_time_lose_nothing(open_store, catalog):
    entry = batch(catalog, solve())

    def write(_):
        store = open_store()
        for _ in range(20):
            store.record([entry])

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write, range(4)))
    store = open_store()
    assert samples(store) == browsing.traffic(store.database, 0)["a"]["accepted"] == 80


def test_a_failed_commit_leaves_no_trace(open_store, catalog):
    store, entry = open_store(), batch(catalog, solve(), b"bad", digest=b"d")
    with pytest.raises(StoreError), store.changing() as (aggregator, additions):
        aggregator.record("a", entry.updates, NOW)
        additions.append(("a", store.prepare(entry).rows))
        store.database.run("SELECT nothing FROM nowhere")
    assert (health(store)["indicators"], store.record([entry]), samples(store)) == (
        {},
        ["recorded"],
        2,
    )


def test_a_lost_replicas_stream_keeps_its_readings_and_is_not_blamed(open_store, catalog):
    lost, survivor = open_store(), open_store()
    lost.tidy(NOW, lambda _: True)
    data = lines(*[say()] * 18, b"{x", b"{x")
    lost.record([stream(catalog, data, key=f"{lost.replica}-1", ends=False)])
    before = figures(health(survivor))
    for seconds, still_open in ((1, 1), (LOST_AFTER_SECONDS + 1, 0)):
        survivor.tidy(NOW + seconds, lambda _: False)
        assert sum(len(t.open_streams) for t in survivor.sources["a"].tracks.values()) == still_open
    assert figures(health(survivor)) == before
    assert before["stream_validity"] == (0.9, "amber")


def test_old_rows_go_and_old_sources_retire(open_store, catalog):
    store = open_store(clock=lambda: NOW + 90_000)
    store.record([batch(catalog, solve(), b"old", source="old", digest=b"1")])
    store.record([batch(catalog, solve(), b"new", source="new", at=NOW + 80_000)])
    store.tidy(NOW + 90_000, lambda _: False)
    assert [each.body for each in quarantined(store.database, Filter())] == [b"new"]
    assert (
        list(open_store(clock=lambda: NOW + 90_000).sources)
        == list(browsing.traffic(store.database, 0))
        == ["new"]
    )


def test_the_newest_rows_stay_within_the_size(open_store, catalog, store_location):
    store = open_store(size=4 * 2**20)
    for number in range(150):
        bad = [b"%d %d " % (number, each) + b"x" * 2100 for each in range(20)]
        store.record([batch(catalog, *[solve(hMean=4.123456789)] * 400, *bad)])
    kept = [each.body for each in quarantined(store.database, Filter())]
    assert kept[-1].startswith(b"149 19 ")
    assert 2**18 < sum(map(len, kept)) < 2**20
    assert samples(store) == 150 * 420
    if not store_location.startswith("postgres"):
        assert Path(store_location).stat().st_size < 4 * 2**20


def test_a_source_can_be_forgotten(open_store, catalog):
    store, service = open_store(), open_store()
    entries = [
        batch(catalog, solve(), b"x", source=name, digest=batch_digest(name, "id", b""))
        for name in ("a", "b")
    ]
    service.record(entries)
    assert (store.forget("a"), store.forget("a")) == (True, False)
    assert list(health(service)["indicators"]["search_health"]["sources"]) == ["b"]
    assert [each.source for each in quarantined(store.database, Filter())] == ["b"]
    assert service.record(entries) == ["recorded", "duplicate"]


def test_a_short_red_stays_in_the_history(open_store, catalog):
    store = open_store()
    for second, messages in enumerate([[solve()], [b"x"], [solve()] * 100, [solve()]]):
        store.record([batch(catalog, *messages, contract="solver.complete")])
        store.record_history(Health.from_dict(health(store)), NOW + second)
    points = browsing.history(store.database, 0)["search_conformance"]
    assert [(p["level"], p["samples"]) for p in points] == [
        ("green", 1),
        ("red", 2),
        ("green", 102),
        ("green", 103),
    ]


def test_a_minute_keeps_its_first_worst_and_last_point(open_store, catalog):
    store, other = open_store(), open_store()
    store.record([batch(catalog, solve(), source="steady")])
    for second, (good, bad) in enumerate([(1, 1), (0, 2), (0, 6), (5, 0), (5, 0)]):
        messages = [solve()] * good + [b"x"] * bad
        store.record([batch(catalog, *messages, contract="solver.complete")])
        for each in (store, other)[: 1 + second % 2]:
            each.record_history(overview(store.readings(NOW)), NOW + second)
    store.leave()

    def values(source):
        points = browsing.history(store.database, 0, source)["search_conformance"]
        return [each["value"] for each in points]

    assert values(None) == values("a") == [0.5, 0.1, 0.55]
    assert values("steady") == [1]
    assert store.forget("a") and not browsing.history(store.database, 0, "a")


def test_since_is_the_same_on_every_replica_and_after_a_kill(open_store, catalog):
    def since(store):
        return health(store)["indicators"]["search_conformance"]["since"]

    first, second = open_store(), open_store()
    first.record([batch(catalog, solve(), at=NOW - 50)])
    assert since(first) == since(second) == timestamp(NOW - 50)
    for at in (NOW - 40, NOW - 30):
        first.record([batch(catalog, solve(hMin=None), at=at)])
        assert since(first) == timestamp(NOW - 40)
    second.record([batch(catalog, solve(hMin=None), at=NOW - 20)])
    assert since(second) == since(open_store()) == timestamp(NOW - 40)


def test_a_source_keeps_the_point_at_which_its_level_changed(open_store, catalog):
    store = open_store()
    for second, (good, bad) in enumerate([(9, 0), (0, 1), (0, 2), (0, 6), (0, 18)]):
        store.record([batch(catalog, *[solve()] * good, *[b"x"] * bad, contract="solver.complete")])
        store.record_history(overview(store.readings(NOW)), NOW + second)
    store.leave()
    point = browsing.turning_point(store.database, "a", "search_conformance", "red", NOW + 1.9)
    assert (round(point.at - NOW), point.value) == (2, 0.75)


def test_the_commonest_findings_come_first_each_with_its_source_and_path(open_store, catalog):
    store = open_store()
    wrong = [solve(nodesExpanded="9")] * 3 + [solve(hMax="9")]
    store.record([batch(catalog, *wrong), batch(catalog, solve(), b"x", b"y", source="b")])
    found = browsing.commonest_findings(store.database, 0, 5)
    assert [(f["source"], f["code"], f["path"], f["count"]) for f in found] == [
        ("a", "partial_fields", "/metrics/searchHealth", 4),
        ("a", "wrong_type", "/metrics/searchHealth/nodesExpanded", 3),
        ("b", "invalid_json", "", 2),
        ("a", "wrong_type", "/metrics/searchHealth/hMax", 1),
    ]
    assert browsing.commonest_findings(store.database, 0, source="b") == found[2:3]
    assert browsing.senders(store.database, 0) == {"solver.complete": ["a", "b"]}


def test_a_release_is_dated_by_its_first_message(open_store, catalog):
    store = open_store()
    for second, release in enumerate(["1", "1", "2", "2", "1"]):
        store.record([batch(catalog, solve(), at=NOW + second)._replace(release=release)])
    assert browsing.releases(store.database, "a", 0, NOW + 9, 5) == [(NOW, "1"), (NOW + 2, "2")]
    assert browsing.releases(store.database, "a", NOW + 0.5, NOW + 9, 5) == [(NOW + 2, "2")]


def test_a_newer_format_is_refused_and_an_older_one_migrated(open_store, catalog, monkeypatch):
    running = open_store()
    running.record([batch(catalog, solve())])
    with monkeypatch.context() as patch:
        later = [*migrations.MIGRATIONS, lambda each: each.run("CREATE TABLE later (n INTEGER)")]
        patch.setattr("wirevet.store.opening.MIGRATIONS", later)
        assert samples(open_store()) == 1
    with pytest.raises(StoreError, match="changed its format"):
        running.record([batch(catalog, solve())])
    with pytest.raises(StoreError, match="format 3 needs a newer wirevet"):
        open_store()


@pytest.mark.parametrize(
    ("setup", "words"),
    [
        ("CREATE TABLE theirs (x)", "another program's"),
        (f"PRAGMA application_id = {int.from_bytes(b'wvet')}; PRAGMA user_version = 9", "newer"),
        (None, "not a database"),
    ],
)
def test_a_file_that_is_not_ours_to_change_stays_untouched(setup, words, tmp_path):
    path = tmp_path / "store.db"
    if setup:
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(setup)
    else:
        path.write_text("some notes, long enough to be taken for a header " * 9)
    before = path.read_bytes()
    with (
        pytest.raises(StoreError, match=words),
        open_database(str(path), create=True).transaction(write=True),
    ):
        pass
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_a_password_is_never_shown(postgres):
    url = postgres.new_database().replace("wirevet@", "wirevet:hunter2@") + "x"
    with pytest.raises(StoreError, match="does not exist") as caught:
        open_database(url).transaction(write=False).__enter__()
    assert "hunter2" not in str(caught.value)
