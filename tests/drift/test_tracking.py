"""Live drift, on a simulated clock."""

from pathlib import Path
from random import Random

import pytest

from drift_support import Live, events, found, solves
from support import write_contract
from versions_support import solve, write_solver_v2
from wirevet.contracts.catalog import Catalog
from wirevet.health.drift.budget import SampleBudget

COST = [("field_removed", "/cost")]


@pytest.fixture
def chance():
    return Random(1)


@pytest.fixture
def live(chance):
    steady = Live()
    assert steady.send(solves(chance, 400), seconds=200) is None
    return steady


@pytest.mark.parametrize("rate", [1, 50])
def test_a_vanished_field_shows_within_a_minute(chance, rate):
    live = Live()
    assert live.send(solves(chance, 60 * rate), seconds=60, batch=2 * rate) is None
    vanished_at = live.now
    assert live.send(solves(chance, 60 * rate, cost=...), seconds=60, batch=2 * rate) <= 60
    [change] = live.changes()
    assert (change.kind, change.path, change.level) == (*COST[0], "amber")
    assert 0 <= change.since - vanished_at <= 40


def test_a_loss_never_becomes_the_baseline_unasked(live, chance):
    live.send(solves(chance, 2500, cost=...), seconds=20_000)
    assert live.amber() == COST
    assert found(live.releases["solver.complete"].accept(lambda _: True)) == COST
    assert live.send(solves(chance, 400, cost=...), seconds=200) is None
    assert live.changes() == []
    assert live.send(solves(chance, 60, cost=..., domain=7), seconds=60, batch=10)
    assert live.amber() == [("type_changed", "/domain")]


def test_a_field_that_fades_away_is_lost_too(live, chance):
    for step in range(40):
        pairs = zip(solves(chance, 50), solves(chance, 50, cost=...), strict=True)
        live.send([pair[chance.random() < step / 39] for pair in pairs], seconds=600)
    assert live.amber() == COST


def test_a_field_that_comes_back_clears(live, chance):
    assert live.send(solves(chance, 100, cost=...), seconds=50, batch=10)
    live.send(solves(chance, 60), seconds=30, batch=10)
    assert live.amber() == []


def test_a_moment_without_a_field_is_no_alarm(live, chance):
    assert live.send(solves(chance, 50, cost=...), seconds=3, batch=10) is None
    assert live.send(solves(chance, 300), seconds=100, batch=10) is None


def test_rare_fields_bursts_and_counters_are_no_change(chance):
    write_contract("contracts/events", 'schema = "any.schema.json"', any={"type": "object"})
    kinds = ["field_added", "field_removed", "type_changed", "value_added", "shift"]
    live = Live("events", within=Catalog([Path("contracts")]), drift_kinds=kinds)
    assert live.send(events(chance, 1500), seconds=1500) is None
    assert live.changes() == [] and live.releases["events"].trackers[""].samples == 1500


@pytest.mark.parametrize("kinds", [[], ["shift"]])
def test_a_shift_is_listed_and_amber_only_if_asked(chance, kinds):
    live = Live(drift_kinds=kinds)
    live.send(solves(chance, 400), seconds=200)
    live.send(solves(chance, 200, nodes=500_000), seconds=100)
    shift = [("shift", "/metrics/searchHealth/nodesExpanded")]
    assert found(live.changes()) == shift
    assert live.amber() == (shift if kinds else [])


def test_a_release_is_compared_with_the_last_good_one(chance):
    live = Live()
    live.send(solves(chance, 100), "1.0")
    for release in ("1.1", "1.2"):
        assert live.send(solves(chance, 50, cost=...), release)
        [change] = live.changes(after=20)
        assert (change.release, change.baseline, change.level) == (release, "1.0", "amber")
    live.send(solves(chance, 50), "1.3")
    assert live.changes(after=20) == []


def test_a_canary_shows_beside_the_old_release_until_it_is_rolled_back(chance):
    live = Live()
    for turn in range(6):
        live.send(solves(chance, 200), "1.0", seconds=30)
        assert live.amber() == COST or turn < 2
        live.send(solves(chance, 20, cost=...), "1.1")
    live.send(solves(chance, 200), "1.0", seconds=120)
    assert live.amber() == []


def test_what_a_new_version_asks_for_is_no_drift(chance):
    def schema(**types):
        return {"properties": {name: {"type": each} for name, each in types.items()}}

    write_contract(
        "contracts/job",
        '[versioned]\nfield = "v"\nschemas = { 1 = "v1.schema.json", 2 = "v2.schema.json" }',
        v1=schema(ms="integer", id="integer", queue="string"),
        v2=schema(id="string", queue="string"),
    )
    live = Live("job", within=Catalog([Path("contracts")]))
    live.send([{"v": 1, "ms": 5, "id": 1, "queue": "a"}] * 200, seconds=100)
    live.send([{"v": 2, "id": "1"}] * 200, seconds=100)
    assert live.amber() == [("field_removed", "/queue")]


def test_the_number_of_samples_does_not_grow_with_traffic_or_sources():
    for sources, most in ((1, 25), (100, 170)):
        budget, samples = SampleBudget(), 0
        for tick in range(600):
            shares = [budget.share(str(each), "", 10_000, tick / 5) for each in range(sources)]
            samples += 10_000 * sum(shares) * (tick >= 300)
        assert most / 3 < samples / 60 < most
        assert budget.share("0", "", 1, 120 + 20) > 0.7


def test_many_new_sources_at_once_share_one_reserve():
    budget, samples = SampleBudget(), 0
    for source in map(str, range(500)):
        taken = round(1000 * budget.share(source, "", 1000, 1))
        budget.settle(source, "", taken, 0)
        samples += taken
    assert 3000 < samples <= 6000


def test_a_short_tail_of_a_burst_is_enough(chance):
    live = Live()
    live.send(solves(chance, 4000) + solves(chance, 200, cost=...), seconds=0.1)
    assert live.amber(after=20) == COST


def test_a_short_run_after_a_long_one_is_sampled_well(chance):
    live = Live()
    live.send(solves(chance, 100) * 100, seconds=0.1, batch=1000)
    live.send(solves(chance, 200, nodes=500_000, cost=...), seconds=0.3, batch=200)
    assert found(live.changes()) == [*COST, ("shift", "/metrics/searchHealth/nodesExpanded")]


def test_a_declared_rename_is_no_loss(tmp_path):
    live = Live(within=Catalog([write_solver_v2(tmp_path / "solver")]))
    for version, release in ((1, ""), (2, ""), (1, "a"), (2, "b")):
        assert live.send([solve(version)] * 100, release, seconds=50, batch=10) is None
    assert [each for each in live.changes() if each.kind != "field_added"] == []
