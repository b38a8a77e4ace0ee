import json
from pathlib import Path

from support import lines, run, run_json, run_jsonl, solve, write_contract

SCHEMA = {
    "properties": {
        "id": {"type": "integer"},
        "credit": {"default": 0},
        "flag": {"default": False},
        "note": {},
        "retry_count": {},
        "parts": {"items": {"properties": {"kind": {}, "size": {}}}},
        "by_name": {"additionalProperties": {"properties": {"n": {}}}},
        "free": {"type": "object"},
    }
}


def message(number):
    parts = [{"kind": "a"}, {"kind": "b", "colour": 1}]
    fields = {"credit": [0.0, None][number % 2], "flag": 0, "note": None, "retryCount": 1}
    return {
        "id": number,
        **fields,
        "parts": parts,
        "by_name": {f"k{number}": {"n": 1}},
        "free": {"x": 1},
    }


def test_each_kind_of_gap_over_all_files():
    Path("s.json").write_text(json.dumps(SCHEMA))
    for number in (1, 2):
        Path(f"{number}.jsonl").write_bytes(lines(message(number)))
    arguments = ["check", "--schema", "s.json", "--coverage", "1.jsonl", "2.jsonl"]
    assert run_json(*arguments)["coverage"] == [
        {
            "contract": "schema",
            "messages": 2,
            "complete": True,
            "never_arrived": ["/retry_count", "/parts/*/size"],
            "always_null": ["/note"],
            "always_default": ["/credit"],
            "undeclared": ["/retryCount", "/parts/*/colour"],
        }
    ]
    done = run(*arguments)
    assert done.returncode == 0 and 'arrived 2 of 2 times; did you mean "retry_count"?' in done.out
    assert run(*arguments, "--fail-on", "warning").returncode == 1


def test_the_default_of_a_value_counts_and_other_traffic_does_not():
    toml = "select = 'n != null'\nschema = 'v1.schema.json'\n[values]\nn = { default = 5 }"
    write_contract("c", toml, v1={"properties": {"n": {}}})
    records = run_jsonl(
        "check",
        "--contracts",
        "c",
        "--contract",
        "c",
        "--coverage",
        stdin=lines({"n": 5}, {"x": 1}),
    )
    assert (records[-1]["always_default"], records[-1]["undeclared"]) == (["/n"], [])


def test_ever_new_keys_do_not_grow_without_bound():
    (coverage,) = run_json(
        "check", "--coverage", stdin=lines(*(solve(**{f"k{n}": 1}) for n in range(1100)))
    )["coverage"]
    assert (len(coverage["undeclared"]), coverage["complete"]) == (1000, False)


def test_strict_reports_duplicate_keys_without_rejecting():
    data = lines(
        b'{"hindsight_credit": -1, "hindsight_credit": 0.1}',
        b'{"hindsight_credit": 0, "a": [{"x": 1, "\\u0078": "\\u003a"}], "nan": NaN}',
        b'{"hindsight_credit": 0, "a": {"x": "1:2"}, "b": {"x": 1}}',
    )
    assert run_json("check", stdin=data)["findings"] == []
    result = run_json("check", "--strict", stdin=data)
    assert [(f["line"], f["code"], f["path"]) for f in result["findings"]] == [
        (1, "duplicate_key", "/hindsight_credit"),
        (2, "duplicate_key", "/a/0/x"),
    ]
    assert result["summary"]["accepted"] == 3


def test_the_fields_of_a_kind_that_never_came_are_only_noted():
    kinds = [
        {"required": [tag], "properties": {tag: {}, f"{tag}_note": {}}} for tag in ("cat", "dog")
    ]
    Path("s.json").write_text(json.dumps({"oneOf": kinds}))

    def severities(message):
        result = run_json("check", "--schema", "s.json", "--coverage", stdin=lines(message))
        found = (each for each in result["findings"] if each["code"] == "field_never_arrived")
        return {each["path"]: each["severity"] for each in found}

    assert severities({"cat": 1}) == {"/cat_note": "warning", "/dog": "info", "/dog_note": "info"}
    assert set(severities({}).values()) == {"warning"}
