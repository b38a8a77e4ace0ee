import pytest

import wirevet
from support import codes, figures, lines, say, solve
from wirevet import ContractError
from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.engine.session import Session


def test_noise_before_the_first_message_counts_against_the_contract():
    report = wirevet.check_stream(lines(*[b"starting up"] * 99, solve()))
    assert (report.contract, report.counts.rejected) == ("solver.complete", 99)
    assert figures(report.health)["search_conformance"] == (0.01, "red")


def test_detection_gives_up_after_a_hundred_lines():
    report = wirevet.check_stream([{"x": 1}] * 100 + [solve()])
    assert (report.contract, codes(report)) == (None, ["no_contract"])
    assert figures(report.health) == {"input_validity": (0, "red")}


def test_a_stream_binds_once():
    report = wirevet.check_stream([solve(), say()])
    assert [verdict.status for verdict in report.verdicts] == ["accepted", "ignored"]


@pytest.mark.parametrize("stream", [b"", b" \n\n", b"[]", lines({"type": "pong"})])
def test_no_data_is_never_a_success(stream):
    report = wirevet.check_stream(stream)
    assert not report
    assert (codes(report), report.health["level"]) == (["no_contract"], "unknown")


def test_a_family_limits_the_candidates():
    assert wirevet.check(say(), "llm").contract == "llm.mind-gemini"
    verdict = wirevet.check(solve(), "llm")
    assert (bool(verdict), codes(verdict)) == (False, ["no_contract"])


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(ContractError, match=r'did you mean "solver\.complete"'):
        wirevet.check({}, "solver.compleet")


@pytest.mark.parametrize("encode", [lambda m: m, lambda m: lines(m), lambda m: lines(m).decode()])
def test_a_dict_and_its_text_get_one_verdict(encode):
    assert codes(wirevet.check(encode(solve(hMin=float("nan"))))) == [
        "partial_fields",
        "non_finite",
    ]


def test_a_value_that_json_cannot_hold_is_a_verdict():
    assert codes(wirevet.check(solve(hMin={1, 2}), "solver.complete")) == ["invalid_json"]


def test_the_mind_adapters_plainest_chunk_binds_a_live_stream_at_once():
    session = Session(Catalog().choose(None), Options(all_verdicts=True))
    (verdict,) = session.feed(lines({"type": "assistant", "content": "Hello."}), 0)
    assert (verdict.contract, verdict.status) == ("llm.mind-gemini", "accepted")
