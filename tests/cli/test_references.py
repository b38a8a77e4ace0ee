import json
from pathlib import Path

import pytest

from support import run, run_jsonl


@pytest.fixture(autouse=True)
def schemas():
    Path("vendor").mkdir()
    for name, limit in (("long", 9), ("short", 3)):
        Path(f"vendor/{name}.json").write_text(json.dumps({"maxLength": limit}))
        Path(f"schemas-{name}").mkdir()
        schema = {"$schema": "urn:test:own", "$ref": f"https://schemas.test/{name}.json"}
        Path(f"schemas-{name}/s.json").write_text(json.dumps(schema))


def test_check_reads_a_remote_schema_from_a_folder_named_by_flag_or_setting():
    check = ("check", "--schema", "schemas-short/s.json")
    refused = run(*check, stdin=b'"four"')
    assert (refused.returncode, "--ref" in refused.err) == (2, True)
    mapped = run(*check, "--ref", "https://schemas.test/=vendor", stdin=b'"four"')
    assert (mapped.returncode, "at most 3 characters" in mapped.out) == (1, True)
    assert '$schema "urn:test:own" is not known' in mapped.err
    Path("wirevet.toml").write_text('[ref]\n"https://schemas.test/" = "vendor"')
    assert run_jsonl(*check, stdin=b'"one"')[0]["status"] == "accepted"


def test_diff_follows_a_mapped_reference():
    sides = ("schemas-long/s.json", "schemas-short/s.json")
    done = run("contract", "diff", *sides, "--ref", "https://schemas.test/=vendor")
    assert (done.returncode, "breaking" in done.out) == (1, True)
