import json

import pytest

import wirevet

NUMBER, TEXT = {"type": "number"}, {"type": "string"}
DRAFT_4 = "http://json-schema.org/draft-04/schema#"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def faults(schema, message, **options):
    verdict = wirevet.Contract.from_schema(schema, **options).check(json.dumps(message))
    assert verdict.status == ("rejected" if verdict.findings else "accepted")
    return [(each.code, each.path, each.message) for each in verdict.findings]


@pytest.mark.parametrize(
    ("schema", "value", "code", "wording"),
    [
        (NUMBER, "120", "wrong_type", 'must be a number; found the string "120"'),
        (NUMBER, True, "wrong_type", "must be a number; found true"),
        (
            {"type": ["null", "integer"]},
            [],
            "wrong_type",
            "must be an integer or null; found an array",
        ),
        ({"enum": ["a", 1, None]}, "z", "invalid_enum", 'must be "a", 1 or null; found "z"'),
        ({"const": 1}, True, "invalid_enum", "must be 1; found true"),
        ({"enum": []}, 1, "invalid_enum", "is not allowed; found 1"),
        ({"minimum": 0}, -0.5, "out_of_range", "must be at least 0; found -0.5"),
        ({"maximum": 1}, 2, "out_of_range", "must be at most 1; found 2"),
        ({"exclusiveMinimum": 0}, 0, "out_of_range", "must be above 0; found 0"),
        ({"exclusiveMaximum": 0}, 0, "out_of_range", "must be below 0; found 0"),
        ({"minLength": 1}, "", "schema_violation", "must have at least 1 character; found 0"),
        ({"maxItems": 2}, [1, 2, 3], "schema_violation", "must have at most 2 items; found 3"),
        ({"minProperties": 2}, {}, "schema_violation", "must have at least 2 fields; found 0"),
        ({"pattern": "^a"}, "b", "schema_violation", 'must match "^a"; found "b"'),
        (
            {"pattern": "^a", "description": "An a-word."},
            "b",
            "schema_violation",
            'must match "^a"; found "b". An a-word.',
        ),
        ({"multipleOf": 2}, 3, "schema_violation", "must be a multiple of 2; found 3"),
        (
            {"uniqueItems": True},
            [1, 1],
            "schema_violation",
            "must not repeat an item; found [1, 1]",
        ),
        ({"not": NUMBER}, 1, "schema_violation", 'must not match {"type": "number"}; found 1'),
        (False, 1, "schema_violation", "is not allowed; found 1"),
        (
            {"oneOf": [{}, TEXT, NUMBER | {"title": "Size"}]},
            1,
            "schema_violation",
            'must match exactly one allowed form, but matches 2: oneOf[0] and oneOf[2] ("Size")',
        ),
        (
            {"anyOf": [TEXT, False, NUMBER]},
            [],
            "wrong_type",
            "must be a number or a string; found an array",
        ),
        (
            {"anyOf": [{"const": "auto"}, NUMBER]},
            "x",
            "invalid_enum",
            'must be "auto" or a number; found "x"',
        ),
    ],
)
def test_each_keyword_has_its_code_and_wording(schema, value, code, wording):
    assert faults({"properties": {"f": schema}}, {"f": value}) == [(code, "/f", f"f {wording}")]


def test_every_fault_is_reported_once():
    field = {"type": "string", "enum": ["a"], "not": NUMBER}
    twice = {"required": ["gone"], "properties": {"f": field, "n": {"minimum": 0}}}
    found = faults({"allOf": [twice, twice]}, {"f": 1, "n": -1})
    assert sorted(each[:2] for each in found) == [
        ("missing_field", "/gone"),
        ("out_of_range", "/n"),
        ("wrong_type", "/f"),
    ]


def test_near_misses_are_pointed_out():
    schema = {"required": ["hMin", "fMin", "nodeCount"], "properties": {"mode": {"enum": ["fast"]}}}
    found = faults(schema, {"node_count": 1, "h_min": 0, "mode": "FAST"})
    assert {message for _, _, message in found} == {
        'nodeCount is missing; found "node_count": did you mean "nodeCount"?',
        'hMin is missing; found "h_min": did you mean "hMin"?',
        "fMin is missing",
        'mode must be "fast"; found "FAST"; did you mean "fast"?',
    }


@pytest.mark.parametrize("keyword", ["additionalProperties", "unevaluatedProperties"])
def test_unknown_fields(keyword):
    assert faults({"properties": {"colour": {}}, keyword: False}, {"color": 1, "z": 1}) == [
        ("unknown_field", "/color", '"color" is not a known field; did you mean "colour"?'),
        ("unknown_field", "/z", '"z" is not a known field'),
    ]


def test_a_retired_value_names_its_successors():
    reason = {"enum": ["a", "b"], "x-retired": {"old": "a", "older": ["a", "b"]}}
    schema = {"items": {"$ref": "#/$defs/reason"}, "$defs": {"reason": reason}}
    assert faults(schema, ["old", "older"]) == [
        ("invalid_enum", "/0", '"old" was retired; use "a"'),
        ("invalid_enum", "/1", '"older" was retired; use "a" or "b"'),
    ]


@pytest.mark.parametrize(
    ("key", "step"),
    [("a/b", "a~1b"), ("~1", "~01"), ("7", "7"), ("007", "007"), ("+7", "+7"), ("", "")],
)
def test_a_path_is_the_json_pointer_of_the_very_key(key, step):
    schema = {"additionalProperties": {"additionalProperties": {"minItems": 2}}}
    [(_, path, message)] = faults(schema, {"7": 5, key: {"7": 5, key: [1]}})
    assert path == f"/{step}/{step}"
    assert message.endswith("must have at least 2 items; found 1")


def shape(kind, **fields):
    properties = {"kind": {"const": kind}, **fields}
    return {"type": "object", "required": list(properties), "properties": properties}


SHAPES = {
    "circle": shape("circle", radius=NUMBER, unit={"enum": ["mm", "cm"]}),
    "box": shape("box", side=NUMBER, unit={"enum": ["px"]}),
    "dot": shape("dot"),
}
CIRCLE, BOX, DOT = ({"$ref": f"#/$defs/{name}"} for name in SHAPES)
UNIONS = {
    "inline": {"oneOf": list(SHAPES.values())},
    "by reference": {"anyOf": [CIRCLE, BOX, DOT]},
    "nullable": {"anyOf": [{"type": "null"}, {"oneOf": [CIRCLE, BOX, DOT]}]},
    "nested first": {"anyOf": [{"oneOf": [CIRCLE, BOX]}, DOT]},
    "nested last": {"oneOf": [CIRCLE, {"oneOf": [BOX, DOT]}]},
}


@pytest.mark.parametrize("union", UNIONS)
@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            {"kind": "circle", "unit": "px"},
            [
                ("invalid_enum", "/0/unit", 'unit must be "mm" or "cm"; found "px"'),
                ("missing_field", "/0/radius", "radius is missing"),
            ],
        ),
        ({"kind": "box", "unit": "px"}, [("missing_field", "/0/side", "side is missing")]),
        (
            {"kind": "star"},
            [("invalid_enum", "/0/kind", 'kind must be "circle", "box" or "dot"; found "star"')],
        ),
        (
            {"side": 1},
            [("missing_field", "/0/kind", 'kind is missing; it must be "circle", "box" or "dot"')],
        ),
    ],
)
def test_only_the_branch_that_the_tag_selects_is_reported(union, message, expected):
    assert sorted(faults({"items": UNIONS[union], "$defs": SHAPES}, [message])) == expected


def test_without_a_tag_the_closest_branch_is_named():
    schema = {"anyOf": [{"required": ["a", "b"]}, {"required": ["c"]}]}
    message = "c is missing (in the closest of 2 allowed forms)"
    assert faults(schema, {}) == [("missing_field", "/c", message)]


@pytest.mark.parametrize("other", [{"type": "null"}, {"minItems": 2, "type": "array"}])
def test_alternatives_may_nest_as_deep_as_a_message(other):
    branch = {"type": "array", "items": {"$ref": "#"}}
    schema = {"anyOf": [TEXT, {"oneOf": [other, {"anyOf": [{"type": "boolean"}, branch]}]}]}
    [(_, _, message)] = faults(schema, json.loads("[" * 100 + "1" + "]" * 100))
    assert len(message) < 400


@pytest.mark.parametrize(
    "message",
    [
        {"note": "sk-" + "Q7" * 20},
        {"note": "first line\nsk-" + "Q7" * 20},
        {"note": "ghp_" + "Q7" * 18},
        {"note": "Authorization: Bearer " + "Q7" * 20},
        {"note": "x" * 45 + " AIza" + "Q7" * 20},
        {"note": {"password": "Q7"}},
        {"apiKey": "Q7Q7"},
        {"sk-" + "Q7" * 20: 1},
    ],
)
@pytest.mark.parametrize("field", [False, {"enum": [0]}])
def test_secrets_are_masked(message, field):
    found = repr(faults({"additionalProperties": {"allOf": [field]}}, message))
    assert "Q7" not in found
    assert "[mask" in found


def test_a_value_is_cut_short_and_made_printable():
    [(_, _, message)] = faults(NUMBER, "\x1b[31m\u202e" + "x" * 1_000_000)
    assert message.isprintable()
    assert message.endswith("x…")
    assert len(message) < 130


def test_the_list_of_faults_is_capped_and_says_so():
    found = faults({"items": TEXT}, [0] * 1000)
    assert (len(found), found[-1][2]) == (201, "there are more faults than the 200 listed")


def test_a_huge_message_gets_its_first_fault():
    [(_, path, message)] = faults({"items": TEXT}, [0] * 50_000)
    assert path == "/0"
    assert message.endswith("too large to look for further faults")


def test_keywords_of_another_draft_may_hold_anything():
    schema = {"$schema": DRAFT_4, "prefixItems": 5, "dependentSchemas": 3, "items": {"enum": [1]}}
    assert faults(schema, [2]) == [("invalid_enum", "/0", "item 0 must be 1; found 2")]


@pytest.mark.parametrize("draft", [{}, {"$schema": DRAFT_7}])
def test_formats_are_asserted_on_request(draft):
    schema = {"format": "date"} | draft
    assert faults(schema, "soon") == []
    message = 'the message must be in the format "date"; found "soon"'
    assert faults(schema, "soon", formats=True) == [("schema_violation", "", message)]


def keyed(key):
    inner = {"required": ["name"], "properties": {"name": TEXT}}
    return {"required": [key], "properties": {key: inner}, "additionalProperties": False}


def places(schema, message):
    return [each[:2] for each in faults(schema, message)]


def test_a_key_selects_a_branch():
    schema = {"anyOf": [keyed("disk"), keyed("volume"), keyed("socket")]}
    assert places(schema, {"volume": {"name": 1}}) == [("wrong_type", "/volume/name")]
    assert places(schema, {"socket": {}}) == [("missing_field", "/socket/name")]
    assert ("missing_field", "/volume") in places(schema, {"volumes": {"name": "a"}})


def test_a_nested_tag_selects_a_branch():
    def form(name, field):
        return {"properties": {"info": {"properties": {"name": {"const": name}}}, "n": field}}

    schema = {"oneOf": [form("a", NUMBER), form("b", TEXT), form("c", TEXT)]}
    assert places(schema, {"info": {"name": "a"}, "n": "x"}) == [("wrong_type", "/n")]
    assert places(schema, {"info": {"name": "z"}, "n": 1}) == [("invalid_enum", "/info/name")]


def test_a_mistyped_tag_is_not_blamed_on_a_branch_without_one():
    schema = {"oneOf": [*SHAPES.values(), {"required": ["link"]}]}
    assert places(schema, {"kind": "circel", "radius": 1}) == [("invalid_enum", "/kind")]


@pytest.mark.parametrize("keyword", ["allOf", "anyOf"])
def test_a_declared_field_is_not_called_unevaluated(keyword):
    parts = [{"properties": {"a": TEXT, "b": NUMBER}}, {"properties": {"c": TEXT}}]
    schema = {keyword: parts, "unevaluatedProperties": False}
    assert sorted(places(schema, {"a": "", "b": "", "z": 1})) == [
        ("unknown_field", "/z"),
        ("wrong_type", "/b"),
    ]


def test_a_field_of_another_branch_is_not_allowed_here():
    schema = {"oneOf": list(SHAPES.values()), "unevaluatedProperties": False}
    assert faults(schema, {"kind": "dot", "side": 1}) == [
        ("unknown_field", "/side", '"side" is not allowed here')
    ]


@pytest.mark.parametrize("draft", ["2019-09", "2020-12"])
def test_a_dynamic_reference_is_explained_in_its_scope(draft):
    schema = {"$ref": f"https://json-schema.org/draft/{draft}/schema"}
    message = {"properties": {"a": {"not": {"minLength": -1}}}}
    assert places(schema, message) == [("out_of_range", "/properties/a/not/minLength")]


def test_a_schema_may_borrow_a_metaschemas_id():
    schema = {"$id": DRAFT_4, "items": {"$ref": "#/$defs/n"}, "$defs": {"n": NUMBER}}
    assert places(schema, [""]) == [("wrong_type", "/0")]
