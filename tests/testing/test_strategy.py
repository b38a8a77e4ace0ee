import json

import pytest
from hypothesis import find, given, settings
from jsonschema.validators import validator_for

import wirevet
from support import write_contract
from wirevet.contracts.catalog import Catalog
from wirevet.testing import messages

WITHOUT_SCHEMA = ("llm.text", "llm.text.mind", "llm.unknown")


def drawn(strategy, count):
    found = []
    settings(max_examples=count)(given(strategy)(lambda message: found.append(message)))()
    return found


@pytest.mark.parametrize("name", [*sorted({*Catalog().names} - {*WITHOUT_SCHEMA}), "llm"])
def test_a_built_in_contract_gives_varied_messages_that_it_accepts(name):
    texts = {json.dumps(each) for each in drawn(messages(name), 20)}
    assert len(texts) >= (2 if name == "proxy.conversion" else 10)  # it accepts only constants
    assert {wirevet.check(each, name).status for each in texts} == {"accepted"}


@pytest.mark.parametrize("name", WITHOUT_SCHEMA)
def test_a_contract_without_a_schema_says_so(name):
    with pytest.raises(wirevet.WirevetError, match="no schema"):
        messages(name)


@pytest.mark.parametrize(
    "schema",
    [
        True,
        {"type": "object", "properties": {"next": {"$ref": "#"}}, "minProperties": 1.0},
        {"type": "array", "prefixItems": [{"const": 1}], "items": {"type": "null"}, "minItems": 2},
        {"type": "array", "contains": {"const": "x"}, "uniqueItems": True, "minItems": 3},
        {"type": "object", "patternProperties": {"^\\d+$": {"type": "boolean"}}},
        {"required": ["a"], "if": {"required": ["a"]}, "then": {"required": ["b"]}},
        {"oneOf": [{"type": "integer"}, {"type": "number", "minimum": 0}]},
        {
            "$schema": "http://json-schema.org/draft-04/schema#",
            "type": "integer",
            "minimum": 0,
            "exclusiveMinimum": True,
        },
    ],
)
def test_the_reference_validator_accepts_what_a_plain_schema_gives(schema):
    found = drawn(messages(wirevet.Contract.from_schema(schema)), 10)
    assert len(found) > 3
    assert all(map(validator_for(schema)(schema).is_valid, found))


def test_it_reaches_every_version_and_keeps_to_select_and_to_rules():
    toml = """
select = "kind == 'never drawn by chance'"
versioned = { field = "v", schemas = { 1 = "v1.schema.json", 2 = "v1.schema.json" } }
rule = [{ code = "backwards", severity = "error", rejects = true, when = "a > b", message = "no" }]
"""
    whole = {"type": "integer"}
    schema = {"required": ["a", "b"], "properties": {"a": whole, "b": whole, "note": whole}}
    found = drawn(messages("spans", contracts=write_contract("spans", toml, v1=schema)), 50)
    assert all(each["a"] <= each["b"] for each in found)
    assert {each["kind"] for each in found} == {"never drawn by chance"}
    assert len({(each["v"], "note" in each) for each in found}) == 4


def test_fields_that_a_rule_ties_together_come_from_the_examples():
    toml = """
schema = "v1.schema.json"
[[rule]]
code = "untied"
severity = "error"
rejects = true
when = "job.url != join(['https://jobs.example', job.id], '/')"
message = "no"
"""
    fields = {name: {"type": "string"} for name in ("id", "url", "note")}
    job = {"type": "object", "required": list(fields), "properties": fields}
    schema = {"type": "object", "required": ["job"], "properties": {"job": job}}
    folder = write_contract("tied", toml, v1=schema)
    (folder / "examples").mkdir()
    example = {"job": {"id": "a", "url": "https://jobs.example/a", "note": ""}}
    (folder / "examples/one.json").write_text(json.dumps(example))
    found = [each["job"] for each in drawn(messages("tied", contracts=folder), 20)]
    assert all(each["url"] == f"https://jobs.example/{each['id']}" for each in found)
    assert len({each["note"] for each in found}) > 5


def test_a_counterexample_shrinks(jobs):
    smallest = find(messages("jobs"), lambda each: each.get("seconds", 0) > 10)
    assert (smallest["id"], "steps" in smallest) == ("", False)
