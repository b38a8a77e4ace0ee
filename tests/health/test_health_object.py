import json

import pytest

from wirevet.health.overview import SourceReadings, overview
from wirevet.health.readings import Reading
from wirevet.model.health import Cause, Health

AT = 1_800_000_000.75


def health():
    share = ("share", "float_0_1", "lowest")
    word = Reading("mood", "enum", "newest", "calm", "green", AT, 1, "why", "calm", "blue", "me")
    why = {"since": AT - 20, "causes": (Cause("missing_field", "/id", 1, "id is missing"),)}
    half = Reading(*share, 0.5, "red", AT - 9, 2, "half", "50%", **why)
    return overview(
        {
            "a": SourceReadings(AT, [Reading(*share, 1.0, "green", AT, 3, "all", "100%"), word]),
            "b": SourceReadings(AT, [half]),
        }
    )


@pytest.mark.parametrize("value", [Health(), health(), health().as_unknown("it expired")])
def test_health_survives_its_json(value):
    assert Health.from_dict(json.loads(json.dumps(value.to_dict()))) == value


def test_unknown_health_keeps_no_value_of_any_source():
    share = health().as_unknown("it expired").to_dict()["indicators"]["share"]
    blank = {"value": None, "level": "unknown"}
    assert share["sources"] == {"a": blank, "b": blank}
    assert (share["value"], share["level"], share["reason"]) == (None, "unknown", "it expired")


def test_a_word_that_is_no_level_is_refused():
    with pytest.raises(ValueError, match="'Green' is not a level"):
        Health.from_dict(health().to_dict() | {"level": "Green"})
