"""What a contract of a user's own can say about a stream."""

import json
import statistics

import pytest

from support import codes


def rule(when, message="m", **more):
    table = {"code": "hit", "severity": "info", "when": when, "message": message, **more}
    return "\n[[rule]]\n" + "".join(f"{key} = {json.dumps(each)}\n" for key, each in table.items())


def remarks(contract, *messages):
    findings = contract.check_stream(messages).all_findings
    return [(each.line, each.message) for each in findings if each.severity != "error"]


def numbered(*numbers):
    return [{"n": n} for n in numbers]


def test_prev_and_first(own):
    contract = own(rule("n < prev.n", "{n} after {prev.n}, from {first.n}"))
    assert remarks(contract, *numbered(5, 7, 6, 8)) == [(3, "6 after 7, from 5")]


def test_a_rejected_message_clears_prev(own):
    assert remarks(own(rule("n != prev.n + 1")), {"n": 1}, b'{"cut', *numbered(3, 5)) == [(4, "m")]


def test_stream_rules_do_not_apply_to_a_lone_message(own):
    contract = own(rule("prev == null"))
    assert (codes(contract.check({})), remarks(contract, {}, {})) == ([], [(1, "m")])


def test_states_update_together_and_null_keeps_the_old_value(own):
    states = '[state]\na = { initial = 0, update = "n" }\nb = { initial = 0, update = "a" }'
    found = remarks(own(states + rule("true", "{a} {b}")), *numbered(1, 2, None, 3))
    assert [message for _, message in found] == ["0 0", "1 0", "2 1", "2 2"]


@pytest.mark.parametrize("boundary", ['key = "run"', 'starts = "n == 1"'])
def test_a_segment_starts_afresh(own, boundary):
    contract = own(
        f"[segments]\n{boundary}\n[state]\n"
        'here = { initial = 0, update = "here + 1" }\n'
        'ever = { initial = 0, update = "ever + 1", per = "stream" }'
        + rule("prev == null", "starts with {here} and {ever}")
        + rule("true", "sum {sum(n)} from {first.n}", at="segment_end")
        + rule(
            "true",
            "{count(of='segments')} segments, at most {max(sum(n), of='segments')}",
            at="end",
        )
    )
    messages = [{"run": run, "n": n} for run, n in [("a", 1), ("a", 2), ("b", 1), ("b", 5)]]
    assert remarks(contract, *messages) == [
        (1, "starts with 0 and 0"),
        (3, "starts with 0 and 2"),
        (2, "sum 3 from 1"),
        (4, "sum 6 from 1"),
        (None, "2 segments, at most 6"),
    ]


@pytest.mark.parametrize(("per", "expected"), [("segment", [4]), ("stream", [2, 4])])
def test_repeated(own, per, expected):
    contract = own('segments = { starts = "new" }' + rule(f"repeated(n, per='{per}')"))
    messages = [{"n": 1}, {"n": 1, "new": True}, *numbered(True, 1.0, "1", None, None)]
    assert [line for line, _ in remarks(contract, *messages)] == expected


def test_once(own):
    assert remarks(own(rule("n > 1", once=True)), *numbered(1, 2, 3)) == [(2, "m")]


PAIR = """
[stream_values]
counts = "[opened('call'), closed('call'), unmatched('call')]"
[pair.call]
orphan = { code = "orphan", severity = "warning", message = "no call for {label}" }
unanswered = { code = "unanswered", severity = "warning", message = "no reply to {label}" }
"""


def test_pairs_by_key(own):
    contract = own(
        PAIR
        + 'opens = { each = "c in calls", when = "true", key = "c", label = "{c}" }\n'
        + 'closes = { when = "reply != null", key = "reply", label = "{reply}" }'
    )
    messages = [{"calls": ["a", "b"]}, {"reply": "a"}, {"reply": "a"}]
    assert remarks(contract, *messages) == [(3, "no call for a"), (1, "no reply to b")]
    assert contract.check_stream(messages).values == {"counts": [2, 2, 1]}


def test_without_keys_the_most_recent_opener_closes(own):
    contract = own(
        PAIR
        + 'opens = { when = "call != null", label = "{call}" }\ncloses = { when = "call == null" }'
    )
    found = remarks(contract, {}, {"call": "a"}, {"call": "b"}, {})
    assert found == [(1, "no call for call"), (2, "no reply to a")]


def test_an_end_rule_sees_the_whole_stream(own):
    when = "found('invalid_json') and stream.truncated"
    contract = own(rule(when, "{accepted} and {rejected}, {stream.ending}", at="end"))
    assert remarks(contract, {}, b"oops", b"{") == [(None, "1 and 2, finished")]
    assert remarks(contract, b"oops", {}) == []


XS, YS = [3, 1.5, 4, 10], [1, 2, 2, 9]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("count()", 5),
        ("count(x > 2)", 3),
        ("count(where=x == null)", 1),
        ("count(of='ignored')", 1),
        ("count(x > 99)", 0),
        ("share(x > 2)", 0.75),
        ("sum(x, where=y == 2)", 5.5),
        ("mean(x)", statistics.mean(XS)),
        ("sd(x)", statistics.stdev(XS)),
        ("max(x) - min(x)", 8.5),
        ("last(x)", 10),
        ("correlation(x, y)", statistics.correlation(XS, YS)),
        ("p50(x)", 3),
        ("p95(x) + p99(y)", 19),
        ("sum(x, where=false)", None),
        ("count() / count(false)", None),
    ],
)
def test_aggregates(own, text, expected):
    contract = own(f'select = "not other"\nstream_values = {{ result = "{text}" }}')
    messages = [{"x": x, "y": y} for x, y in zip(XS, YS, strict=True)]
    report = contract.check_stream([*messages, {}, {"other": True, "x": 50}, b'{"cut'])
    assert report.values.get("result") == pytest.approx(expected)
    assert codes(report) == ["truncated_json"]


@pytest.mark.parametrize("huge", [10**200, 1e200])
def test_a_sample_that_overflows_is_a_finding_and_spoils_no_statistic(own, huge):
    report = own('stream_values = { m = "mean(n * n)" }').check_stream(numbered(2, huge, 4))
    assert (codes(report), report.values) == (["rule_error"], {"m": 10})
