"""One source's trouble hides no other's, in the log or in the banner."""

from structlog.testing import capture_logs

from wirevet.health.muting import Mutes
from wirevet.health.overview import SourceReadings, overview
from wirevet.health.readings import Reading
from wirevet.model.incidents import Mute
from wirevet.reports.banner import _qualifier
from wirevet.server.level_log import log_changes


def health(*mutes, **levels):
    def readings(name, level):
        reading = Reading("rate", "float_0_1", "lowest", 0.5, level, 1, 1, f"why {name}", "0.5")
        return SourceReadings(1, [reading])

    return overview({name: readings(name, x) for name, x in levels.items()}, None, Mutes(mutes))


def logged(before, after):
    with capture_logs() as events:
        log_changes(before, after)
    return [(each["event"], each["source"], each["health"], each.get("reason")) for each in events]


def test_each_source_is_logged_while_another_is_worse():
    well, ill = health(a="red", b="green"), health(a="red", b="amber")
    assert logged(well, ill) == [("indicator_degraded", "b", "amber", "why b")]
    assert logged(ill, well) == [("indicator_recovered", "b", "green", None)]
    assert logged(ill, health(b="amber")) == [("indicator_recovered", "a", "unknown", None)]
    assert logged(ill, ill) == []


def test_the_banner_does_not_call_an_unmuted_red_muted():
    mute = Mute(id="1", source="a", indicator=None, reason="", created_at=0, expires_at=9)
    assert _qualifier(health(mute, a="red", b="red")) == "another red is muted"
    assert _qualifier(health(mute, a="red", b="amber")) == "red is muted"
