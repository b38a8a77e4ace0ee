"""The life of an incident, on a clock that the test moves."""

import math

import pytest

from wirevet.health.incidents import Review, Subscription
from wirevet.health.muting import Mutes
from wirevet.health.overview import SourceReadings, degraded_readings, overview
from wirevet.health.readings import Reading
from wirevet.model.health import Cause, Health
from wirevet.model.incidents import Incident, Mute

HOLD = 300
VALUES = {"green": 1.0, "amber": 0.9, "red": 0.5, "unknown": None}


def reading(level, value=None, count=1, indicator="conformance"):
    value = VALUES[level] if value is None else value
    causes = (Cause("invalid_enum", "/reason", count, "not allowed"),)
    kind = (indicator, "float_0_1", "lowest")
    return Reading(*kind, value, level, 1, 100, "why", str(value), causes=causes)


def mute(source=None, indicator=None, until=math.inf):
    return Mute(f"{source} {indicator}", source, indicator, "a deploy", 0, until)


class Timeline:
    def __init__(self, **wanted):
        self.subscriptions = [Subscription("pager", **wanted)]
        self.mutes = Mutes()
        self.tracked = {}

    @property
    def incidents(self):
        return [each.incident for each in self.tracked.values()]

    def at(self, now, seen, replica="a", peers=()):
        """What the receiver is told, when the source's reading is `seen`."""
        readings = [reading(seen)] if isinstance(seen, str) else [seen] if seen else []
        sources = {"solver-7": SourceReadings(now, readings)}
        facts = overview(sources), degraded_readings(sources, {})
        self.review = Review(
            now, *facts, HOLD, self.subscriptions, self.mutes.at(now), replica, peers
        )
        still_open = [each for each in self.tracked.values() if not each.incident.resolution]
        self.changes = self.review.changes(still_open)
        self.tracked |= {each.incident.id: each for each in self.changes.incidents}
        return [
            ("reminder" if each.is_reminder else each.event.split(".")[1], each.incident.level)
            for each in self.changes.notifications
        ]

    def told(self, levels, step=60):
        return [(n * step, *x) for n, level in enumerate(levels) for x in self.at(n * step, level)]


def test_it_closes_only_after_the_hold_time():
    line = Timeline()
    assert line.at(0, "green") == line.incidents == []
    assert line.at(10, "red") == [("opened", "red")]
    assert line.at(20, "green") == line.at(319, "green") == []
    assert (line.incidents[0].recovering_since, line.review.next_due) == (20, 320)
    assert line.at(320, "green") == [("resolved", "red")]
    assert line.at(321, "red") == [("opened", "red")]
    first, second = line.incidents
    assert (first.closed_at, first.resolution, second.closed_at) == (320, "recovered", None)


@pytest.mark.parametrize("level", ["amber", "red"])
@pytest.mark.parametrize("swing", [["red", "green"], ["red", "amber"], ["red", "green", "amber"]])
def test_flapping_is_one_incident_and_one_notification(level, swing):
    line = Timeline(level=level)
    assert line.told(swing * 30) == [(0, "opened", "red")]
    assert len(line.incidents) == 1


def test_each_receiver_hears_from_its_own_level():
    levels = ["amber", "red", *["amber"] * 7, *["green"] * 6]
    ending = [(420, "changed", "amber"), (840, "resolved", "red")]
    assert Timeline(level="red").told(levels) == [(60, "opened", "red"), *ending]
    assert Timeline(level="amber").told(levels) == [
        (0, "opened", "amber"),
        (60, "changed", "red"),
        *ending,
    ]
    assert Timeline(level="red").told(["amber", *["green"] * 6]) == []


def test_it_keeps_how_it_opened_and_its_worst():
    line = Timeline()
    for now, seen in enumerate([("amber", 0.9, 10), ("red", 0.5, 50), ("red", 0.2, 80)]):
        line.at(now, reading(*seen))
    line.at(3, reading("red", 0.6, 400))
    record = line.incidents[0].to_dict()
    assert (record["level"], record["value"], record["causes"][0]["count"]) == ("red", 0.9, 10)
    assert (record["worst"]["value"], record["worst"]["causes"][0]["count"]) == (0.2, 80)
    assert Incident.from_dict(record) == line.incidents[0]


def test_more_of_the_same_is_written_only_now_and_then():
    line = Timeline()
    line.at(0, reading("red", 0.0, 1))
    line.at(1, reading("red", 0.0, 500))
    assert (line.changes.incidents, line.review.next_due) == ([], 10)
    line.at(10, reading("red", 0.0, 900))
    assert line.incidents[0].worst.causes[0].count == 900


def test_a_receivers_hold_time_spares_it_a_blip():
    assert Timeline(hold=90).told(["red", "red", *["green"] * 6]) == []
    assert Timeline(hold=90).told(["red"] * 4) == [(120, "opened", "red")]
    assert Timeline(hold=90).told(["red", "green"] * 9) == [(120, "opened", "red")]


def test_reminders_come_only_while_it_is_at_the_receivers_level():
    told = Timeline(remind=120).told([*["red"] * 5, *["amber"] * 4])
    assert told == [(0, "opened", "red"), (120, "reminder", "red"), (240, "reminder", "red")]


def test_a_receiver_can_choose_sources_and_indicators():
    assert Timeline(sources=("solver-*",), indicators=("conformance",)).at(0, "red")
    assert not Timeline(sources=("trainer",)).at(0, "red")
    assert not Timeline(indicators=("search_*",)).at(0, "red")


def test_a_new_receiver_hears_of_what_is_open():
    line = Timeline()
    line.at(0, "red")
    line.subscriptions.append(Subscription("chat"))
    assert line.at(1, "red") == [("opened", "red")]
    assert line.changes.notifications[0].receiver == "chat"


@pytest.mark.parametrize(("seen", "resolution"), [("unknown", "no_data"), (None, "cleared")])
def test_only_green_is_called_a_recovery(seen, resolution):
    line = Timeline()
    line.told(["red", seen, seen], step=HOLD)
    assert line.incidents[0].resolution == resolution


def test_a_mute_delays_the_news_until_it_expires():
    line = Timeline(remind=60)
    line.mutes = Mutes([mute("solver-*", until=150)])
    assert line.told(["red"] * 4) == [(180, "opened", "red")]
    assert line.incidents[0].opening.at == 0


def test_what_began_and_ended_under_a_mute_is_never_sent():
    line = Timeline()
    line.mutes = Mutes([mute(indicator="conformance", until=100)])
    assert line.told(["red", *["green"] * 6]) == []
    assert line.incidents[0].resolution == "recovered"


def test_replicas_that_disagree_keep_the_worse_view_without_writing():
    line = Timeline()
    line.at(0, "red", "a", ["b"])
    for now in range(1, 1000, 100):
        for seen, replica, peer in (("green", "b", "a"), ("red", "a", "b")):
            line.at(now, seen, replica, [peer])
            assert line.changes == ([], [])
    line.at(1000, "green", "b", peers=[])
    assert line.at(1000 + HOLD, "green", "b") == [("resolved", "red")]


def test_a_clock_that_is_set_back_holds_nothing_open():
    line = Timeline()
    line.at(100_000, "red")
    line.at(100_001, "green")
    assert line.at(50_000, "green") == [("resolved", "red")]
    assert line.incidents[0].closed_at >= line.incidents[0].opening.at


@pytest.mark.parametrize(
    ("other", "covered", "overall", "shown"),
    [
        ("green", mute("bad[1]"), "green", ("bad[1]", "red", True)),
        ("amber", mute("bad*"), "amber", ("other", "amber", False)),
        ("red", mute("bad*", "conform*"), "red", ("other", "red", False)),
        ("green", mute(indicator="conformance"), "unknown", ("bad[1]", "red", True)),
        ("green", mute("bad*", "another"), "red", ("bad[1]", "red", False)),
        ("green", mute("other"), "red", ("bad[1]", "red", False)),
    ],
)
def test_a_mute_keeps_the_level_and_hides_no_other_source(other, covered, overall, shown):
    sources = {
        "bad[1]": SourceReadings(0, [reading("red", 0.0, 1000)]),
        "other": SourceReadings(0, [reading(other)]),
    }
    health = overview(sources, mutes=Mutes([covered]))
    indicator = health.indicators["conformance"]
    assert (health.level, (indicator.source, indicator.level, indicator.muted)) == (overall, shown)
    assert indicator.sources["bad[1]"].level == "red"
    assert Health.from_dict(health.to_dict()) == health
