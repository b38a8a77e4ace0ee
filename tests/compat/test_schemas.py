import pytest

from wirevet.contracts.schema.validate import in_draft

TEXT, WHOLE, NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}
WIDER, NARROWER = ("compatible", "breaking"), ("breaking", "compatible")
SAME, APART = ("compatible", "compatible"), ("breaking", "breaking")


def record(*required, **properties):
    return {"type": "object", "required": list(required), "properties": properties}


def closed(schema):
    return schema | {"additionalProperties": False}


def text(pattern, **more):
    return TEXT | {"pattern": pattern, **more}


def array(items, **more):
    return {"type": "array", "items": items, **more}


def tree(leaf):
    node = record("leaf", leaf=leaf, children=array({"$ref": "#/$defs/node"}))
    return {"$ref": "#/$defs/node", "$defs": {"node": node}}


def rules(count, limit):
    return {
        "allOf": [
            {"if": record(f"a{n}"), "then": {"properties": {f"b{n}": {"maximum": limit}}}}
            for n in range(count)
        ]
    }


def union(count, kind):
    return {"oneOf": [record("k", k={"const": n}, **{f"v{n}": kind}) for n in range(count)]}


EXACT = {
    "booleans": (False, True, WIDER),
    "true is not 1": ({"const": 1}, {"const": True}, APART),
    "range as enum": (WHOLE | {"minimum": 1, "exclusiveMaximum": 3}, {"enum": [1, 2]}, SAME),
    "multiples": (NUMBER | {"multipleOf": 0.1}, NUMBER | {"multipleOf": 0.01}, WIDER),
    "narrow gap": (NUMBER | {"maximum": 1e-9}, NUMBER | {"exclusiveMaximum": 2e-9}, WIDER),
    "64 bits": (WHOLE | {"maximum": 2**64}, WHOLE | {"maximum": 2**64 - 1}, NARROWER),
    "long text": (TEXT | {"maxLength": 70_000}, TEXT | {"maxLength": 65_535}, NARROWER),
    "pattern respelled": (text(r"^\d{2,3}$"), text("^[0-9][0-9][0-9]?$"), SAME),
    "pattern widened": (text("^(ab|cd)+$"), text("^[a-d]*$"), WIDER),
    "pattern anchored": (text("id-"), text("^id-"), NARROWER),
    "pattern as length": (text("^[a-f]{1,8}$"), text("^[a-f]+$", maxLength=8), SAME),
    "pattern as enum": (text("^v[12]$"), {"enum": ["v1", "v2"]}, SAME),
    "dot and newline": (TEXT, text("^.*$"), NARROWER),
    "beyond ASCII": (text("^[à-ÿ]$"), text(r"^[\u00e0-\u00fe]$"), NARROWER),
    "many items": (array(WHOLE, maxItems=1000), array(WHOLE, maxItems=500), NARROWER),
    "unique": (array(TEXT, minItems=3), array(TEXT, minItems=3, uniqueItems=True), NARROWER),
    "few to be unique": (
        array({"type": "boolean"}, uniqueItems=True),
        array({"type": "boolean"}, maxItems=2),
        WIDER,
    ),
    "contains": (
        array(True, contains=WHOLE, minContains=2),
        array(True, contains=NUMBER, minItems=2),
        WIDER,
    ),
    "tuple across drafts": (
        in_draft(array([TEXT], additionalItems=False), 7),
        array(False, prefixItems=[TEXT]),
        SAME,
    ),
    "draft 4 bounds": (
        in_draft({"minimum": 0, "exclusiveMinimum": True}, 4),
        {"exclusiveMinimum": 0},
        SAME,
    ),
    "draft 4 refuses 1.0": (in_draft(WHOLE, 4), WHOLE, WIDER),
    "keywords beside $ref": (
        in_draft({"$ref": "#/definitions/a", "maximum": 1, "definitions": {"a": NUMBER}}, 7),
        {"$ref": "#/$defs/a", "maximum": 1, "$defs": {"a": NUMBER}},
        NARROWER,
    ),
    "mixed dependencies": (
        in_draft({"dependencies": {"a": {"required": ["b"]}, "c": ["a"]}}, 7),
        {"dependentRequired": {"a": ["b"]}},
        WIDER,
    ),
    "as large as a float": (NUMBER, NUMBER | {"maximum": 3.4e38}, NARROWER),
    "many fields": ({"maxProperties": 200}, {"maxProperties": 100}, NARROWER),
    "names": ({"propertyNames": {"enum": ["a"]}}, closed({"properties": {"a": True}}), SAME),
    "pattern fields": (
        {"patternProperties": {"^x-": TEXT}},
        {"patternProperties": {"^x": TEXT}},
        NARROWER,
    ),
    "unevaluated": (
        {"allOf": [record(a=TEXT), record(b=TEXT)], "unevaluatedProperties": False},
        closed(record(a=TEXT, b=TEXT)),
        SAME,
    ),
    "recursion": (tree(WHOLE), tree(NUMBER), WIDER),
    "recursion cut short": (
        record(next={"$ref": "#"}),
        record(next=record(next=record(next=False))),
        NARROWER,
    ),
    "many conditions": (rules(30, 5), rules(30, 6), WIDER),
    "many branches": (union(40, WHOLE), union(40, NUMBER), WIDER),
    "overlap in oneOf": ({"anyOf": [WHOLE, NUMBER]}, {"oneOf": [WHOLE, NUMBER]}, NARROWER),
    "optional field": (record(a=TEXT), record(a=TEXT, b=TEXT), NARROWER),
    "format is a remark": (TEXT, TEXT | {"format": "email"}, SAME),
}


def tagged(**cases):
    branches = [{"if": record("k", k={"const": tag}), "then": then} for tag, then in cases.items()]
    return record("k", k={"enum": list(cases)}) | {"allOf": branches}


DECLARED = {
    "optional field": (record(a=TEXT), record(a=TEXT, b=TEXT), SAME),
    "required field": (record(a=TEXT), record("b", a=TEXT, b=TEXT), NARROWER),
    "nested": (array(record(a=record(b=TEXT))), array(record(a=record(b=TEXT, c=TEXT))), SAME),
    "recursive": (tree(record(a=TEXT)), tree(record(a=TEXT, b=TEXT)), SAME),
    "closed reader": (closed(record(a=TEXT)), closed(record(a=TEXT, b=TEXT)), WIDER),
    "closing": (record(a=TEXT), closed(record(a=TEXT)), SAME),
    "free-form": ({"type": "object"}, record(a=TEXT), NARROWER),
    "map": (
        record(a=TEXT) | {"additionalProperties": WHOLE},
        record(a=TEXT, b=TEXT) | {"additionalProperties": WHOLE},
        APART,
    ),
    "declared in allOf": (
        {"allOf": [record(a=TEXT), record(b=NUMBER)]},
        {"allOf": [record(a=TEXT), record(b=WHOLE)]},
        NARROWER,
    ),
    "another case's field": (
        tagged(a=record(x=TEXT), b=record()),
        tagged(a=record(x=TEXT), b=record(x=WHOLE)),
        SAME,
    ),
    "another case's inner field": (
        tagged(a=record(data=record(x=TEXT)), b=record(data=record(y=TEXT))),
        tagged(a=record(data=record(x=TEXT)), b=record(data=record(y=TEXT, x=WHOLE))),
        SAME,
    ),
    "needs more fields": (
        record(a=NUMBER) | {"minProperties": 2},
        record(a=WHOLE) | {"minProperties": 2},
        NARROWER,
    ),
}


@pytest.mark.parametrize(("old", "new", "expected"), EXACT.values(), ids=EXACT)
def test_strict_is_the_exact_answer(answers, old, new, expected):
    assert tuple(each.verdict for each in answers(old, new)) == expected


@pytest.mark.parametrize(("old", "new", "expected"), DECLARED.values(), ids=DECLARED)
def test_by_default_producers_send_only_declared_fields(answers, old, new, expected):
    assert tuple(each.verdict for each in answers(old, new, strict=False)) == expected


def test_an_answer_says_whether_it_rests_on_the_assumption(answers):
    backward, forward = answers(record(a=TEXT), record(a=TEXT, b=TEXT), strict=False)
    assert (backward.assumed, forward.assumed) == (True, False)


def test_a_witness_holds_only_what_it_must(answers):
    fields = {"id": text(r"^u-\d{3}$"), "note": TEXT}
    backward, _ = answers(record("id", n=WHOLE, **fields), record(n={"maximum": 9}, **fields))
    assert backward.witness == {"id": "u-000", "n": 10}
    assert backward.reason.startswith("out_of_range at /n")


def test_an_asserted_format_is_sampled_but_never_proved(answers):
    date = TEXT | {"format": "date"}
    backward, forward = answers(date, TEXT | {"minLength": 1}, formats=True)
    assert (backward.verdict, forward.verdict) == ("unknown", "breaking")
    backward, _ = answers(record("d", d=date), record("d", "e", d=date), formats=True)
    assert backward.witness == {"d": "2000-01-01"}


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (text(r"\bcat\b"), text("cat"), "cannot be compared"),
        (text(r"^\p{Lu}$"), text(r"^\p{L}$"), "Unicode class"),
        (text(r"^\p{L}$"), text("^b$"), "second validator fails"),
        (True, {"dependencies": {"a": ["b"]}}, "validators disagree"),
    ],
)
def test_what_cannot_be_decided_says_why(answers, old, new, reason):
    backward, _ = answers(old, new)
    assert backward.verdict == "unknown"
    assert reason in backward.reason
