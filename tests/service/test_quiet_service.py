"""With nothing arriving, health changes only when time makes it."""

from pathlib import Path

from support import eventually, solve
from wirevet.health.overview import SourceReadings, presence, presence_deadlines
from wirevet.health.policy import Policy, SourcePolicy
from wirevet_client import Client


def test_presence_changes_at_its_deadlines_and_nowhere_else():
    limits = {"never": 5, "a": 7, "solver-*": 11, "none-*": 13, "any": None}
    policy = Policy({name: SourcePolicy(expected_within=each) for name, each in limits.items()})
    seen = {"a": 103, "solver-1": 104, "solver-2": 0, "any": 101, "other": 102}
    sources = {name: SourceReadings(104, [], judged_at=at) for name, at in seen.items()}

    def at(now):
        return presence(sources, policy, 100, now)

    changes = [now for now in range(104, 130) if at(now) != at(now + 1)]
    assert changes == [105, 110, 111, 113, 115]
    assert set(changes) == set(presence_deadlines(sources, policy, 100))


def test_a_source_goes_absent_in_a_service_that_gets_no_calls(start_service):
    Path("wirevet.toml").write_text('[sources."solver-*"]\nexpected_within = 1')
    service = start_service("--config", Path("wirevet.toml").absolute())
    with Client(service.address, source="solver-1") as client:
        client.validate(solve())
        eventually(lambda: "silent since" in Path(service.sink).read_text())
