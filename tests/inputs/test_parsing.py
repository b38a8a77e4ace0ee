import gc
import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wirevet
from support import codes, lines, say, solve
from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.inputs.json.parsing import parse_each

ANYTHING = wirevet.Contract.from_schema(True)
BUILT_IN = ["solver.complete", "llm.mind-gemini", "telemetry.reward"]


def parse(raw):
    """Alone, and beside a neighbour that sends the whole batch the slow way."""
    [(_, _, alone, *_)] = parse_each([(1, raw)])
    _, (_, _, together, *_) = parse_each([(1, b"1" * 30), (2, raw)])
    assert repr(alone) == repr(together)
    return alone


def test_non_finite_numbers_are_found_by_path():
    verdict = ANYTHING.check('{"a":[1,NaN],"b/c":{"d":-Infinity},"e":Infinity,"f":"NaN"}')
    assert [(each.code, each.path) for each in verdict.findings] == [
        ("non_finite", "/a/1"),
        ("non_finite", "/b~1c/d"),
        ("non_finite", "/e"),
    ]
    assert verdict.findings[1].message.startswith("-Infinity is not JSON")


@pytest.mark.parametrize("text", ["NaN", "-Infinity", "1e999", "9" * 400, "9" * 5000], ids=len)
@pytest.mark.parametrize("schema", [True, {"type": "integer"}])
def test_a_message_that_is_one_non_finite_number(schema, text):
    assert codes(wirevet.Contract.from_schema(schema).check(text)) == ["non_finite"]


def test_an_overflowing_number_is_one_bad_field():
    contract = wirevet.Contract.from_schema({"properties": {"a": {"type": "number"}}})
    [finding] = contract.check('{"a":1e999,"other":1e999}').findings
    assert (finding.code, finding.path) == ("non_finite", "/a")
    assert contract.check('{"other":1e999}').status == "accepted"


def test_a_field_is_covered_only_by_a_pattern_that_matches_it():
    contract = wirevet.Contract.from_schema({"patternProperties": {"^n_": {"type": "number"}}})
    assert [each.path for each in contract.check('{"n_a":1e999,"b":1e999}').findings] == ["/n_a"]


@pytest.mark.parametrize("number", [2**53 + 1, 2**64 - 1, 2**64 + 1, -(2**63) - 1, 10**308 + 1])
def test_integers_stay_exact(number):
    assert parse(b"%d" % number) == number
    assert parse(b'{"a":[%d]}' % number) == {"a": [number]}
    assert parse(b"[%d,NaN]" % number)[0] == number


def test_an_integer_just_past_a_huge_bound_is_out_of_range():
    contract = wirevet.Contract.from_schema({"maximum": 2**64})
    assert [codes(contract.check(str(2**64 + n))) for n in (0, 1)] == [[], ["out_of_range"]]


@pytest.mark.parametrize(("opener", "closer"), [("[", "]"), ('{"a":', "}")])
@pytest.mark.parametrize("core", ["1", '"\\ud800"'])
def test_the_depth_limit_is_100(opener, closer, core):
    found = [codes(ANYTHING.check(opener * n + core + closer * n)) for n in (100, 101, 5000)]
    assert found == [[], ["too_deep"], ["too_deep"]]


@pytest.mark.parametrize("message", [[[]] * 500, {"a": '\\"' + "[" * 500}])
def test_many_brackets_are_not_depth(message):
    assert parse(json.dumps(message).encode()) == message


def test_lone_surrogates_are_replaced_and_pairs_kept():
    assert parse(rb'{"\udc00":["a\ud83d","\ud83d\ude00"]}') == {"\ufffd": ["a\ufffd", "😀"]}


@pytest.mark.parametrize("odd", ["1", "NaN,-Infinity,1e999,0.5e999"])
def test_every_prefix_of_an_object_is_truncated(odd):
    line = f'{{"a":[true,false,null,-1.5e+10,{odd}],"é😀":"\\ud83d\\ude00\\ud800\\\\","b":{{ }} }}'
    raw = line.encode()
    assert {parse(raw[:end]).code for end in range(1, len(raw))} == {"truncated_json"}


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "the message is empty"),
        (b"Loaded cached credentials.", 'plain text, "Loaded cached credentials."'),
        (b"{'a': 1}", "Python's spelling (write it with json.dumps) at column 2"),
        (b'{"a": None}', "Python's spelling"),
        (b'{"a": nan}', "Python's spelling"),
        (b'{"a": undefined}', "JavaScript's spelling"),
        (b'{"a":1}{"a":2}', "more follows the message"),
        (b'{"a":1},', "a comma follows the message"),
        (b'{"a":1,}', "trailing comma"),
        (b'{"a":NaN,"b":}', "at column 14"),
        (b'{"a":-NaN}', "at column"),
        (b'{\n"a":,\n}', "column 5 of its line 2"),
        (b'{"a":"\xff"}', "byte 0xFF at offset 6 is not UTF-8"),
        (b'\x1b[0m{"a":1}', "terminal escape sequence (ESC at column 1)"),
        (b"\x1b[0m" * 200, "terminal escape sequence"),
        ("{}".encode("utf-16-le"), "UTF-16 needs a byte order mark"),
        (gzip.compress(b"{}", mtime=0), "compressed with gzip"),
    ],
)
def test_the_cause_is_named(raw, cause):
    finding = parse(raw)
    assert finding.code == "invalid_json"
    assert cause in finding.message


@pytest.mark.parametrize("text", ['{"k":"%s', '{"k":"a\\n%s" x}', "key is %s"])
def test_an_excerpt_of_a_bad_line_shows_no_key(text):
    message = parse((text % ("sk-" + "Q7" * 20)).encode()).message
    assert "[masked]" in message
    assert "Q7" not in message


SAMPLES = [lines(each).strip() for each in (solve(), say(), {"hindsight_credit": 0.1})]
ODD = [b"NaN", b"1e999", b"9" * 320, b'"\\ud800"', b"[]", b"{}", b"null", b"true", b'"', b"\n"]


@st.composite
def damaged(draw):
    raw = draw(st.sampled_from(SAMPLES))
    marks = [at for at, byte in enumerate(raw) if byte in b":,}"]
    start = draw(st.sampled_from(marks))
    end = draw(st.sampled_from([at for at in marks if at > start][:2] or [len(raw)]))
    return raw[: start + 1] + draw(st.sampled_from(ODD) | st.binary(max_size=4)) + raw[end:]


@pytest.mark.parametrize("name", [*BUILT_IN, None])
@given(raw=damaged() | st.binary() | st.sampled_from(ODD))
def test_any_bytes_get_a_verdict_that_can_be_written_out(name, raw):
    report = wirevet.check_stream(raw + b"\n" + raw, name)
    for verdict in [wirevet.check(raw, name), *report.verdicts]:
        assert verdict.status != "rejected" or verdict.findings
        assert all(each.message.isprintable() for each in verdict.findings)
        json.dumps([verdict.values, verdict.findings], allow_nan=False, ensure_ascii=False).encode()
    assert report.counts.messages == len(report.verdicts)


@given(
    st.sampled_from([2**63, 2**64, 10**19, -(2**63), -(10**19)]),
    st.integers(-3, 3),
    st.sampled_from(["{}", "[{}]", "[0,{}]", '{{"a":{}}}', "[\t{}]", "[\r{}]", "[\n{}]", " {}"]),
)
def test_an_integer_stays_exact_wherever_it_stands(edge, offset, frame):
    text = frame.format(edge + offset)
    *_, (_, _, message, *_) = parse_each([(1, b"0"), (2, text.encode())])
    assert repr(message) == repr(json.loads(text))


@pytest.mark.parametrize(
    "bad",
    [
        b'{"type": "comp',
        b"{'a': 1}",
        b"noise",
        b"\xff",
        b"[NaN, }",
        solve(hMin="0"),
        solve(hMin=None),
    ],
)
def test_a_bad_message_leaves_nothing_for_the_garbage_collector(bad):
    check = Session(Catalog().choose("solver.complete"), Options())
    check.feed(lines(solve(), bad), 0)
    gc.collect()
    gc.disable()
    try:
        check.feed(lines(*[bad] * 200), 0)
        assert gc.collect() < 200
    finally:
        gc.enable()
