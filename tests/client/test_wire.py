import json

from wirevet_client import _wire
from wirevet_client.v1 import validation_pb2 as pb


def test_health_reads_as_the_documented_object():
    moment = {"seconds": 1769680800, "nanos": 999_000_000}
    alive = pb.Indicator(
        representation="binary",
        number=1.0,
        level=pb.LEVEL_GREEN,
        updated_at=moment,
        source="b",
        samples=3,
        reason="it answered",
        sources={
            "b": pb.SourceHealth(number=1.0, level=pb.LEVEL_GREEN),
            "a": pb.SourceHealth(level=pb.LEVEL_UNKNOWN),
        },
        display="up",
        color="blue",
    )
    health = pb.Health(level=pb.LEVEL_GREEN, updated_at=moment, indicators={"alive": alive})

    # As text, so that the order of the keys and 1 against 1.0 both count.
    assert json.dumps(_wire.read_health(health)) == json.dumps(
        {
            "level": "green",
            "updated_at": "2026-01-29T10:00:00Z",
            "indicators": {
                "alive": {
                    "representation": "binary",
                    "value": 1,
                    "level": "green",
                    "updated_at": "2026-01-29T10:00:00Z",
                    "source": "b",
                    "samples": 3,
                    "reason": "it answered",
                    "sources": {
                        "a": {"value": None, "level": "unknown"},
                        "b": {"value": 1, "level": "green"},
                    },
                    "display": "up",
                    "since": None,
                    "muted": False,
                    "causes": [],
                    "color": "blue",
                }
            },
        }
    )


def test_a_missing_value_is_not_zero():
    health = pb.Health(
        indicators={
            "zero": pb.Indicator(number=0.0),
            "unset": pb.Indicator(),
            "word": pb.Indicator(text="OK"),
        }
    )
    indicators = _wire.read_health(health)["indicators"]
    values = [(name, indicator["value"]) for name, indicator in indicators.items()]
    assert values == [("unset", None), ("word", "OK"), ("zero", 0.0)]
    assert indicators["unset"]["updated_at"] is None
    assert "color" not in indicators["unset"]


def test_enum_values_of_a_newer_service_are_never_good_news():
    verdict = _wire.read_verdict(pb.Verdict(status=9, findings=[{"severity": 9}]))
    assert (verdict.status, verdict.findings[0].severity) == ("rejected", "error")
    assert _wire.read_health(pb.Health(level=9))["level"] == "unknown"


def test_large_integers_stay_exact():
    verdict = _wire.read_verdict(pb.Verdict(values_json=f'{{"seed": {2**64 + 1}}}'))
    assert verdict.values == {"seed": 2**64 + 1}
