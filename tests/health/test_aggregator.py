import pytest

from support import ABSENT, figures, lines, say, solve
from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.health.aggregator import HealthAggregator
from wirevet.health.overview import overview, presence
from wirevet.health.policy import MAX_SOURCES, SHARED_SOURCE, Policy, SourcePolicy
from wirevet.model.ending import Ending

CATALOG = Catalog()
NOON = 1_800_014_400  # 2027-01-15T12:00:00Z
MINUTE, DAY = 60, 86400
GOOD, BAD = solve(), solve(hMin=ABSENT)
REFUSED = {"error": "GEMINI_API_KEY not found"}


def post(aggregator, messages, at=NOON, source="a", contract=None):
    check = Session(CATALOG.choose(contract), Options(), stream=False)
    check.check(check.read_messages(map(lines, messages)), at)
    aggregator.record(source, check.take_updates(), at)


def stream(aggregator, chunks, at=NOON, source="a", end=True):
    check = Session(CATALOG.choose("llm.mind-gemini"), Options())
    check.feed(lines(*chunks), at)
    if end:
        check.finish(Ending(), at)
    aggregator.record(source, check.take_updates(), at, stream=check)


def indicator(aggregator, name, at=NOON):
    return overview(aggregator.readings(at)).to_dict()["indicators"][name]


def test_no_data_is_unknown():
    assert overview(HealthAggregator(CATALOG.find).readings(NOON)).to_dict() == {
        "level": "unknown",
        "updated_at": None,
        "indicators": {},
    }


def test_the_worst_source_decides():
    aggregator = HealthAggregator(CATALOG.find)
    post(aggregator, [GOOD] * 1000, source="busy")
    post(aggregator, [GOOD] * 9 + [BAD], NOON + 5, source="small")
    shown = indicator(aggregator, "search_conformance")
    for explanation in ("since", "muted", "causes", "source_details"):
        del shown[explanation]
    assert shown == {
        "representation": "float_0_1",
        "value": 0.9,
        "level": "amber",
        "updated_at": "2027-01-15T12:00:05Z",
        "source": "small",
        "samples": 10,
        "reason": "9 of 10 messages accepted",
        "display": "0.900",
        "sources": {
            "busy": {"value": 1.0, "level": "green"},
            "small": {"value": 0.9, "level": "amber"},
        },
    }


@pytest.mark.parametrize(
    ("good", "level"), [(96, "green"), (95, "amber"), (81, "amber"), (80, "red")]
)
def test_ratio_levels(good, level):
    aggregator = HealthAggregator(CATALOG.find)
    post(aggregator, [GOOD] * good + [BAD] * (100 - good))
    assert indicator(aggregator, "search_conformance")["level"] == level


def test_a_weight_softens_a_source():
    aggregator = HealthAggregator(CATALOG.find, Policy({"a": SourcePolicy(weight=0.25)}))
    post(aggregator, [GOOD, BAD])
    assert figures(overview(aggregator.readings(NOON)).to_dict())["search_conformance"] == (
        0.875,
        "amber",
    )


def test_the_window_is_fifteen_minutes_up_to_the_newest_message():
    aggregator = HealthAggregator(CATALOG.find)
    post(aggregator, [BAD])
    post(aggregator, [GOOD], NOON + 14 * MINUTE + 59)
    assert indicator(aggregator, "search_conformance")["value"] == 0.5
    post(aggregator, [GOOD], NOON + 15 * MINUTE)
    assert indicator(aggregator, "search_conformance")["value"] == 1


def test_neither_silence_nor_other_traffic_improves_a_level():
    aggregator = HealthAggregator(CATALOG.find)
    post(aggregator, [BAD])
    post(aggregator, [{"type": "pong"}], NOON + 60 * MINUTE, contract="solver.complete")
    later = indicator(aggregator, "search_conformance", NOON + DAY)
    assert (later["level"], later["updated_at"]) == ("red", "2027-01-15T12:00:00Z")


def test_sources_retire_after_a_day_unless_expected():
    policy = Policy({"kept": SourcePolicy(expected_within=300)})
    aggregator = HealthAggregator(CATALOG.find, policy)
    post(aggregator, [GOOD], source="kept")
    post(aggregator, [GOOD], source="gone")
    assert list(aggregator.readings(NOON + DAY + 1)) == ["kept"]


@pytest.mark.parametrize(
    ("seen", "after", "level"),
    [(True, 300, "green"), (True, 301, "red"), (False, 300, "unknown"), (False, 301, "red")],
)
def test_an_expected_source_turns_red_when_absent(seen, after, level):
    policy = Policy({"a": SourcePolicy(expected_within=300)})
    aggregator = HealthAggregator(CATALOG.find, policy)
    if seen:
        post(aggregator, [GOOD])
    sources = aggregator.readings(NOON + after)
    assert (
        overview(sources, presence(sources, policy, NOON, NOON + after)).to_dict()["level"] == level
    )


def test_sources_past_the_limit_share_one_at_their_worst():
    aggregator = HealthAggregator(CATALOG.find)
    for number in range(MAX_SOURCES):
        post(aggregator, [GOOD], source=f"s{number}")
    post(aggregator, [BAD], source="late")
    post(aggregator, [GOOD] * 500, source="later")
    worst = indicator(aggregator, "search_conformance")
    assert (worst["source"], worst["value"], len(worst["sources"])) == (
        SHARED_SOURCE,
        0,
        MAX_SOURCES + 1,
    )


def test_traffic_without_a_contract_cannot_leave_green_standing():
    aggregator = HealthAggregator(CATALOG.find)
    post(aggregator, [GOOD])
    assert "input_validity" not in overview(aggregator.readings(NOON)).to_dict()["indicators"]
    post(aggregator, [{"what": 1}, b"junk", b"junk"])
    assert figures(overview(aggregator.readings(NOON)).to_dict())["input_validity"] == (0.25, "red")


def test_validity_is_that_of_the_last_ended_stream():
    aggregator = HealthAggregator(CATALOG.find)
    stream(aggregator, [say(), b"junk"])
    stream(aggregator, [say()], NOON + 1)
    assert indicator(aggregator, "stream_validity")["value"] == 1


def test_for_a_whole_input_the_worst_stream_counts():
    aggregator = HealthAggregator(CATALOG.find, whole_input=True)
    stream(aggregator, [REFUSED, b"junk"])
    stream(aggregator, [say()], NOON + 1)
    assert indicator(aggregator, "stream_validity")["value"] == 0.5
    assert indicator(aggregator, "api_connectivity")["value"] == "ERROR"


@pytest.mark.parametrize(("chunks", "validity"), [(19, 1), (20, 0.5)])
def test_an_open_stream_counts_from_twenty_chunks(chunks, validity):
    aggregator = HealthAggregator(CATALOG.find)
    stream(aggregator, [say()])
    stream(aggregator, ([say(), b"junk"] * 10)[:chunks], end=False)
    assert indicator(aggregator, "stream_validity")["value"] == validity


def test_connectivity_follows_the_newest_evidence_and_ignores_silence():
    aggregator = HealthAggregator(CATALOG.find)
    stream(aggregator, [REFUSED])
    stream(aggregator, [], NOON + 1)
    assert indicator(aggregator, "api_connectivity")["value"] == "ERROR"
    stream(aggregator, [say()], NOON + 2, end=False)
    assert indicator(aggregator, "api_connectivity")["value"] == "OK"


def test_chunks_posted_outside_a_stream_count_and_age():
    aggregator = HealthAggregator(CATALOG.find)
    post(aggregator, [say(), b"junk"])
    stream(aggregator, [say()], NOON + 1)
    assert indicator(aggregator, "stream_validity")["value"] == 0.5
    stream(aggregator, [say()], NOON + 15 * MINUTE)
    assert indicator(aggregator, "stream_validity")["value"] == 1


def test_a_run_without_data_withdraws_green_until_the_next_evidence():
    aggregator = HealthAggregator(CATALOG.find)
    post(aggregator, [solve(pctSameH=0.9)])
    stream(aggregator, [], NOON + 1)
    shown = figures(overview(aggregator.readings(NOON)).to_dict())
    assert (shown["search_conformance"], shown["search_health"]) == (
        (None, "unknown"),
        (0, "amber"),
    )
    post(aggregator, [GOOD], NOON + 2)
    assert indicator(aggregator, "search_conformance")["level"] == "green"
