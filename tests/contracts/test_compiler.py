"""The typed tree, what is read from it, and the code that is generated for it."""

import json
import random

import pytest

from support import codes, run, write_contract
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.expressions.analysis import needs_stream, reads
from wirevet.contracts.expressions.translate import Translator
from wirevet.contracts.expressions.vocabulary import Vocabulary
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.inputs.frames import Payload


def rule(when, code="hit", message="m", more=""):
    return (
        f'[[rule]]\ncode = "{code}"\nseverity = "info"\n'
        f"when = {json.dumps(when)}\nmessage = {json.dumps(message)}\n{more}\n"
    )


def tree(text, stage="message"):
    words = Vocabulary(definitions={"size": "len(body.text)"}, states=("seen",))
    return Translator(words, stage).tree(text)


def verdicts(folder, messages, name="mine", stream=True):
    session = Session(Catalog([folder]).choose(name), Options(all_verdicts=True), stream=stream)
    return session.check(session.read_messages(messages), 0.0)


@pytest.mark.parametrize(
    ("text", "stage", "paths"),
    [
        ("size > limit", "message", {"body.text", "limit"}),
        ("root.a == prev.b.c", "message", {"root.a", "prev.b.c"}),
        ("any(x.id == rows[n].id for x in xs)", "message", {"xs", "xs[].id", "rows[].id", "n"}),
        ("meta('event') == 'ping'", "raw", {"meta.event"}),
        ("mean(size, where=ok) / accepted", "health", {"body.text", "ok"}),
        ("max(sd(x), of='segments')", "health", {"x"}),
    ],
)
def test_the_fields_that_an_expression_reads(text, stage, paths):
    assert set(map(str, reads(tree(text, stage)))) == paths


@pytest.mark.parametrize(
    ("text", "needed"),
    [
        ("a", False),
        ("prev.a", True),
        ("seen", True),
        ("repeated(a)", True),
        ("remembered(seen)", False),
    ],
)
def test_whether_an_expression_needs_the_stream(text, needed):
    assert needs_stream(tree(text)) is needed


def test_an_aggregate_keeps_the_key_that_stores_hold():
    aggregate = tree('share(size>1, where=kind=="a")', "health").value
    assert aggregate.key == "tally(size > 1) of messages where kind == 'a'"
    assert tree("count()", "health").value.key == "tally(True) of messages where True"


@pytest.mark.parametrize("stream", [True, False])
def test_expressions_read_the_line_and_the_metadata(stream):
    toml = "detect = \"meta('event') == 'ping'\"\nselect = \"meta('event') != 'other'\"\n"
    toml += rule("line() > 1", message="{line()} {meta('event')} {line} {meta}")
    body = b'{"line": 7, "meta": "m"}'
    messages = [Payload(body, {"event": "ping"}), body, Payload(body, {"event": "other"})]
    first, second, third = verdicts(write_contract("mine", toml), messages, None, stream)
    assert (first.contract, codes(first), third.status) == ("mine", [], "ignored")
    assert second.findings[0].message == "2 null 7 m"


def test_an_end_has_no_line(error):
    assert "where there is one message" in error(rule("line() > 1", more='at = "end"'))


def test_a_rule_that_speaks_once_still_explains_each_rejection():
    folder = write_contract("mine", rule("true", more="once = true\nrejects = true"))
    found = [(each.status, codes(each)) for each in verdicts(folder, [b"{}", b"{}"])]
    assert found == [("rejected", ["hit"])] * 2


def test_a_shared_failure_belongs_to_the_rules_that_reach_it(own):
    toml = '[define]\nbig = "a / b + 1 > 2"\n' + rule("big", "one")
    toml += rule("b != 0 and big", "two") + rule("b == 0 and big", "three")
    found = [each.message for each in own(toml).check({"a": 1, "b": 0}).findings]
    assert found == [f"rule {n} could not be evaluated: division by zero" for n in ("one", "three")]


def test_each_use_of_a_definition_remembers_its_own_keys():
    toml = '[define]\nagain = "repeated(id)"\n' + rule("again", "one") + rule("again", "two")
    found = verdicts(write_contract("mine", toml), [b'{"id": 1}'] * 2)
    assert [codes(each) for each in found] == [[], ["one", "two"]]


def test_the_generated_code_is_shown_and_holds_text_only_as_text():
    hostile = "a\nimport os #'\""
    folder = write_contract("mine", rule(f"field({hostile!r}) == {hostile!r}", "odd"))
    listing = run("contract", "show", "mine", "--code", "--contracts", folder).out
    assert "# rule odd\n" in listing
    assert f"part.get({hostile!r}) == {hostile!r}" in listing
    assert "\nimport" not in listing
    compile(listing, "listing", "exec")


_LEAVES = {
    "number": ["must", "may", "loose", "loose.a", "0", "2.5"],
    "bool": [
        "flag",
        "loose",
        "true",
        "tag == 'a'",
        "tag == 'b'",
        "tag == null",
        "tag in ['a', 'c']",
    ],
    "any": ["must", "may", "flag", "tag", "loose", "null", "'a'", "1", "true", "[1, true]"],
}
_FORMS = {
    "number": ["{number} + {number}", "{number} / {number}", "len({any})"],
    "bool": [
        *("{bool} and {bool}", "{bool} or {bool}", "not {bool}", "{number} < {number}"),
        *("{any} == {any}", "{any} != {any}", "{any} in {any}", "matches({any}, 'a')"),
    ],
    "any": ["{number}", "{bool}", "coalesce({any}, {any})", "{any} if {bool} else {any}"],
}
_SCHEMA = {
    "type": "object",
    "required": ["must"],
    "properties": {
        "must": {"type": "number"},
        "may": {"type": ["number", "null"]},
        "flag": {"type": "boolean"},
        "tag": {"type": "string"},
        "loose": {},
    },
}


def _expression(rng, kind, depth, leaves):
    if not depth:
        return rng.choice(leaves[kind])
    first, *rest = rng.choice(_FORMS[kind]).split("{")
    holes = (piece.split("}") for piece in rest)
    inner = "".join(_expression(rng, each, depth - 1, leaves) + text for each, text in holes)
    return f"({first}{inner})"


@pytest.mark.parametrize("seed", range(25))
def test_specialised_and_shared_code_agrees_with_each_rule_alone(seed, monkeypatch):
    if seed % 5:  # the others take the code that a short input gets
        monkeypatch.setattr("wirevet.contracts.program.MESSAGES_BEFORE_SPECIALISING", 0)
    rng = random.Random(seed)
    toml = 'schema = "v1.schema.json"\n[define]\n'
    toml += "".join(f'a_{kind} = "{_expression(rng, kind, 2, _LEAVES)}"\n' for kind in _LEAVES)
    leaves = {kind: [*each, f"a_{kind}", f"a_{kind}"] for kind, each in _LEAVES.items()}
    toml += "".join(rule(_expression(rng, "bool", 1 + n % 3, leaves), f"r{n}") for n in range(15))
    folder = write_contract("mine", toml, v1=_SCHEMA)
    choices = {
        "may": [None, 0, 3],
        "flag": [True, False],
        "tag": ["a", "b", "c", "d"],
        "loose": [None, True, 1, "a", [1], {"a": 1}],
    }
    messages = [
        {"must": rng.choice([0, 1, 1e308])}
        | {name: rng.choice(each) for name, each in choices.items() if rng.random() < 0.8}
        for _ in range(40)
    ]
    found = [each.findings for each in verdicts(folder, [json.dumps(m).encode() for m in messages])]

    monkeypatch.setattr("wirevet.contracts.expressions.generate.shared", lambda trees: [])
    monkeypatch.setattr(
        "wirevet.contracts.expressions.generate.Block.simplify", lambda _, tree: tree
    )
    tests = [e for e in Catalog([folder])["mine"].expressions if e.key.startswith("rule")]
    for message, findings in zip(messages, found, strict=True):
        expected = []
        for test in tests:
            failures = []
            if test(message, message, None, failures):
                expected.append(test.key.split()[1].rstrip(":"))
            expected += [each.message.replace(": when", "") for each in failures]
        assert [f.message if f.code == "rule_error" else f.code for f in findings] == expected
