import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from support import run, write_contract
from wirevet.compat.time_limit import within
from wirevet.model.errors import WirevetError

PLAIN = "schema = 'v1.schema.json'\n"


def sized(limit, **more):
    return {"type": "object", "properties": {"n": {"maximum": limit}, **more}}


def write(**schemas):
    for name, schema in schemas.items():
        Path(f"{name}.json").write_text(json.dumps(schema))


def commit():
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "state"]):
        subprocess.run(["git", *step], check=True, capture_output=True)


def test_the_text_shows_the_change_the_witness_and_the_assumption():
    write(old=sized(9), new=sized(5, **{"\x1b[2J": True}))
    done = run("contract", "diff", "old.json", "new.json")
    assert done.returncode == 1
    for shown in ("maximum: 9 → 5", 'OLD accepts {"n": 6}', "out_of_range at /n", "Assumed"):
        assert shown in done.out
    assert "\x1b" not in done.out


@pytest.mark.parametrize(("require", "code"), [("backward", 0), ("forward", 1), ("full", 1)])
def test_require_names_the_directions_that_fail(diff, require, code):
    write(old=sized(5), new=sized(9))
    assert diff("old.json", "new.json", "--require", require)["exit"] == code


def test_a_change_that_cannot_bear_on_the_verdict_is_marked(diff):
    def schema(limit, kind):
        defined = {"used": {"$ref": "#/$defs/deep"}, "deep": sized(limit)}
        defined |= {"idle": {"$ref": "#/$defs/a~1b"}, "a/b": sized(limit)}
        return sized(1, at={"format": kind}, format={"$ref": "#/$defs/used"}) | {"$defs": defined}

    def marks(*options):
        changes = diff("old.json", "new.json", *options)["changes"]
        return [each["path"] for each in changes if "(not compared: " in each["message"]]

    write(old=schema(5, "date"), new=schema(9, "time"))
    assert marks() == ["/properties/at/format", "/$defs/a~1b/properties/n/maximum"]
    assert marks("--formats") == ["/$defs/a~1b/properties/n/maximum"]


def test_a_keyword_that_checks_nothing_is_pointed_out():
    write(old={}, new={"minumum": 1})
    assert (
        'new.json: /: "minumum" checks nothing'
        in run("contract", "diff", "old.json", "new.json").err
    )


def test_unknown_fails(diff):
    write(old={"pattern": r"\bcat"}, new={"pattern": "cat"})
    result = diff("old.json", "new.json")
    assert (result["backward"]["verdict"], result["exit"]) == ("unknown", 1)


def test_a_search_that_hangs_or_dies_is_unknown():
    assert "--timeout" in within(0.05, lambda: time.sleep(600)).reason
    assert within(60, lambda: os._exit(1)).verdict == "unknown"


def test_a_revision_against_the_work_tree(diff):
    write_contract("contracts/jobs", PLAIN, v1={"$ref": "n.schema.json"}, n=sized(9))
    commit()
    assert diff("HEAD", "contracts")["changes"] == []
    write_contract("contracts/jobs", PLAIN, n=sized(5))
    file = "contracts/jobs/v1.schema.json"
    for operands in (
        ("HEAD", "contracts"),
        ("HEAD", "contracts/jobs"),
        ("HEAD", "contracts/jobs/contract.toml"),
        ("HEAD:contracts", "contracts"),
        ("HEAD", file),
        (f"HEAD:./{file}", file),
    ):
        assert diff(*operands)["backward"]["witness"] == {"n": 6}


def test_a_folder_that_is_new_passes_and_one_that_is_gone_fails(diff):
    write(other=True)
    commit()
    folder = write_contract("contracts/jobs", PLAIN, v1=sized(9))
    assert diff("HEAD", "contracts")["exit"] == 0
    commit()
    folder.parent.rename("elsewhere")
    assert diff("HEAD", "contracts")["backward"]["reason"] == "the contract was removed"


@pytest.mark.parametrize(
    ("operands", "problem"),
    [
        (("", "jobs"), "OLD is empty"),
        (("nowhere", "new.json"), "no such revision"),
        (("HEAD", "nothing"), "no file or folder nothing"),
        (("HEAD:jobs", "HEAD:jobs"), "only OLD may be a git revision"),
        (("HEAD:nothing", "new.json"), "no schema or contract there"),
        (("HEAD:bad.json", "new.json"), "^HEAD:bad.json: /type"),
        (("new.json", "jobs"), "a schema with a schema"),
        (("new.json", "new.json", "--against", "nothing"), "cannot read nothing"),
        (("new.json", "new.json", "--against", "empty"), "holds no message"),
    ],
)
def test_a_mistake_is_one_sentence(diff, operands, problem):
    write(new=True, bad={"type": "text"})
    write_contract("jobs", PLAIN, v1=True)
    Path("empty").touch()
    commit()
    with pytest.raises(WirevetError, match=problem):
        diff(*operands)


def test_recorded_traffic_can_refute_the_assumption(diff):
    write(old=sized(5), new=sized(9, note={"type": "string"}))
    Path("log").write_text('{"n": 1}\n{"n": 7}\n{"note": 3}\n{"n": \n')
    result = diff("old.json", "new.json", "--against", "log")
    assert (result["backward"]["verdict"], result["exit"]) == ("compatible", 1)
    assert (result["against"]["messages"], result["against"]["changed"]) == (4, 2)
    assert [(each["line"], each["new"]) for each in result["against"]["examples"]] == [
        (2, "accepted"),
        (3, "rejected"),
    ]


def test_recorded_traffic_finds_its_contract_among_several(diff):
    for folder, limit in (("old", 9), ("new", 5)):
        write_contract(f"{folder}/jobs", PLAIN + "detect = 'n == 1'", v1=sized(limit))
        write_contract(f"{folder}/other", PLAIN, v1=False)
    Path("log").write_text('{"n": 7}\n{"n": 1}\n{"n": 8}\n')
    statuses = diff("old", "new", "--against", "log")["against"]["statuses"]
    assert statuses == [{"old": "accepted", "new": "rejected", "count": 2}]
