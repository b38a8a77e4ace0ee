"""`contract export` gives one schema that accepts what the contract's schemas accept."""

import importlib.util
import json
import random
import sys

import jsonschema
import pytest

import wirevet
from support import run, solve, write_contract
from versions_support import solve as solve_in
from versions_support import write_solver_v2
from wirevet.authoring.examples.reading import read_examples
from wirevet.authoring.export import export
from wirevet.contracts.catalog import Catalog

WITH_SCHEMAS = [
    name for name in Catalog().names if name not in ("llm.text", "llm.text.mind", "llm.unknown")
]
ODD_VALUES = [None, True, 1, 2, 1.5, "", "a", "b", "system", [], [{}], {}, {"type": "text"}]


def schemas_accept(contract, message):
    """The engine's own steps, without the rules."""
    path, field, default, optional, _, schemas, *_ = contract.versioning
    if (contract.selects or path) and not isinstance(message, dict):
        return False
    if contract.envelope and not contract.envelope.is_valid(message):
        return False
    part = message
    for step in path:
        part = part.get(step) if isinstance(part, dict) else None
    if part is None and path:
        return optional
    version = part.get(field, default) if isinstance(part, dict) else default
    return type(version) is int and version in schemas and schemas[version].is_valid(part)


def changed(value, rng):
    if isinstance(value, dict) and value and rng.random() < 0.9:
        key = rng.choice(sorted(value))
        rest = {name: each for name, each in value.items() if name != key}
        return rest if rng.random() < 0.25 else rest | {key: changed(value[key], rng)}
    if isinstance(value, list) and value and rng.random() < 0.8:
        return [changed(value[0], rng), *value[1:]]
    return rng.choice(ODD_VALUES)


def assert_same(contract, messages, changes=300):
    exported = json.loads(json.dumps(export(contract)))
    assert "file:" not in json.dumps(exported)
    other = wirevet.Contract.from_schema(exported)._compiled.versioning.schemas[1]
    rng, outcomes = random.Random(1), set()
    for message in [*messages, *(changed(rng.choice(messages), rng) for _ in range(changes))]:
        outcomes.add(expected := schemas_accept(contract, message))
        assert other.is_valid(message) == expected, message
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", WITH_SCHEMAS)
def test_a_built_in_contract(name):
    contract = Catalog()[name]
    messages = []
    for example in read_examples(contract.definition):
        for line in example.data.splitlines():
            text = line.removeprefix(b"data:").strip()
            if text.startswith(b"{") and not (b"NaN" in text or b"Infinity" in text):
                try:
                    messages.append(json.loads(text))
                except ValueError:
                    continue
    assert_same(contract, messages or [{}])


def test_two_versions_with_a_second_validator(tmp_path):
    write_solver_v2(tmp_path / "solver")
    exported = json.loads(run("contract", "export", tmp_path / "solver").out)
    jsonschema.Draft202012Validator.check_schema(exported)
    accepts = jsonschema.Draft202012Validator(exported).is_valid
    assert accepts(solve()) and accepts(solve_in(2)) and accepts({"type": "complete"})
    assert not accepts(solve_in(2, searchHealthVersion=1))
    assert not accepts(solve_in(1, searchHealthVersion=3))

    one = json.loads(run("contract", "export", tmp_path / "solver", "--version", "2").out)
    accepts = jsonschema.Draft202012Validator(one).is_valid
    assert accepts(solve_in(2)) and not accepts(solve())


DISCRIMINATORS = """
[[discriminator]]
field = "kind"
schemas = { a = "#/$defs/a", b = "other.schema.json", gone = false, system = true }
FALLBACK
[[discriminator]]
field = "sub.kind"
within = { kind = ["a", "unlisted"] }
schemas = { a = "#/$defs/sub" }
[[discriminator]]
field = "mode"
within = { x = 1 }
schemas = { a = false }
"""


@pytest.mark.parametrize("fallback", ["", 'fallback = "#/$defs/a"'])
@pytest.mark.parametrize("closing", [None, "additionalProperties", "unevaluatedProperties"])
def test_discriminators_and_closed_schemas(tmp_path, fallback, closing):
    schema = {
        "properties": {"mode": True, "sub": True, "x": True},
        "$defs": {"a": {"required": ["x"]}, "sub": {"properties": {"sub": {"required": ["n"]}}}},
    }
    if closing == "additionalProperties":
        schema["properties"]["kind"] = True
    other = {
        "$schema": "http://json-schema.org/draft-04/schema#",
        "properties": {"x": {"minimum": 1, "exclusiveMinimum": True, "const": 9}},
    }
    toml = 'versioned = { field = "v", default = 1, schemas = { 1 = "v1.schema.json" } }\n'
    toml += DISCRIMINATORS.replace("FALLBACK", fallback)
    v1 = schema | ({closing: False} if closing else {})
    catalog = Catalog([write_contract(tmp_path / "c", toml, v1=v1, other=other)])
    messages = [
        {"kind": kind, "x": x, "mode": mode, "sub": sub} | version
        for kind in ("a", "b", "gone", "system", "unlisted")
        for x, mode in ((1, "a"), (1, "b"), (2, "a"))
        for sub in ({"kind": "a"}, {"kind": "a", "n": 1})
        for version in ({}, {"v": 1})
    ]
    assert_same(catalog[catalog.own_names[0]], messages, 600)


def test_patterns_stay_as_written_and_unchecked_formats_go(tmp_path):
    v1 = {"properties": {"id": {"pattern": r"^[\w-.]+$", "format": "uuid", "description": "Why."}}}
    folder = write_contract(tmp_path / "c", 'schema = "v1.schema.json"', v1=v1)
    exported = json.loads(run("contract", "export", folder).out)
    assert exported["properties"]["id"] == {"pattern": r"^[\w-.]+$", "description": "Why."}


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [(["llm"], "choose from"), (["solver.complete", "--version", "7"], "version 7")],
)
def test_what_is_not_one_schema_is_refused(arguments, problem):
    done = run("contract", "export", *arguments)
    assert (done.returncode, done.out) == (2, "") and problem in done.err


def test_datamodel_code_generator_makes_models_of_it(tmp_path, monkeypatch):
    from datamodel_code_generator.__main__ import main
    from pydantic import ValidationError

    write_solver_v2(tmp_path / "solver")
    (schema := tmp_path / "s.json").write_text(run("contract", "export", tmp_path / "solver").out)
    options = (
        "--input-file-type jsonschema --use-annotated --use-title-as-name --formatters builtin"
    )
    assert main(["--input", str(schema), "--output", str(tmp_path / "m.py"), *options.split()]) == 0
    spec = importlib.util.spec_from_file_location("solver_models", tmp_path / "m.py")
    monkeypatch.setitem(sys.modules, spec.name, models := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(models)

    read = models.SolverComplete.model_validate
    assert read(solve_in(1)).metrics.searchHealth.pctSameH == 0.25
    assert read(solve_in(2)).metrics.searchHealth.elapsedMs == 7
    with pytest.raises(ValidationError, match="terminationReason"):
        read(solve_in(1, terminationReason="timeout"))
