"""A finding in an indented message has the line of its field."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wirevet
from support import run, run_json, solve
from wirevet.inputs.json.places import with_lines
from wirevet.model.verdicts import Finding
from wirevet.text.pointers import pointer


def line_of(path, text, first=1):
    [finding] = with_lines([Finding("code", "error", path, "")], text.encode(), first)
    return finding.line


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("/a/b", '{\n"a": {\n"c": 1}}', 2),  # missing, so its object
        ("/b", '{\n"a": 1}', None),
        ("", '{\n"a": 1}', None),
        ("/a/b", '{"a": {\n"b": 1},\n"a": {\n}}', 3),  # the last of a repeated key
        ("/b", '{"a": [NaN, -Infinity, "]}\\"\\n"],\r\n"\\u0062": 1e999}', 2),
        ("/a~1b/~0", '{"a/b": {\n"~": 1}}', 2),
        ("/2", "[[],\n{ },\n[\n]]", 3),
        ("/1", '\ufeff[\n"é",\n0]', 3),
    ],
)
def test_the_line_of_a_path(path, text, line):
    assert line_of(path, text) == line


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for step, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(each, (*path, step))


TEXTS = st.text('a0/~"\\{}[],:\né', max_size=3)
VALUES = st.recursive(
    st.none() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.dictionaries(TEXTS, VALUES, max_size=4))
def test_every_place_of_an_indented_document(document):
    """Indented, each value opens one line, in order, and the other lines only close something."""
    text = json.dumps(document, indent=1)
    expected = [n for n, line in enumerate(text.split("\n"), 7) if line.strip()[0] not in "]}"]
    findings = [Finding("code", "error", pointer(path), "") for path in places(document)]
    assert [each.line or 7 for each in with_lines(findings, text.encode(), 7)] == expected


def indented(*messages):
    text = json.dumps(messages if messages[1:] else messages[0], indent=2)
    [line] = [n for n, each in enumerate(text.split("\n"), 1) if '"goal"' in each]
    return text, line


@pytest.mark.parametrize("before", [[], [solve()]], ids=["document", "array"])
def test_every_report_has_the_line(before):
    text, line = indented(*before, solve(terminationReason="goal"))
    Path("in.json").write_text(text)
    assert f"in.json:{line}: error invalid_enum" in run("check", "in.json").out
    assert f"line={line}," in run("check", "in.json", "--format", "github").out
    assert run_json("check", "in.json")["findings"][-1]["line"] == line
    assert wirevet.check_stream(text).all_findings[-1].line == line


def test_the_service_gives_the_same_line(start_service):
    text, line = indented(solve(terminationReason="goal"))
    done = run("send", "--server", start_service().address, stdin=text.encode())
    assert f"<stdin>:{line}: error invalid_enum" in done.out


def test_messages_that_come_cut_apart_keep_their_position():
    text, _ = indented(solve(terminationReason="goal"))
    assert wirevet.check(text).findings[-1].line is None
    assert wirevet.check_stream([solve(), text]).all_findings[-1].line == 2
