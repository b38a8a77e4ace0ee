import json
import random
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import jsonschema
import pytest

import wirevet
from support import codes
from wirevet.authoring.export import export
from wirevet.contracts.schema.validate import Schema

DRAFTS = {
    "4": "http://json-schema.org/draft-04/schema#",
    "6": "http://json-schema.org/draft-06/schema#",
    "7": "http://json-schema.org/draft-07/schema#",
    "2019-09": "https://json-schema.org/draft/2019-09/schema",
    "2020-12": "https://json-schema.org/draft/2020-12/schema",
}


@pytest.mark.parametrize(
    ("draft", "schema", "good", "bad"),
    [
        ("4", {"minimum": 1, "exclusiveMinimum": True}, 2, 1),
        ("6", {"items": [{"const": 1}], "additionalItems": False}, [1], [1, 2]),
        ("7", {"if": {"minimum": 5}, "then": {"const": 7}}, 4, 6),
        ("2019-09", {"dependentRequired": {"a": ["b"]}}, {"b": 1}, {"a": 1}),
        ("2020-12", {"prefixItems": [{"type": "null"}]}, [None, 1], [1]),
        ("2020-12", {"multipleOf": 0.01}, 19.99, 19.999),
    ],
)
def test_a_schema_is_read_in_the_draft_that_it_names(draft, schema, good, bad):
    contract = wirevet.Contract.from_schema({"$schema": DRAFTS[draft], **schema})
    assert [contract.check(each).status for each in (good, bad)] == ["accepted", "rejected"]


@pytest.mark.parametrize("text", ["null", "false", "0", '""', "[]", "[{}]", "{}"])
def test_boolean_schemas_take_or_refuse_any_value(text):
    assert wirevet.Contract.from_schema(True).check(text).status == "accepted"
    assert codes(wirevet.Contract.from_schema(False).check(text)) == ["schema_violation"]


@pytest.mark.parametrize(
    ("schema", "problem"),
    [
        ([], "a schema is an object or a boolean, not []"),
        ({"type": "strng"}, 'did you mean "string"?'),
        ({"required": "a"}, "/required: required must be an array"),
        ({"pattern": "(a"}, '/pattern: "(a" is not a regular expression'),
        ({"$ref": "#/nowhere"}, "cannot be followed"),
        ({"const": {1}}, "set"),
    ],
)
def test_a_bad_schema_is_refused_at_once(schema, problem):
    with pytest.raises(wirevet.ContractError) as caught:
        wirevet.Contract.from_schema(schema)
    assert problem in str(caught.value)


KEYS = ["a", "b", "", "0", "01", "x/y"]
SCALARS = [None, True, False, 0, 1, -3, 2.5, "", "a", "ab", "é😀"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]


def any_value(rng, depth=2):
    kind = rng.randrange(4) if depth else 0
    if kind < 2:
        return rng.choice(SCALARS)
    values = {key: any_value(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(4))}
    return values if kind == 2 else list(values.values())


def any_schema(rng, draft, depth=3):
    def inner():
        return any_schema(rng, draft, depth - 1)

    def several():
        return [inner() for _ in range(rng.randint(1, 3))]

    makers = {
        "type": lambda: rng.sample(TYPES, rng.randint(1, 3)),
        "enum": lambda: rng.sample(SCALARS[:1] + SCALARS[3:], 2),
        "const": lambda: any_value(rng, 1),
        "required": lambda: rng.sample(KEYS, 2),
        "pattern": lambda: "^a",
        "uniqueItems": lambda: True,
        "dependentRequired": lambda: {"a": ["b"]},
    }
    sizes = ("minimum", "maximum", "minLength", "maxItems", "minProperties", "multipleOf")
    makers |= dict.fromkeys(sizes, lambda: rng.randint(1, 2))
    if depth:
        nested = ("items", "additionalProperties", "not", "contains", "propertyNames", "if", "else")
        makers |= dict.fromkeys(nested, inner)
        makers |= dict.fromkeys(("allOf", "anyOf", "oneOf", "prefixItems"), several)
        makers["properties"] = lambda: {key: inner() for key in rng.sample(KEYS, 3)}
        makers["patternProperties"] = lambda: {"^0": inner()}
    if draft != "4" and depth < 3 and rng.random() < 0.1:
        return rng.random() < 0.5
    return {keyword: makers[keyword]() for keyword in rng.sample(list(makers), rng.randint(1, 3))}


def holder_of(message, pointer):
    for step in pointer.split("/")[1:-1]:
        key = step.replace("~1", "/").replace("~0", "~")
        message = message[int(key) if isinstance(message, list) else key]
    return message


@pytest.mark.parametrize("draft", DRAFTS)
def test_verdicts_agree_with_the_reference_validator(draft):
    rng = random.Random(draft)
    for _ in range(300):
        schema = {"$schema": DRAFTS[draft], **any_schema(rng, draft)}
        contract = wirevet.Contract.from_schema(schema)
        reference = jsonschema.validators.validator_for(schema)(schema)
        for message in (any_value(rng) for _ in range(12)):
            verdict = contract.check(json.dumps(message))
            valid = reference.is_valid(message)
            assert (verdict.status == "accepted", not verdict.findings) == (valid, valid), schema
            assert len(set(verdict.findings)) == len(verdict.findings)
            for path in filter(None, (each.path for each in verdict.findings)):
                assert isinstance(holder_of(message, path), dict | list), (schema, message)


@pytest.fixture
def web():
    """A server that would hand out a schema, and notes who asks."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"{}")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_nothing_is_fetched(web, own, error):
    address, requests = web
    for schema in (
        {"$ref": f"{address}/a.json"},
        {"$id": f"{address}/root.json", "items": {"$ref": "b.json"}},
    ):
        with pytest.raises(wirevet.ContractError, match="cannot be followed"):
            wirevet.Contract.from_schema(schema)
        assert "cannot be followed" in error('schema = "v1.schema.json"', v1=schema)

    with pytest.warns(UserWarning, match="is not known"):
        wirevet.Contract.from_schema({"$schema": f"{address}/meta.json"})

    referring, other = {"$ref": f"{address}/n"}, {"$id": f"{address}/n", "type": "number"}
    given = wirevet.Contract.from_schema(referring, references={f"{address}/n": other})
    beside = own('schema = "v1.schema.json"', v1=referring, other=other)
    assert codes(given.check("[]")) == codes(beside.check("[]")) == ["wrong_type"]
    assert "number" in json.dumps(export(beside._compiled))
    assert requests == []


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "outside.json").write_text("{}")
    (tmp_path / "root/mine").mkdir(parents=True)
    (tmp_path / "root/shared.json").write_text('{"type": "number"}')
    (tmp_path / "root/mine/link.json").symlink_to(tmp_path / "outside.json")
    (tmp_path / "root/mine/up").symlink_to(tmp_path)
    return tmp_path / "root"


def referring_to(folder, reference):
    (folder / "mine/v1.json").write_text(json.dumps({"$ref": reference}))
    return Schema.from_file(folder / "mine/v1.json", folder)


@pytest.mark.parametrize(
    "reference",
    ["../../outside.json", "%2e%2e/%2e%2e/outside.json", "link.json", "up/outside.json", "{uri}"],
)
def test_a_reference_cannot_leave_the_folder(folder, reference):
    with pytest.raises(wirevet.ContractError, match="lies outside"):
        referring_to(folder, reference.format(uri=(folder.parent / "outside.json").as_uri()))


def test_a_reference_reaches_the_rest_of_the_folder(folder):
    schema = referring_to(folder, "../shared.json")
    assert (schema.is_valid(1), schema.is_valid("1")) == (True, False)


@pytest.mark.parametrize("identity", [{"$id": "urn:test:n#"}, {"id": "urn:test:n"}])
def test_a_neighbour_is_found_by_its_id_past_a_broken_file(folder, identity):
    (folder / "a.json").write_text("urn:test:n {")
    (folder / "n.json").write_text(json.dumps({"$schema": DRAFTS["7"], "maximum": 1, **identity}))
    assert not referring_to(folder, "urn:test:n").is_valid(2)


def test_a_schema_given_in_python_reads_no_file(folder):
    with pytest.raises(wirevet.ContractError, match="never fetches"):
        wirevet.Contract.from_schema({"$ref": (folder / "shared.json").as_uri()})


def test_a_draft_can_be_named_for_a_schema_that_names_none():
    schema = {"minimum": 1, "exclusiveMinimum": True}
    contract = wirevet.Contract.from_schema(schema, draft=4)
    assert [contract.check(n).status for n in (1, 2)] == ["rejected", "accepted"]
    own = {"$schema": DRAFTS["7"], "const": 1}  # draft 4 has no const
    assert wirevet.Contract.from_schema(own, draft="4").check(2).status == "rejected"
    with pytest.raises(wirevet.ContractError, match="draft is 4, 6, 7, 2019-09 or 2020-12, not 3"):
        wirevet.Contract.from_schema(True, draft=3)


@pytest.mark.parametrize("draft", DRAFTS)
@pytest.mark.parametrize("referred", DRAFTS)
def test_every_drafts_metaschema_is_there_offline(draft, referred):
    contract = wirevet.Contract.from_schema({"$ref": DRAFTS[referred]}, draft=draft)
    assert contract.check({"minLength": 1}).status == "accepted"
    assert codes(contract.check({"minLength": -1})) == ["out_of_range"]
