"""The shortcut may only accept, so with it and without it everything must come out the same."""

import json
import random

import pytest

from support import write_contract
from wirevet.contracts.catalog import Catalog
from wirevet.engine import shortcuts
from wirevet.engine.options import Options
from wirevet.engine.validator import Validator
from wirevet.inputs.json.parsing import parse_each

SOLVE = {
    "type": "complete",
    "domain": "maze",
    "solved": True,
    "extra": {"list": [1]},
    "metrics": {
        "plan": "p",
        "searchHealth": {
            "searchHealthVersion": 1,
            **dict.fromkeys(("nodesExpanded", "frontierPeak", "hMax", "fMax"), 40),
            **dict.fromkeys(("hMin", "hMean", "hVariance", "fMin", "branchingEstimate"), 2),
            "pctSameH": 0.25,
            "terminationReason": "goal_found",
            "note": "n",
        },
    },
}
JOB = {"v": 1, "id": 7, "kind": "a", "ms": 2.5, "ok": True, "use": {"n": 3, "x": 1}, "free": 0}
JOB_TOML = """
select = "kind != 'other'"
[versioned]
field = "v"
default = 1
schemas = { 1 = "v1.schema.json", 2 = "v2.schema.json" }
[values]
id = {}
rate = { from = "use.n / ms" }
[view]
where = "ok"
[[rule]]
code = "slow"
severity = "warning"
when = "ms > 100 or loose == 1 or 10 / id == 1"
message = "m"
[[rule]]
code = "item"
severity = "error"
rejects = true
each = "x in loose"
when = "x > 1"
message = "m"
[[indicator]]
name = "cost"
representation = "float"
green = "true"
value = "coalesce(count(ok), last(kind), sum(ms * ms), correlation(id, use.n), mean(loose))"
"""
V1 = {
    "type": "object",
    "required": ["id", "free"],
    "properties": {
        "id": {"type": "integer", "minimum": 0, "exclusiveMaximum": 1000},
        "kind": {"enum": ["a", "b", "other", 1, None]},
        "ms": {"type": ["number", "null"]},
        "ok": {"type": "boolean"},
        "use": {"properties": {"n": {"type": "number"}, "x": True}, "additionalProperties": False},
        "code": {"type": "string", "pattern": "^a"},
        "never": False,
        "free": True,
        "loose": {},
    },
}
V2 = V1 | {"properties": V1["properties"] | {"later": {"type": "number"}}, "required": ["ok"]}
NAMES = ["loose", "code", "never", "later", "unknown", "ok", "id", "v", "type", "hMin", "n"]
ODD_VALUES = [
    *(b"true", b"false", b"null", b"0", b"1", b"2", b"1.0", b"-1", b"10", b"1000", b"-0", b"0.0"),
    *(b"1e999", b"-1e999", b"[1e999]", b"NaN", b"1e308", b"1e-999", b"9" * 400, b"9" * 5000),
    *(b"9223372036854775808", b"18446744073709551617", b"-9223372036854775809"),
    *(b'"a"', b'"\\u0061"', b'"other"', b'"error"', b'"\xc3\xa9"', b'""', b"[]", b"[2]", b"{}"),
    *(b'"\\ud800"', b'"\\x"', b'"\x01"', b"01", b"1.", b"[1,]", b"tru", b""),
]
# These switch the shortcut off for their whole batch.
HIDDEN = [
    b'"\xff"',
    b'"\xed\xa0\x80"',
    b'{"\xc3":1}',
    b"[" * 100 + b"]" * 100,
    b"[" * 3000 + b"]" * 3000,
]


def spelt(rng, value, rate, odd):
    """As JSON, with some fields missing, changed, added or there twice."""
    if not isinstance(value, dict):
        return json.dumps(value).encode()
    fields = [
        (name, rng.choice(odd) if rng.random() < rate else spelt(rng, item, rate, odd))
        for name, item in value.items()
        if rng.random() > rate / 3
    ]
    if rng.random() < 4 * rate:
        fields.insert(rng.randint(0, len(fields)), (rng.choice([*NAMES, *value]), rng.choice(odd)))
    return b"{%b}" % b", ".join(b'"%b": %b' % (name.encode(), item) for name, item in fields)


def outcome(contract, options, batches, parse):
    validator = Validator(contract, options, in_stream=True)
    verdicts = [(validator.feed(each, parse, 1.0), validator.run.truncated) for each in batches]
    update = validator.take_update()
    records = update.records and (update.records.rows, update.records.rejections)
    # By repr, since Python takes 1, 1.0 and true for equal.
    return [*map(repr, (*verdicts, validator.run.counts, update.delta, records))]


@pytest.fixture
def plainly_parsed(monkeypatch):
    """The frames that the shortcut has left to the plain path."""
    left = []
    monkeypatch.setattr(shortcuts, "MESSAGES_BEFORE_BUILDING", 0)
    monkeypatch.setattr(shortcuts, "parse_each", lambda each: left.extend(each) or parse_each(each))
    return left


@pytest.mark.parametrize("keeps", [False, True])
@pytest.mark.parametrize("name", ["solver.complete", "job", "job, version 2"])
@pytest.mark.parametrize("odd", [ODD_VALUES, HIDDEN], ids=["odd", "hidden"])
def test_the_shortcut_changes_nothing(plainly_parsed, name, keeps, odd):
    folder = write_contract("job", JOB_TOML, v1=V1, v2=V2)
    contract, rng = Catalog([folder])[name.partition(",")[0]], random.Random(f"{name} {keeps}")
    message = {"solver.complete": SOLVE, "job": JOB}.get(name, JOB | {"v": 2})
    rate, count = (0.03, 400) if odd is ODD_VALUES else (0.002, 100)
    batches = [
        [
            (line, spelt(rng, message, rate, odd)[: rng.choice([None] * 30 + [50])])
            for line in range(10)
        ]
        for _ in range(count)
    ]
    options = Options(keeps=keeps)
    plain = outcome(contract, options, batches, lambda frames: parse_each(frames))
    assert not plainly_parsed
    assert outcome(contract, options, batches, parse_each) == plain
    assert count < len(plainly_parsed) < 8 * count


@pytest.mark.parametrize(
    ("schema", "bad"),
    [
        ({"allOf": [{"required": ["a"]}]}, b"{}"),
        ({"required": ["a"], "properties": {"a": {"type": "array"}}}, b'{"a": ""}'),
        ({"required": ["a"], "additionalProperties": False}, b'{"a": 1}'),
        ({"properties": {'a"b': {"type": "number"}}}, b'{"a\\"b": ""}'),
        ({"properties": {"a": {"enum": [1]}}}, b'{"a": true}'),
        ({"properties": {"a": {"type": "number", "const": "x"}}}, b'{"a": "x"}'),
        ({"properties": {"a": {"type": "string", "properties": {}}}}, b'{"a": {}}'),
        ({"properties": {"a": {"title": "any finite"}}}, b'{"a": 1e999}'),
        ({"additionalProperties": {"type": "number"}}, b'{"a": ""}'),
        ({"type": "array"}, b"{}"),
        (False, b"{}"),
    ],
)
def test_what_a_struct_cannot_say_is_not_accepted(plainly_parsed, schema, bad):
    folder = write_contract("job", 'schema = "v1.schema.json"', v1=schema)
    validator = Validator(Catalog([folder])["job"], Options(), in_stream=True)
    validator.feed([(1, bad)] * 20, parse_each, 1.0)
    assert validator.run.counts.rejected == 20
