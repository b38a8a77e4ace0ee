import pytest

from support import ABSENT, figures, lines, say, solve
from wirevet.contracts.catalog import Catalog
from wirevet.engine.batch import BatchCheck, frames_of
from wirevet.engine.options import Options
from wirevet.engine.run import Ending
from wirevet.engine.stream import StreamCheck
from wirevet.health.ledger import Ledger
from wirevet.health.overview import overview, presence
from wirevet.health.policy import MAX_SOURCES, SHARED_SOURCE, Policy, SourcePolicy

CATALOG = Catalog()
NOON = 1_800_014_400  # 2027-01-15T12:00:00Z
MINUTE, DAY = 60, 86400
GOOD, BAD = solve(), solve(hMin=ABSENT)
REFUSED = {"error": "GEMINI_API_KEY not found"}


def post(ledger, messages, at=NOON, source="a", contract=None):
    check = BatchCheck(CATALOG.choose(contract), Options())
    check.feed_frames(frames_of([lines(each) for each in messages], 10**6), at)
    ledger.record(source, check.evidence(), at)


def stream(ledger, chunks, at=NOON, source="a", end=True):
    check = StreamCheck(CATALOG.choose("llm.mind-gemini"), Options())
    check.feed(lines(*chunks), at)
    if end:
        check.finish(Ending(), at)
    ledger.record(source, check.evidence(), at, stream=check)


def indicator(ledger, name, at=NOON):
    return overview(ledger.figures(at))["indicators"][name]


def test_no_data_is_unknown():
    assert overview(Ledger().figures(NOON)) == {
        "level": "unknown",
        "updated_at": None,
        "indicators": {},
    }


def test_the_worst_source_decides():
    ledger = Ledger()
    post(ledger, [GOOD] * 1000, source="busy")
    post(ledger, [GOOD] * 9 + [BAD], NOON + 5, source="small")
    assert indicator(ledger, "search_conformance") == {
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
    ledger = Ledger()
    post(ledger, [GOOD] * good + [BAD] * (100 - good))
    assert indicator(ledger, "search_conformance")["level"] == level


def test_a_weight_softens_a_source():
    ledger = Ledger(Policy({"a": SourcePolicy(weight=0.25)}))
    post(ledger, [GOOD, BAD])
    assert figures(overview(ledger.figures(NOON)))["search_conformance"] == (0.875, "amber")


def test_the_window_is_fifteen_minutes_up_to_the_newest_message():
    ledger = Ledger()
    post(ledger, [BAD])
    post(ledger, [GOOD], NOON + 14 * MINUTE + 59)
    assert indicator(ledger, "search_conformance")["value"] == 0.5
    post(ledger, [GOOD], NOON + 15 * MINUTE)
    assert indicator(ledger, "search_conformance")["value"] == 1


def test_neither_silence_nor_other_traffic_improves_a_level():
    ledger = Ledger()
    post(ledger, [BAD])
    post(ledger, [{"type": "pong"}], NOON + 60 * MINUTE, contract="solver.complete")
    later = indicator(ledger, "search_conformance", NOON + DAY)
    assert (later["level"], later["updated_at"]) == ("red", "2027-01-15T12:00:00Z")


def test_sources_retire_after_a_day_unless_expected():
    policy = Policy({"kept": SourcePolicy(expected_within=300)})
    ledger = Ledger(policy)
    post(ledger, [GOOD], source="kept")
    post(ledger, [GOOD], source="gone")
    assert list(ledger.figures(NOON + DAY + 1)) == ["kept"]


@pytest.mark.parametrize(
    ("seen", "after", "level"),
    [(True, 300, "green"), (True, 301, "red"), (False, 300, "unknown"), (False, 301, "red")],
)
def test_an_expected_source_turns_red_when_absent(seen, after, level):
    policy = Policy({"a": SourcePolicy(expected_within=300)})
    ledger = Ledger(policy)
    if seen:
        post(ledger, [GOOD])
    sources = ledger.figures(NOON + after)
    assert overview(sources, presence(sources, policy, NOON, NOON + after))["level"] == level


def test_sources_past_the_limit_share_one_at_their_worst():
    ledger = Ledger()
    for number in range(MAX_SOURCES):
        post(ledger, [GOOD], source=f"s{number}")
    post(ledger, [BAD], source="late")
    post(ledger, [GOOD] * 500, source="later")
    worst = indicator(ledger, "search_conformance")
    assert (worst["source"], worst["value"], len(worst["sources"])) == (
        SHARED_SOURCE,
        0,
        MAX_SOURCES + 1,
    )


def test_traffic_without_a_contract_cannot_leave_green_standing():
    ledger = Ledger()
    post(ledger, [GOOD])
    assert "input_validity" not in overview(ledger.figures(NOON))["indicators"]
    post(ledger, [{"what": 1}, b"junk", b"junk"])
    assert figures(overview(ledger.figures(NOON)))["input_validity"] == (0.25, "red")


def test_validity_is_that_of_the_last_ended_stream():
    ledger = Ledger()
    stream(ledger, [say(), b"junk"])
    stream(ledger, [say()], NOON + 1)
    assert indicator(ledger, "stream_validity")["value"] == 1


def test_for_a_whole_input_the_worst_stream_counts():
    ledger = Ledger(whole_input=True)
    stream(ledger, [REFUSED, b"junk"])
    stream(ledger, [say()], NOON + 1)
    assert indicator(ledger, "stream_validity")["value"] == 0.5
    assert indicator(ledger, "api_connectivity")["value"] == "ERROR"


@pytest.mark.parametrize(("chunks", "validity"), [(19, 1), (20, 0.5)])
def test_an_open_stream_counts_from_twenty_chunks(chunks, validity):
    ledger = Ledger()
    stream(ledger, [say()])
    stream(ledger, ([say(), b"junk"] * 10)[:chunks], end=False)
    assert indicator(ledger, "stream_validity")["value"] == validity


def test_connectivity_follows_the_newest_evidence_and_ignores_silence():
    ledger = Ledger()
    stream(ledger, [REFUSED])
    stream(ledger, [], NOON + 1)
    assert indicator(ledger, "api_connectivity")["value"] == "ERROR"
    stream(ledger, [say()], NOON + 2, end=False)
    assert indicator(ledger, "api_connectivity")["value"] == "OK"


def test_chunks_posted_outside_a_stream_count_and_age():
    ledger = Ledger()
    post(ledger, [say(), b"junk"])
    stream(ledger, [say()], NOON + 1)
    assert indicator(ledger, "stream_validity")["value"] == 0.5
    stream(ledger, [say()], NOON + 15 * MINUTE)
    assert indicator(ledger, "stream_validity")["value"] == 1


def test_a_run_without_data_withdraws_green_until_the_next_evidence():
    ledger = Ledger()
    post(ledger, [solve(pctSameH=0.9)])
    stream(ledger, [], NOON + 1)
    shown = figures(overview(ledger.figures(NOON)))
    assert (shown["search_conformance"], shown["search_health"]) == (
        (None, "unknown"),
        (0, "amber"),
    )
    post(ledger, [GOOD], NOON + 2)
    assert indicator(ledger, "search_conformance")["level"] == "green"
