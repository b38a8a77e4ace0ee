"""What a stream that holds nothing to check does to the readings before it."""

import pytest

from proxy_support import chat
from support import ABSENT, WITH_HTTP, eventually, lines, solve
from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.health.aggregator import HealthAggregator
from wirevet.health.overview import overview
from wirevet.model.ending import Ending

CATALOG = Catalog()
NOON, MINUTE = 1_800_014_400, 60
START = lines({"type": "search_start", "u": "n"})


def send(aggregator, data, at=NOON, contract=None, ending=None):
    session = Session(CATALOG.choose(contract), Options())
    session.feed(data, at)
    session.finish(ending or Ending(), at)
    aggregator.record("a", session.take_updates(), at)
    indicators = overview(aggregator.readings(at)).indicators
    return {name: each.level for name, each in indicators.items()}


def test_ignored_messages_push_no_red_out_of_the_window():
    aggregator = HealthAggregator(CATALOG.find)
    send(aggregator, lines(solve(hMin=ABSENT)))
    for minutes in (1, 16, 40):
        shown = send(aggregator, START, NOON + minutes * MINUTE)
        assert (shown["search_conformance"], shown["search_health"]) == ("red", "amber")
    assert send(aggregator, lines(solve()), NOON + 41 * MINUTE)["search_conformance"] == "green"


def test_they_hold_a_bounded_number_of_minutes_and_revive_no_green():
    aggregator = HealthAggregator(CATALOG.find)
    for minute in range(60):
        shown = send(aggregator, lines(solve()) if minute < 20 else START, NOON + minute * MINUTE)
    assert len(aggregator.sources["a"].tracks["solver.complete"].everything) == 30
    assert "green" not in shown.values()


@pytest.mark.parametrize(
    ("ending", "validity"),
    [
        (Ending(http_status=200), "green"),
        (Ending(connection_error="refused"), "green"),
        (Ending(), "unknown"),
    ],
)
def test_an_empty_reply_counts_as_a_failure_and_withdraws_nothing(ending, validity):
    aggregator = HealthAggregator(CATALOG.find)
    send(aggregator, b"".join(chat()))
    shown = send(aggregator, b"", NOON + 1, "llm.openai-chat", ending)
    assert (shown["stream_completion"], shown["stream_validity"]) == ("red", validity)


def test_one_message_over_http_is_no_run(start_service):
    service = start_service(*WITH_HTTP)
    cases = {
        "start": (START, {}, "green"),
        "pong": (lines({"type": "pong"}), {}, "green"),
        "stray": (lines({"hello": 1}), {}, "green"),
        "stated": (START, {"whole_stream": "true"}, "unknown"),
        "several": (START * 2, {}, "unknown"),
        "empty": (b"", {}, "unknown"),
    }
    for source, (body, parameters, _) in cases.items():
        service.post(lines(solve()), source=source)
        service.post(body, source=source, **parameters)

    def levels():
        indicators = service.fetch("/health.json").json["indicators"]
        sources = indicators.get("search_conformance", {}).get("sources", {})
        return {name: each["level"] for name, each in sources.items()}

    eventually(lambda: levels() == {name: case[2] for name, case in cases.items()})
