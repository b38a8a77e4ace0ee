"""`contract init`, `contract new-version`, and a service whose contracts are yet to come."""

import json
from pathlib import Path

import pytest

import wirevet
from support import lines, run, run_jsonl, solve, write_contract
from wirevet.authoring.new_version import next_version
from wirevet.authoring.writing import write_files
from wirevet.contracts.catalog import Catalog
from wirevet.model.errors import ContractError
from wirevet.server.reloading import Project

MODELS = """
from typing import Literal
from pydantic import BaseModel, Field

class Line(BaseModel):
    sku: str
    quantity: int = Field(gt=0)

class Order(BaseModel):
    type: Literal["order"]
    schema_version: Literal[3] = 3
    order_id: str = Field(alias="orderId")
    lines: list[Line]
"""
ORDER = {"type": "order", "orderId": "a", "lines": [{"sku": "x", "quantity": 1}]}


def succeed(*arguments):
    done = run("contract", *arguments)
    assert done.returncode == 0, done.out + done.err
    return done.out


def verdicts(*messages):
    records = run_jsonl("check", "--contracts", "contracts", stdin=lines(*messages))
    return [
        (each["status"], each["version"], [finding["code"] for finding in each["findings"]])
        for each in records
        if each["kind"] == "message"
    ]


@pytest.mark.parametrize("model", ["shop.models:Order", "shop/models.py:Order"])
def test_init_from_a_model_and_then_its_next_version(model):
    write_files(Path("shop"), {"models.py": MODELS})
    assert "by_alias" in succeed("init", model)
    bad = ORDER | {"lines": [{"sku": "x", "quantity": 0}]}
    newer = ORDER | {"schema_version": 4}
    assert verdicts(ORDER, bad, newer) == [
        ("accepted", 3, []),
        ("rejected", 3, ["out_of_range"]),
        ("rejected", None, ["unknown_version"]),
    ]
    assert "version 4" in succeed("new-version", "contracts/order")
    assert verdicts(ORDER, newer) == [("accepted", 3, []), ("accepted", 4, [])]
    succeed("lint", "contracts", "--fail-on", "warning")


def stating(version):
    return {"required": ["v", "n"], "properties": {"v": version, "n": {"$ref": "#/$defs/one"}}}


@pytest.mark.parametrize(
    "root",
    [
        {"$ref": "#/$defs/a%20b"},  # as Pydantic writes a recursive model
        {"allOf": [{"$ref": "#/$defs/a%20b"}]},
        {"oneOf": [{"$ref": "#/$defs/a%20b"}, {"type": "null"}]},
        stating({"$ref": "#/$defs/one"}),
        stating({"anyOf": [{"const": 1}, {"type": "null"}]}),
    ],
)
def test_a_new_version_is_renumbered_wherever_the_schema_states_it(root):
    v1 = root | {"$defs": {"a b": stating({"const": 1}), "one": {"enum": [1]}}}
    toml = 'detect = "n != null"\n[versioned]\nfield = "v"\nschemas = { 1 = "v1.schema.json" }\n'
    folder = write_contract(Path("contracts/mine"), toml, v1=v1)
    write_files(folder, next_version(Catalog([folder])["mine"], folder, None).files)
    contract = wirevet.Contract.load("mine", contracts=folder)
    messages = [{"v": 1, "n": 1}, {"v": 2, "n": 1}, {"v": 2, "n": 2}]
    assert [bool(contract.check(each)) for each in messages] == [True, True, False]


def test_init_says_that_formats_are_not_checked():
    Path("ping.json").write_text('{"properties": {"id": {"format": "uuid"}}}')
    assert '"uuid" are checked only with formats = true' in succeed("init", "ping.json")


def test_init_copies_in_what_a_schema_refers_to():
    schema = {"required": ["at"], "properties": {"at": {"$ref": "common/place.json"}}}
    write_files(Path("api/common"), {"place.json": '{"required": ["x"]}'})
    write_files(Path("api"), {"ping.json": json.dumps(schema)})
    succeed("init", "api/ping.json")
    Path("api").rename("elsewhere")
    assert verdicts({"at": {"x": 1}}, {"at": {}}) == [
        ("accepted", 1, []),
        ("rejected", 1, ["missing_field"]),
    ]
    again = run("contract", "init", "elsewhere/ping.json")
    assert again.returncode == 2 and "--force" in again.err


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("absent.json", "cannot read absent.json"),
        ("absent:Order", "No module named 'absent'"),
        ("json:Order", "has no attribute 'Order'"),
        ("bad.json", "bad.json"),
        ("models.py", "as in models.py:Order"),
    ],
)
def test_init_says_what_stops_it(source, problem):
    Path("bad.json").write_text('{"type": "strnig"}')
    done = run("contract", "init", source)
    assert done.returncode == 2 and problem in done.err and not Path("contracts").exists()


def test_a_built_in_contract_gets_two_more_versions():
    succeed("new-version", "solver.complete")
    succeed("new-version", "solver.complete")
    versions = [solve(searchHealthVersion=number) for number in (1, 2, 3, 4)]
    assert [version for _, version, _ in verdicts(*versions)] == [1, 2, 3, None]
    assert "version 3" in Path("contracts/solver.complete/v3.schema.json").read_text()
    succeed("lint", "contracts", "--fail-on", "warning")


def test_a_first_new_version_keeps_the_comments_and_the_old_messages():
    v1 = {"required": ["n"], "properties": {"n": {"type": "number"}}, "additionalProperties": False}
    toml = '# Why.\ndetect = "n != null"\nschema = "v1.schema.json"\n[thresholds]\nmost = 3 # So.\n'
    folder = write_contract(Path("contracts/mine"), toml, v1=v1)
    assert "--field" in run("contract", "new-version", folder).err
    succeed("new-version", folder, "--field", "v")
    assert verdicts({"n": 1}, {"n": 1, "v": 2}) == [("accepted", 1, []), ("accepted", 2, [])]
    text = (folder / "contract.toml").read_text()
    assert "# Why." in text and "# So." in text


@pytest.mark.parametrize(
    "name", sorted({*Catalog().names} - {"llm.text", "llm.text.mind", "llm.unknown"})
)
def test_every_built_in_contract_can_have_a_next_version(name, tmp_path):
    contract = Catalog()[name]
    version = next_version(contract, tmp_path, None if contract.versioning.field else "rev")
    write_files(tmp_path, version.files)
    versioning = (extended := Catalog([tmp_path])[name]).versioning
    assert list(versioning.schemas) == [*contract.versioning.schemas, version.number]
    if not contract.versioning.field:
        assert extended.envelope.document == {}, "version 1 must not bind the next"


def test_a_service_may_start_without_contracts_but_not_lose_them(start_service):
    (folder := Path("contracts")).mkdir()
    assert start_service("--contracts", folder).address

    project = Project(Path("wirevet.toml"), [folder])
    assert project.load()[0].own_names == []
    write_contract(folder / "mine", "")
    assert len(project.load()[0].own_names) == 1
    (folder / "mine/contract.toml").unlink()
    with pytest.raises(ContractError, match=r"there is no contract\.toml"):
        project.load()
