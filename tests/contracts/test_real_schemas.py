"""Schemas as people and generators write them."""

import json

import pytest

import wirevet
from support import codes

DRAFT_4 = "http://json-schema.org/draft-04/schema#"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
SLOW, HARD = r"^(a+)+\1$", "a" * 40 + "!"


def findings(schema, message, **options):
    return wirevet.Contract.from_schema(schema, **options).check(json.dumps(message)).findings


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^(?!0+$)\d+$", "01", "00"),
        (r"^(?=.)\d$", "3", "٣"),
        (r"(?<!x)y", "ay", "xy"),
        (r"^(.)\1$", "aa", "ab"),
        (r"^(?<q>.)\k<q>$", "aa", "ab"),
        (r"^\<\w\>$", "<a>", "a"),
        (r"^\_\e\ \&$", "_e &", "_"),
        (r"^[^]$", "\n", "ab"),
        (r"^a[]?$", "a", "a]"),
        (r"^[\w-.]+$", "a-b.c", "a,b"),
        (r"^[+-\d]$", "-", ","),
        (r"^[a-c-e]$", "-", "d"),
        (r"^[[&&~~]$", "[", "a"),
        (r"^{a}]{,2}$", "{a}]{,2}", "a"),
        (r"^[\0-\x1f\177]$", "\x7f", "1"),
        (r"^\ud83d\ude00$", "😀", "a"),
        (r"^[\uD800-\uDBFF][\uDC00-\uDFFF]$", "😀", "a"),
        (r"^[\u00a0-\ud8ff]$", "é", "a"),
        (r"^\p{L}{1,300}$", "é", "1"),
        (r"\Aa\Z", "a", "Aa"),
    ],
)
def test_patterns_mean_what_their_authors_meant(pattern, good, bad):
    assert findings({"pattern": pattern}, good) == []
    [finding] = findings({"pattern": pattern}, bad)
    assert f"must match {json.dumps(pattern)}" in finding.message
    keyed = {"patternProperties": {pattern: {"type": "null"}}, "additionalProperties": False}
    assert [(each.code, each.path) for each in findings(keyed, {good: None, bad: None})] == [
        ("unknown_field", f"/{bad}")
    ]


@pytest.mark.parametrize(
    ("schema", "message", "path"),
    [
        ({"items": {"pattern": SLOW}}, ["aa", HARD], "/1"),
        ({"items": {"not": {"pattern": SLOW}}}, ["b", HARD], "/1"),
        ({"not": {"contains": {"pattern": SLOW}}}, ["b", HARD], "/1"),
        ({"items": {"if": {"pattern": SLOW}, "then": False}}, [HARD], "/0"),
        ({"items": {"oneOf": [{"pattern": SLOW}, True]}}, [HARD], "/0"),
        ({"patternProperties": {SLOW: False}}, {HARD: 1}, f"/{HARD}"),
        ({"patternProperties": {SLOW: {"type": "null"}}}, {HARD: 1}, f"/{HARD}"),
        ({"patternProperties": {SLOW: True}, "additionalProperties": False}, {HARD: 1}, f"/{HARD}"),
        ({"propertyNames": {"not": {"pattern": SLOW}}}, {HARD: 1}, f"/{HARD}"),
        ({"items": {"pattern": SLOW}, "maxItems": 0}, [HARD], "/0"),
    ],
)
def test_reaching_the_backtracking_limit_is_a_finding(schema, message, path):
    [finding] = (each for each in findings(schema, message) if each.path == path)
    assert finding.code == "schema_violation"
    assert "within the limit of 100,000 backtracking steps" in finding.message


@pytest.mark.parametrize("name", ["Box<number>", "Map[str, int]", "Größe", "50%", "a|b^{c}", 'x"#'])
def test_a_definition_may_have_any_name(name):
    schema = {"items": {"$ref": f"#/$defs/{name}"}, "$defs": {name: {"type": "number"}}}
    assert [(each.code, each.path) for each in findings(schema, [1, "x"])] == [("wrong_type", "/1")]


def test_a_reference_may_lead_through_a_pattern():
    schema = {
        "patternProperties": {r"^[\w-.]$": {"type": "number"}},
        "items": {"$ref": r"#/patternProperties/^[\w-.]$"},
    }
    assert [each.code for each in findings(schema, ["x"])] == ["wrong_type"]


def test_data_that_looks_like_a_schema_is_left_alone():
    data = {"pattern": r"\<", "$ref": "a b", "contentMediaType": "x"}
    schema = {"properties": {"pattern": {"const": data}, "const": {"pattern": r"^\<$"}}}
    assert findings(schema, {"pattern": data, "const": "<"}) == []


@pytest.mark.parametrize(
    ("schema", "good", "bad", "note"),
    [
        ({"$schema": "urn:test:own", "maxLength": 1}, "a", "ab", '"urn:test:own" is not known'),
        ({"$schema": "urn:test:own", "items": [{"const": 1}]}, [1, 2], [2], "read as draft 7"),
        ({"items": [{"const": 1}]}, [1, 2], [2], "there is no \\$schema"),
    ],
)
def test_a_guessed_draft_is_noted(schema, good, bad, note):
    with pytest.warns(UserWarning, match=note):
        contract = wirevet.Contract.from_schema(schema)
    assert [contract.check(json.dumps(each)).status for each in (good, bad)] == [
        "accepted",
        "rejected",
    ]


def test_another_spelling_of_a_draft_is_that_draft():
    assert (
        findings({"$schema": "https://json-schema.org/draft-04/hyper-schema", "const": 1}, 2) == []
    )


@pytest.mark.parametrize("draft", [DRAFT_4, DRAFT_7])
def test_an_exclusive_bound_may_be_a_flag(draft):
    schema = {"$schema": draft, "minimum": 1, "exclusiveMinimum": True}
    assert findings(schema, 1.5) == []
    assert findings(schema, 1)[0].message == "the message must be above 1; found 1"


@pytest.mark.parametrize(
    "content", [{"contentMediaType": "application/json"}, {"contentEncoding": "base64"}]
)
def test_content_is_asserted_only_with_formats(content):
    schema = {"$schema": DRAFT_7, **content}
    assert findings(schema, "{ no") == []
    assert [each.code for each in findings(schema, "{ no", formats=True)] == ["schema_violation"]


REMOTE = {"items": {"$ref": "https://schemas.test/units/metre"}}


@pytest.fixture
def vendor(tmp_path):
    (tmp_path / "vendor/units").mkdir(parents=True)
    (tmp_path / "vendor/units/metre.json").write_text('{"$ref": "../number.json"}')
    (tmp_path / "vendor/number.json").write_text('{"type": "number"}')
    return tmp_path / "vendor"


def test_python_maps_a_remote_schema_to_a_file_or_a_folder(vendor):
    for references in (
        {"https://schemas.test/": vendor},
        {"https://schemas.test": vendor},
        {"https://schemas.test/units/metre": vendor / "number.json"},
    ):
        assert [each.path for each in findings(REMOTE, [1, "x"], references=references)] == ["/1"]
    with pytest.raises(wirevet.ContractError, match="map its address to a local file"):
        findings(REMOTE, [], references={"https://schemas.te": vendor})


def test_a_mapped_folder_cannot_be_left(vendor):
    schema = {"$ref": "https://schemas.test/..%2Fnumber.json"}
    with pytest.raises(wirevet.ContractError, match="lies outside"):
        findings(schema, 1, references={"https://schemas.test/": vendor / "units"})


def test_a_schema_is_explained_as_it_was_loaded(vendor):
    contract = wirevet.Contract.from_schema(REMOTE, references={"https://schemas.test/": vendor})
    (vendor / "number.json").unlink()
    assert codes(contract.check('["x"]')) == ["wrong_type"]


def test_a_contract_maps_remote_schemas(own, error):
    table = 'schema = "v1.schema.json"\n[references]\n"https://schemas.test/units/metre" = "{}"'
    contract = own(table.format("m.schema.json"), v1=REMOTE, m={"type": "number"})
    assert codes(contract.check('["x"]')) == ["wrong_type"]
    assert "there is no file" in error(table.format("gone.json"), v1=REMOTE)


def test_a_relative_reference_under_a_remote_id_finds_the_file_next_door(own):
    schema = {"$id": "https://schemas.test/a/v1.json", "items": {"$ref": "m.schema.json"}}
    contract = own('schema = "v1.schema.json"', v1=schema, m={"type": "number"})
    assert codes(contract.check('["x"]')) == ["wrong_type"]
