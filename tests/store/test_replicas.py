"""Several writers on one store: none needs another, and together they hold what one would."""

import random
from contextlib import suppress

import pytest

from store_samples import NOW, batch, health, samples, stream
from support import ABSENT, figures, lines, say, solve, write_contract
from wirevet.contracts.catalog import Catalog
from wirevet.health.aggregator import HealthAggregator
from wirevet.health.overview import overview
from wirevet.store import browsing
from wirevet.store.database import StoreError
from wirevet.store.retention import HOUSEKEEPING
from wirevet.store.shares import LOST_AFTER_SECONDS

on_postgres = pytest.mark.parametrize("store_location", ["postgres"], indirect=True)
REFUSED = {"error": "GEMINI_API_KEY not found"}


def never_open(_):
    return False


def rows_in(store, table):
    with store.database.transaction(write=False):
        return store.database.value(f"SELECT count(*) FROM {table}")


def before_commit(store, monkeypatch, action):
    """Runs `action` once, while the store's next transaction holds all its locks."""
    commit = store.database._commit

    def late_commit():
        monkeypatch.setattr(store.database, "_commit", commit)
        action()
        commit()

    monkeypatch.setattr(store.database, "_commit", late_commit)


@on_postgres
def test_a_writer_that_is_frozen_in_its_commit_delays_no_other(open_store, catalog, monkeypatch):
    frozen, other = open_store(), open_store()
    for each in (frozen, other):
        each.record([batch(catalog, solve(), b"x")])
    other.database.run("SET lock_timeout = '1ms'")  # any wait is a failure
    first, second = (batch(catalog, solve(), b"x", digest=each) for each in (b"1", b"2"))

    def meanwhile():
        assert other.record([first, second]) == ["undecided", "recorded"]
        for seconds in (0, LOST_AFTER_SECONDS):
            other.tidy(NOW + seconds, never_open)
        other.record_history(overview(other.readings(NOW)), NOW)
        assert samples(other) == 6

    before_commit(frozen, monkeypatch, meanwhile)
    assert frozen.record([first]) == ["recorded"]  # with lower ids than those already read
    assert other.record([first]) == ["duplicate"]
    other.tidy(NOW, never_open)
    assert samples(frozen) == samples(other) == 8
    assert browsing.traffic(other.database, 0)["a"] == {"accepted": 4, "rejected": 4, "ignored": 0}
    with other.database.transaction(write=False):
        used = other.database.value("SELECT size FROM usage WHERE kind = 'quarantine'")
        assert used == other.database.value("SELECT sum(size) FROM quarantine")


@on_postgres
def test_a_job_for_one_replica_keeps_no_other_waiting(open_store, catalog):
    busy, other = open_store(), open_store()
    other.database.run("SET lock_timeout = '1ms'")
    with busy.alone(HOUSEKEEPING) as is_ours:
        with other.alone(HOUSEKEEPING) as is_theirs:
            assert (is_ours, is_theirs) == (True, False)
        other.record([batch(catalog, solve())])
        other.tidy(NOW, never_open)
    with other.alone(HOUSEKEEPING) as is_theirs:
        assert is_theirs


@on_postgres
def test_a_writer_goes_on_while_its_adopter_is_frozen(open_store, catalog, monkeypatch):
    slow, adopter = open_store(), open_store()
    slow.record([batch(catalog, solve())])
    adopter.tidy(NOW, never_open)
    before_commit(adopter, monkeypatch, lambda: slow.record([batch(catalog, solve())]))
    with adopter.changing(adopt=adopter._shares.lost(NOW + LOST_AFTER_SECONDS)):
        pass
    assert samples(slow) == samples(adopter) == 2


def undated(value):
    """Without `since`, which needs a writer that was watching when the level changed."""
    if not isinstance(value, dict):
        return value
    return {key: undated(each) for key, each in value.items() if key != "since"}


@pytest.mark.parametrize("seed", range(3))
def test_whatever_befalls_the_writers_their_shares_add_up(seed, open_store, catalog):
    chance, stores = random.Random(seed), [open_store() for _ in range(3)]
    reference = HealthAggregator(catalog.find)

    def lose_the_answer(store, monkeypatch):
        def commit_and_fail():
            monkeypatch.undo()
            store.database.run("COMMIT")
            raise StoreError("the connection broke")

        monkeypatch.setattr(store.database, "_commit", commit_and_fail)

    for step in range(60):
        number, at = chance.randrange(3), NOW + 25 * step
        store, fate, source = stores[number], chance.random(), chance.choice("ab")
        if chance.random() < 0.5:
            entry = batch(catalog, solve(), *[b"x"] * chance.randrange(2), source=source, at=at)
        else:
            chunks = chance.choice([[say()], [say(), b"junk"], [REFUSED], []])
            entry = stream(catalog, lines(*chunks), source, at, contract="llm.mind-gemini")
            entry = entry._replace(group=f"group{step // 6}" * (step // 6 % 2))
        reference.record(entry.source, entry.updates, entry.at, group=entry.group)
        store.refresh()
        with pytest.MonkeyPatch.context() as monkeypatch, suppress(StoreError):
            if fate < 0.15:
                lose_the_answer(store, monkeypatch)
            store.record([entry])
        if fate > 0.9:
            store.leave()
        if fate > 0.8:
            stores[number] = open_store()
        chance.choice(stores).tidy(at, never_open)
        expected = overview(reference.readings(at)).to_dict()
        assert undated(health(chance.choice(stores), at)) == undated(expected)
    for seconds in (0, LOST_AFTER_SECONDS):
        stores[0].tidy(at + seconds, never_open)
    assert rows_in(stores[0], "writers") == 1
    assert undated(health(open_store(), at)) == undated(expected)


@pytest.mark.parametrize("restarts", [False, True])
def test_data_from_a_fast_clock_does_not_outrank_what_follows(restarts, open_store, catalog):
    now = NOW + 3600
    store = open_store(clock=lambda: now)
    store.record([batch(catalog, {"hindsight_credit": 0.1}, at=now)])
    store.record([stream(catalog, lines(say()), at=now)])
    now = NOW
    store = open_store(clock=lambda: now) if restarts else store
    store.tidy(now, never_open)
    assert store.sources["a"].last_seen == NOW  # or an absent source would seem present
    now += 1
    store.record([batch(catalog, {"hindsight_credit": -1}, {"hindsight_credit": 0.05}, at=now)])
    store.record([stream(catalog, lines(REFUSED), at=now, contract="llm.mind-gemini")])
    shown = figures(health(store))
    assert shown["reward_conformance"] == (2 / 3, "red")
    assert (shown["hindsight_credit"][0], shown["api_connectivity"][0]) == (0.05, "ERROR")


def jobs(value, folder):
    indicator = f'[[indicator]]\nname = "ok"\nrepresentation = "float_0_1"\nvalue = "{value}"'
    return Catalog([write_contract(f"{folder}/jobs", indicator)])


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("form", ["share({})", "1 - count(not ({})) / accepted"])
def test_a_red_outlasts_an_edit_of_its_indicator(form, restarts, open_store):
    old = jobs(form.format("o == 'done'"), "old")
    new = jobs(form.format("o == 'done' or o == 'skipped'"), "new")
    store = open_store(contracts=old)
    store.record([batch(old, {"o": "skipped"}, contract="jobs")])
    if restarts:
        health(store)
        store.tidy(NOW, never_open)
        store = open_store(contracts=new)
    else:
        store.enforce(new.find, store.policy)
    shown = health(store)["indicators"]["ok"]
    assert (shown["level"], "edited" in shown["reason"]) == ("red", True)
    store.record([batch(new, {"o": "skipped"}, contract="jobs", at=NOW + 1)])
    assert figures(health(store))["ok"] == (1, "green")


def test_an_edit_raises_no_alarm_over_a_green(open_store):
    old, new = jobs("count(o == 'done') / accepted", "old"), jobs("count(o > '') / accepted", "new")
    store = open_store(contracts=old)
    store.record([batch(old, {"o": "done"}, contract="jobs")])
    store.enforce(new.find, store.policy)
    assert figures(health(store))["ok"] == (None, "unknown")


def test_a_flood_pushes_out_only_its_own_rows(open_store, catalog):
    store = open_store(size=2**20)
    quiet = batch(catalog, solve(), solve(hMin=ABSENT), source="quiet", digest=b"quiet")
    flood = batch(catalog, *[solve()] * 5, b"x" * 200, source="flood")
    store.record([quiet])
    for turn in range(30):
        store.record(
            [flood._replace(at=NOW + turn + 1, batch=b"%d %d" % (turn, n)) for n in range(50)]
        )
    store.tidy(NOW, never_open)
    with store.database.transaction(write=False):
        for table in ("accepted", "quarantine", "receipts"):
            held = f"SELECT source, count(*), sum(size), min(at) FROM {table} GROUP BY 1 ORDER BY 1"
            (_, rows, size, oldest), (_, quiet_rows, *_) = store.database.run(held)
            assert (quiet_rows, rows < 1500, oldest > NOW + 1) == (1, True, True)
            assert 0.9 < size / store.retention.room(table) <= 1
            noted = "SELECT size FROM usage WHERE kind = ? AND source = 'flood'"
            assert store.database.value(noted, table) == size
    assert store.record([quiet]) == ["duplicate"]
