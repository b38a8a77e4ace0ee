"""The work of an explanation, counted as the questions that it puts to the validator."""

import json
import tracemalloc

import jsonschema_rs
import pytest

import wirevet

SELF = {"$ref": "#"}
NUMBER = {"type": "number"}
LEAF = {"type": ["number", "object"]}
NEXT = {"properties": {"next": SELF}}


def tagged(op):
    return {"type": "object", "required": ["op"], "properties": {"next": SELF, "op": {"const": op}}}


def untagged(name):
    return {"type": "object", "properties": {"next": SELF, name: {"type": "string"}}}


RECURSIVE = {
    "tagged": {"oneOf": [NUMBER, tagged("mul"), tagged("add"), tagged("sub")]},
    "untagged": {"anyOf": [NUMBER, untagged("a"), untagged("b"), untagged("c")]},
    "allOf": LEAF | {"allOf": [NEXT, NEXT, NEXT]},
    "if": LEAF | {"if": NEXT, "then": NEXT, "else": {"allOf": [NEXT, NEXT]}},
    "not": LEAF | NEXT | {"not": {"allOf": [NEXT, {"required": ["never"]}]}},
    "unevaluated": {
        "anyOf": [NUMBER, tagged("add"), tagged("mul")],
        "unevaluatedProperties": False,
    },
    "dependent": LEAF | {"dependentSchemas": {"op": NEXT, "next": NEXT}},
}


@pytest.fixture
def explained(monkeypatch):
    """Gives the findings and the number of questions. To list errors is not on offer."""
    real, questions = jsonschema_rs.validator_for, []

    class Counting:
        def __init__(self, *arguments, **options):
            self._validator = real(*arguments, **options)

        def is_valid(self, value):
            questions.append(value)
            return self._validator.is_valid(value)

    def explain(schema, message, measure=len):
        with monkeypatch.context() as patch:
            patch.setattr(jsonschema_rs, "validator_for", Counting)
            questions.clear()
            contract = wirevet.Contract.from_schema(schema)
            return contract.check(json.dumps(message)).findings, measure(questions)

    return explain


def chain(depth, leaf):
    for _ in range(depth):
        leaf = {"next": leaf, "op": "add"}
    return leaf


@pytest.mark.parametrize("name", RECURSIVE)
def test_a_deep_leaf_is_named_with_work_in_step_with_the_depth(explained, name):
    work = {}
    for depth in (24, 96):
        [finding], work[depth] = explained(RECURSIVE[name], chain(depth, "x"))
        assert (finding.code, finding.path) == ("wrong_type", "/next" * depth)
    assert work[24] >= 24
    assert work[96] <= 4.2 * work[24]


def test_faulty_elements_past_the_cap_cost_nothing(explained):
    schema = {"items": {"oneOf": [tagged(f"op{n}") for n in range(50)]}}
    (few, work), (many, same) = (explained(schema, [{"op": "x"}] * n) for n in (500, 5000))
    assert (few, work) == (many, same)
    assert (few[0].code, few[0].path) == ("invalid_enum", "/0/op")
    assert few[-1].message.startswith("there are more faults than")


def test_a_tree_of_faults_is_not_walked_for_each_branch(explained):
    forms = [{"type": "array", "items": SELF, "maxItems": n} for n in range(10, 30)]
    tree = "x"
    for _ in range(4):
        tree = [tree] * 10
    findings, work = explained({"anyOf": [NUMBER, *forms]}, tree)
    assert findings[0].path == "/0/0/0/0"
    assert work < 10 * 10**4


def test_a_discarded_branch_does_not_claim_more_faults(explained):
    forms = [{"items": {"type": "string"}}, {"items": NUMBER}]
    [finding], _ = explained({"anyOf": forms}, [1] * 1000 + [None])
    assert finding.path == "/1000"


@pytest.mark.parametrize("name", RECURSIVE)
def test_a_long_value_is_not_checked_again_at_every_level(explained, name):
    def asked_about_levels(leaf):
        def levels(values):
            return sum(isinstance(each, dict) for each in values)

        [finding], asked = explained(RECURSIVE[name], chain(60, leaf), levels)
        assert finding.path == "/next" * 60
        return asked

    # What remains are keywords such as `type`, which do not look inside.
    assert asked_about_levels([0] * 2000) < 0.6 * asked_about_levels([0])


def test_a_flood_of_nans_is_reported_without_an_object_for_each():
    contract = wirevet.Contract.from_schema({"items": NUMBER})
    message = b"[" + b"NaN," * 100_000 + b"1e999]"
    contract.check(b"[NaN]")
    tracemalloc.start()
    findings = contract.check(message).findings
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (findings[0].code, findings[0].path) == ("non_finite", "/0")
    assert peak < 16 * len(message)  # orjson alone reserves twelve times
