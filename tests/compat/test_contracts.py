import json
import shutil
from pathlib import Path

import pytest

from support import ROOT, write_contract

PLAIN = "schema = 'v1.schema.json'\n"
VERSIONED = "[versioned]\nfield = 'v'\ndefault = 1\nschemas = { 1 = 'v1.schema.json' }\n"
TWO_VERSIONS = VERSIONED.replace(" }", ", 2 = 'v2.schema.json' }")


def job(**properties):
    fields = {"kind": {"type": "string"}, "n": {"type": "integer"}} | properties
    return {"type": "object", "required": ["n"], "properties": fields}


def rule(when, rejects=True):
    return (
        f"[[rule]]\ncode = 'big'\nseverity = 'error'\nmessage = 'big'\nwhen = \"{when}\"\n"
        f"rejects = {json.dumps(rejects)}\n"
    )


def verdicts(result):
    return result["backward"]["verdict"], result["forward"]["verdict"]


@pytest.fixture
def between(diff):
    def compare(old, new, *options, old_schemas=None, **schemas):
        write_contract("old/jobs", old, **(old_schemas or {"v1": job()}))
        write_contract("new/jobs", new, **(schemas or {"v1": job()}))
        return diff("old", "new", *options)

    return compare


def test_a_breaking_edit_names_the_version_to_add(between):
    result = between(VERSIONED, VERSIONED, v1=job(n={"type": "integer", "maximum": 5}))
    assert (result["exit"], result["backward"]["witness"]) == (1, {"n": 6})
    assert result["contracts"]["jobs"]["add_version"] == 2
    assert [each["message"] for each in result["changes"]] == [
        "schema v1 /properties/n/maximum: added 5"
    ]


def test_a_new_version_breaks_only_old_consumers(between):
    result = between(VERSIONED, TWO_VERSIONS, v1=job(), v2=job(n={"type": "string"}))
    assert (result["exit"], verdicts(result)) == (0, ("compatible", "breaking"))
    assert result["forward"]["witness"]["v"] == 2


def test_a_dropped_version_or_default_is_breaking_but_is_no_edit(between):
    result = between(TWO_VERSIONS, VERSIONED, old_schemas={"v1": job(), "v2": job()})
    assert (result["backward"]["version"], result["contracts"]["jobs"]["add_version"]) == (2, None)
    result = between(VERSIONED, VERSIONED.replace("default = 1\n", ""))
    assert verdicts(result) == ("breaking", "compatible")


def test_the_envelope_and_an_optional_section_count(between):
    section = "schema = 'all.schema.json'\n" + VERSIONED + "path = 'a.b'\n"
    both = {"v1": job(), "all": {"properties": {"id": {"type": "string"}}}}
    result = between(section + "optional = true", section, old_schemas=both, **both)
    assert (result["backward"]["witness"], result["forward"]["verdict"]) == ({}, "compatible")
    result = between(section, section, old_schemas=both, v1=job(), all={"required": ["id"]})
    assert result["backward"]["witness"] == {"a": {"b": {"n": 0}}}


def test_discriminators_are_compared_case_by_case(between):
    cases = (
        PLAIN + "[[discriminator]]\nfield = 'kind'\nschemas = {a = '#/$defs/a', b = '#/$defs/b'}"
    )

    def schema(b):
        return job() | {"$defs": {"a": {"properties": {"x": {"type": "string"}}}, "b": b}}

    old = {"v1": schema({})}
    optional = schema({"properties": {"x": {"type": "integer"}}})
    assert between(cases, cases, old_schemas=old, v1=optional)["exit"] == 0
    result = between(cases, cases, old_schemas=old, v1=schema({"required": ["x"]}))
    assert result["backward"]["witness"] == {"kind": "b", "n": 0}


@pytest.mark.parametrize("base", ["", "https://example.com/s/"])
def test_an_edit_to_a_referenced_file_is_seen(between, base):
    def files(kind):
        schemas = {
            "v1": job(n={"$ref": "n.schema.json"}),
            "n": {"$ref": "m.schema.json"},
            "m": {"type": kind},
        }
        if base:
            return {name: s | {"$id": f"{base}{name}.schema.json"} for name, s in schemas.items()}
        return schemas

    result = between(PLAIN, PLAIN, old_schemas=files("number"), **files("integer"))
    assert verdicts(result) == ("breaking", "compatible")
    assert [each["name"] for each in result["changes"]] == [f"{base}m.schema.json"]


def test_an_edit_to_what_a_contract_extends_is_seen(diff):
    for folder, kind in (("old", "number"), ("new", "integer")):
        write_contract(f"{folder}/base", "abstract = true\n" + PLAIN, v1=job(n={"type": kind}))
        write_contract(f"{folder}/jobs", "extends = 'base'")
    result = diff("old", "new")
    assert (list(result["contracts"]), result["backward"]["witness"]) == (["jobs"], {"n": 0.5})


def limited(limit, when="too_big", rejects=True):
    tables = f"[thresholds]\nlimit = {limit}\n[define]\ntoo_big = 'n > limit'\n"
    return PLAIN + tables + rule(when, rejects)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (PLAIN, PLAIN + rule("n < 0"), ("breaking", "compatible")),
        (PLAIN + rule("n<0"), PLAIN + rule("(n < 0)"), ("compatible", "compatible")),
        (limited(9), limited(5), ("breaking", "unknown")),
        (limited(9, rejects=False), limited(5, rejects=False), ("compatible", "compatible")),
        (limited(9, rejects=False), limited(9), ("breaking", "compatible")),
        (PLAIN, PLAIN + rule("n < prev.n"), ("unknown", "compatible")),
        (
            PLAIN + rule("n < prev.n") + "[segments]\nkey = 'kind'",
            PLAIN + rule("n < prev.n"),
            ("unknown", "unknown"),
        ),
        (PLAIN, PLAIN + "select = \"kind != 'ping'\"", ("breaking", "unknown")),
        (PLAIN + "non_finite = 'covered'", PLAIN, ("unknown", "compatible")),
    ],
)
def test_what_rejects_outside_the_schema_never_passes_in_silence(between, old, new, expected):
    assert verdicts(between(old, new)) == expected


def test_a_witness_is_selected_and_keeps_the_old_rules(between):
    toml = PLAIN + "select = \"kind == 'job'\"\n" + rule("n < 100")
    result = between(toml, toml, v1=job() | {"required": ["id"]})
    assert result["backward"]["witness"] == {"kind": "job", "n": 100}


def test_rules_thresholds_and_indicators_are_listed(between):
    indicator = "[[indicator]]\nname = 'size'\nrepresentation = 'float'\nvalue = 'mean(n)'\n"
    new = limited(5, "n > 7", False) + indicator + "green = 'value < 3'"
    changes = between(limited(9, rejects=False), new)["changes"]
    assert sorted(each["message"] for each in changes) == [
        "indicator size: added",
        'rule big /when: "too_big" → "n > 7"',
        "threshold limit: 9 → 5",
    ]


def test_a_new_contract_passes_and_a_removed_one_breaks(diff):
    for folder in ("old/jobs", "new/jobs", "new/tasks"):
        write_contract(folder, PLAIN, v1=job())
    assert diff("old", "new", "--require", "full")["exit"] == 0
    result = diff("new", "old")
    assert (result["exit"], result["backward"]["contract"]) == (1, "tasks")
    assert result["backward"]["witness"] == {"n": 0}


@pytest.mark.parametrize("name", ["solver.complete", "llm.claude-code"])
def test_an_edit_to_a_built_in_contract(diff, name):
    original = ROOT / "schemas" / name
    path = Path(shutil.copytree(original, name), "v1.schema.json")
    schema = json.loads(path.read_text())
    schema["properties"]["added"] = {"type": "string"}
    path.write_text(json.dumps(schema))
    assert diff(original, name)["exit"] == 0
    schema["required"].append("added")
    path.write_text(json.dumps(schema))
    assert verdicts(diff(original, name)) == ("breaking", "compatible")


def kinds(tags, more="unknown = { code = 'odd', severity = 'warning' }"):
    cases = ", ".join(f"{tag} = '#/$defs/sized'" for tag in tags)
    return f"{PLAIN}[[discriminator]]\nfield = 'kind'\nschemas = {{ {cases} }}\n{more}\n"


@pytest.mark.parametrize(
    ("more", "options", "verdict"),
    [
        ((), (), "compatible"),
        ((), ("--strict",), "breaking"),
        (("",), (), "breaking"),
        (
            ("unknown = { code = 'odd', severity = 'info' }\nfallback = '#/$defs/any'",),
            (),
            "breaking",
        ),
    ],
)
def test_a_new_kind_passes_if_the_old_contract_called_it_unknown(between, more, options, verdict):
    v1 = job() | {"$defs": {"sized": {"required": ["size"]}, "any": {}}}
    result = between(kinds("a", *more), kinds("ab", *more), *options, old_schemas={"v1": v1}, v1=v1)
    answer = result["backward"]
    assert (answer["verdict"], answer["assumed"]) == (verdict, verdict == "compatible")


def test_tags_are_assumed_to_be_listed_only_where_the_discriminator_applies(between):
    toml = kinds("a") + "within = { group = 'x' }"
    old = job(group={"type": "string"}) | {"$defs": {"sized": {}}}
    new = old | {"properties": old["properties"] | {"kind": {"const": "a"}}}
    answer = between(toml, toml, old_schemas={"v1": old}, v1=new)["backward"]
    assert (answer["verdict"], answer["witness"].get("group") == "x") == ("breaking", False)


def test_the_advice_says_when_a_new_version_alone_would_not_help(between):
    result = between(VERSIONED, VERSIONED + rule("n < 0"))
    assert "applies to every version" in result["contracts"]["jobs"]["advice"]
    result = between(VERSIONED, VERSIONED, v1=job(n={"type": "string"}))
    assert "every version" not in result["contracts"]["jobs"]["advice"]


def test_recorded_traffic_names_the_findings_that_would_change(between):
    Path("log").write_text('{"n": -1}\n{"n": 1}\n{"other": 1}\n')
    against = between(PLAIN, PLAIN + rule("n < 0", False), "--against", "log")["against"]
    assert against["codes"] == [{"change": "gain", "severity": "error", "code": "big", "count": 1}]
    assert (against["changed"], against["never_accepted"]) == (0, 1)
