"""The gate: built-in contracts, several revisions, retirement, and what is deployed."""

import json
import subprocess
from pathlib import Path

import pytest

from support import run, run_json
from versions_support import NUMBER, STEP, TEXT, fields, solve, write_solver_v2, write_versions
from wirevet.model.errors import WirevetError
from wirevet_client import Client

RETIRED, DEPRECATED = ", retired = [1]", ', deprecated = { 1 = "2027-03-01" }'
RENAME = STEP + 'rename = { a = "b" }\n'


def mine(name, toml=RENAME, versioned=""):
    return write_versions(Path(name), toml, fields(a=NUMBER), fields(b=NUMBER), versioned=versioned)


def git(*arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def test_a_first_override_is_compared_with_the_built_in(diff):
    git("init")
    git("commit", "--allow-empty", "-m", "start")
    folder = write_solver_v2(Path("contracts/solver.complete"))
    assert diff("contracts")["exit"] == 0
    schema = folder / "v2.schema.json"
    schema.write_text(schema.read_text().replace("modalHShare", "pctSameH"))
    (folder / "contract.toml").write_text(
        'format_version = 1\nname = "solver.complete"\nextends = "solver.complete"\n'
        'versioned.schemas = { 1 = "v2.schema.json" }'
    )
    for olds in ([], ["solver.complete"], ["HEAD"], [mine("others/mine").parent]):
        found = diff(*olds, "contracts")["contracts"]["solver.complete"]["backward"]
        assert (found["verdict"], found["version"]) == ("breaking", 1)


def test_removing_an_override_leaves_the_built_in(diff):
    write_solver_v2(Path("old/solver"))
    mine("new/mine")
    found = diff("old", "new")["contracts"]["solver.complete"]["backward"]
    assert (found["verdict"], found["version"]) == ("breaking", 2)


@pytest.mark.parametrize(
    ("olds", "problem"),
    [
        ([], "replaces no built-in contract"),
        (["solver.complete"], "holds no contract called solver.complete"),
        (["solver.complet"], 'did you mean "solver.complete"'),
    ],
)
def test_a_comparison_with_nothing_does_not_pass(diff, olds, problem):
    mine("contracts/mine")
    with pytest.raises(WirevetError, match=problem):
        diff(*olds, "contracts")


def test_a_field_that_comes_back_with_another_type(diff):
    git("init")
    for number, properties in enumerate([{"a": TEXT}, {}, {"a": NUMBER}], 1):
        for name in (f"v{number}.json", "schema.json"):
            Path(name).write_text(json.dumps({"properties": {"id": TEXT, **properties}}))
        git("add", ".")
        git("commit", "-m", str(number))
    assert diff("v1.json", "v2.json")["exit"] == diff("v2.json", "v3.json")["exit"] == 0
    result = diff("v1.json", "v2.json", "v3.json")
    assert (result["exit"], result["backward"]["old"]) == (1, "v1.json")
    assert diff("HEAD~1..HEAD", "schema.json")["exit"] == 0
    result = diff("HEAD~2..", "schema.json")
    assert (result["exit"], result["backward"]["old"]) == (1, "HEAD~2")


def test_a_retirement_takes_notice(diff):
    plain, deprecated = mine("plain"), mine("deprecated", versioned=DEPRECATED)
    retired = mine("retired", versioned=RETIRED)
    assert diff(plain, deprecated)["exit"] == 0
    result = diff(plain, retired)
    assert result["exit"] == 1 and "Deprecate version 1" in result["contracts"]["mine"]["advice"]
    for olds in ([deprecated], [plain, deprecated]):
        result = diff(*olds, retired)
        assert (result["exit"], result["contracts"]["mine"]["retired"]) == (0, [1])

    (retired / "v2.json").write_text(json.dumps(fields(b=NUMBER, c=TEXT)))
    assert diff(deprecated, retired)["backward"]["version"] == 2

    toml = mine("deleted", "") / "contract.toml"
    toml.write_text(toml.read_text().replace('1 = "v1.json", ', "").replace("default = 1, ", ""))
    result = diff(deprecated, "deleted")
    assert result["exit"] == 1 and "versioned.retired" in result["contracts"]["mine"]["advice"]


def test_losing_a_conversion_breaks_its_readers(diff):
    result = diff(mine("old"), mine("new", ""))
    assert result["backward"]["verdict"] == "compatible" and result["exit"] == 1
    assert result["contracts"]["mine"]["lost_conversions"] == [[1, 2], [2, 1]]


def test_a_rejecting_rule_is_tried_in_its_versions_and_under_either_name(diff):
    rule = '[[rule]]\ncode = "low"\nseverity = "error"\nrejects = true\nmessage = "low"\n'
    rule += 'when = "a < 0"\nversions = [2]'
    found = diff(mine("old"), mine("new", RENAME + rule))["backward"]
    assert (found["verdict"], found["version"]) == ("breaking", 2) and found["witness"]["b"] < 0


def test_the_gate_knows_what_is_deployed(start_service, store_location):
    old = write_solver_v2(Path("old"), versioned='deprecated = { 1 = "2027-03-01" }')
    write_solver_v2(Path("new"), versioned="retired = [1]")
    service = start_service("--contracts", old, "--store", store_location)
    for source, messages in (("a", [solve(1), solve(1, hMin="x"), solve(2)]), ("b", [solve(2)])):
        with Client(service.address, source=source, release="r") as client:
            client.validate_batch(messages)
    listed = run_json("versions", "--server", service.address)
    assert listed == run_json("versions", "solver", "--store", store_location, "--contracts", old)
    keys = ("version", "source", "release", "messages", "rejected", "status")
    assert [tuple(map(each.get, keys)) for each in listed["versions"]] == [
        (1, "a", "r", 2, 1, "deprecated"),
        (2, "a", "r", 1, 0, "accepted"),
        (2, "b", "r", 1, 0, "accepted"),
    ]
    result = run_json("contract", "diff", "old", "new", "--server", service.address)
    assert not result["passed"] and result["in_use"] == listed["versions"][:1]

    # A stale branch, neither side of which knows version 2.
    stale = Path("stale")
    stale.mkdir()
    (stale / "contract.toml").write_text(
        'format_version = 2\nname = "solver.complete"\nextends = "solver.complete"'
    )
    done = run("contract", "diff", stale, "--server", service.address)
    assert done.returncode == 1 and done.out.endswith('that is sent by "a", "b"\n')


def test_a_gate_that_cannot_ask_does_not_pass():
    mine("mine")
    assert run("contract", "diff", "mine", "mine", "--server", "").returncode == 2
