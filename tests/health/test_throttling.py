from pathlib import Path

from support import eventually, figures, say
from wirevet.contracts.catalog import Catalog
from wirevet.health.overview import SourceReadings
from wirevet.health.readings import Reading
from wirevet.health.throttling import PublishGate
from wirevet_client import Client

THROTTLES = {"llm": Catalog()["llm.codex"].throttles["publish"]}


def offer(gate, now, level="green", samples=None, contract="llm", source="a"):
    """Whether a reading, new unless `samples` is repeated, gets through."""
    reading = Reading(
        "stream_validity",
        "float_0_1",
        "lowest",
        1,
        level,
        0,
        samples or now,
        "",
        "",
        contract=contract,
    )
    return gate.admit({source: SourceReadings(now, [reading])}, now)[source].readings == [reading]


def test_a_burst_of_twenty_then_ten_a_minute():
    gate = PublishGate(THROTTLES.get)
    assert sum(offer(gate, 1000, samples=n) for n in range(1, 100)) == 20
    assert sum(offer(gate, now) for now in range(1001, 1121)) == 20


def test_the_last_state_comes_through_later_and_bad_news_at_once():
    gate = PublishGate(THROTTLES.get)
    for n in range(1, 30):
        offer(gate, 1000, samples=n)
    assert not offer(gate, 1005, samples=29)
    assert offer(gate, 1006, samples=29)
    assert [offer(gate, 1006, level) for level in ("unknown", "amber", "red", "green")] == [
        True,
        True,
        True,
        False,
    ]


def test_the_backoff_grows_by_ten_seconds_while_errors_last():
    gate = PublishGate(THROTTLES.get)
    assert [now for now in range(1000, 1101) if offer(gate, now, "amber")] == [
        1000,
        1010,
        1030,
        1060,
        1100,
    ]
    assert offer(gate, 1101, "green")


def test_other_contracts_are_not_held_back():
    gate = PublishGate(THROTTLES.get)
    assert all(offer(gate, 1000, samples=n, contract="solver") for n in range(1, 100))


def test_a_throttled_service_checks_everything_and_publishes_bad_news(start_service):
    Path("wirevet.toml").write_text("[override.llm.throttle.publish]\nburst = 1\nper_minute = 0.01")
    service = start_service()
    with Client(service.address) as client:
        client.validate(say())
        eventually(lambda: service.published()["level"] == "green")
        client.validate(say())
        client.validate({"hindsight_credit": 0})
        eventually(lambda: "hindsight_credit" in service.published()["indicators"])
        assert service.published()["indicators"]["stream_validity"]["samples"] == 1
        assert client.health()["indicators"]["stream_validity"]["samples"] == 2
        client.validate(b"junk", "llm.mind-gemini")
    eventually(lambda: figures(service.published())["stream_validity"] == (2 / 3, "red"))
