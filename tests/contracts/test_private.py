"""Private fields: checked by the schemas, and never quoted or stored."""

import json
import pickle

import pytest

from otlp_support import all_that_is_kept, export, log, logs
from support import WITH_HTTP, codes, lines, run, run_json, write_contract
from wirevet._settings import Settings
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.privacy import PrivateFields
from wirevet.engine.duplicate_keys import duplicate_keys
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.ending import Ending
from wirevet.model.errors import ContractError
from wirevet.testing import Vet
from wirevet.testing._project import PytestProject

SECRET = "confidential"
SCHEMA = {
    "type": "object",
    "required": ["id"],
    "properties": {
        "id": {"type": "integer"},
        "kind": {"type": "string"},
        "prompt": {"type": "string", "pattern": "^[a-z]+$", "maxLength": 30},
        "mood": {"enum": ["calm"], "x-retired": {SECRET + "x": "calm"}},
        "salary": {"type": "number", "maximum": 10},
        "notes": {"type": "object", "additionalProperties": {"type": "integer"}},
        "turns": {"type": "array", "uniqueItems": True},
        "options": {"enum": [{}]},
    },
}
CONTRACT = """
detect = "kind == 'ask'"
select = "kind != 'ping'"
schema = "v1.schema.json"
private = ["prompt", "mood", "salary", "notes"]
rejection.also = { code = "unusable", severity = "error", message = "because {cause}" }
values = { whole = { from = "root" }, size = { from = "len(prompt)" } }

[[rule]]
code = "long_prompt"
severity = "warning"
when = "is_text(prompt) and len(prompt) > 10"
message = "{len(prompt)} characters in {root}, after {remembered(prev)}"

[[indicator]]
name = "newest"
representation = "float"
value = "mean(size)"
green = "true"
reason = "{last(root)} {last(root, of='ignored')}"
"""


def write(tmp_path, toml=CONTRACT, schema=SCHEMA):
    folder = write_contract(tmp_path / "asks", toml, v1=schema)
    path = folder / "contract.toml"
    path.write_text(path.read_text().replace("format_version = 1", "format_version = 2"))
    return folder


def check(folder, data):
    """Returns the verdicts, having made sure that nothing which came out holds the secret."""
    options = Options(all_verdicts=True, keeps=True, inspectors=(duplicate_keys,))
    session = Session(Catalog([folder]).choose("asks"), options)
    verdicts = session.feed(data, 0)
    rest, whole = session.finish(Ending(), 0)
    everything = pickle.dumps((verdicts, rest, whole, session.take_updates()))
    assert SECRET.encode() not in everything and b"987654" not in everything
    return verdicts + rest


@pytest.mark.parametrize(
    ("fields", "path", "message"),
    [
        ({"prompt": SECRET + "!"}, "/prompt", 'prompt must match "^[a-z]+$"; its value is private'),
        ({"prompt": [SECRET]}, "/prompt", "prompt must be a string; its value is private"),
        ({"mood": SECRET}, "/mood", 'mood must be "calm"; its value is private'),
        ({"mood": SECRET + "x"}, "/mood", "mood has a fault; its value is private"),
        ({"salary": 987654}, "/salary", "salary must be at most 10; its value is private"),
        ({"notes": {SECRET: SECRET}}, "/notes", "notes has a fault; its value is private"),
        ({"turns": [{"prompt": SECRET}] * 2}, "/turns", "turns must not repeat an item"),
        ({"options": {"prompt": SECRET}}, "/options", "options must be {}"),
        ({"id": "7", "prompt": SECRET}, "/id", 'id must be an integer; found the string "7"'),
    ],
)
def test_the_schema_checks_what_no_finding_quotes(tmp_path, fields, path, message):
    [verdict] = check(write(tmp_path), lines({"id": 1} | fields))
    assert verdict.status == "rejected"
    assert [each.message for each in verdict.findings] == [f"because {message}", message]
    assert verdict.findings[1].path == path


@pytest.mark.parametrize(
    "text",
    [
        '{"id": 1, "prompt": "SECRET',
        "{'prompt': 'SECRET'}",
        "SECRET",
        '"SECRET"',
        '["SECRET"]',
        '{"turns": {"prompt": "SECRET"}, "turns": 5}',
        '{"id": 1, "notes": {"SECRET": 1, "SECRET": 2}}',
        '{"id": 1, "notes": {"SECRET": NaN}}',
        '{"id": "x", "pro\\u006dpt": "SECRET"}',
        '{"kind": "ping", "prompt": "SECRET"}',
    ],
)
def test_no_odd_message_gives_it_away(tmp_path, text):
    data = lines({"id": 0}, text.replace("SECRET", SECRET).encode(), {"id": 2})
    first, odd, last = check(write(tmp_path), data)
    assert first and last and (odd.findings or odd.status == "ignored")


def test_nor_does_a_table_or_an_event_stream(tmp_path):
    table = f"id,prompt\n1,{SECRET}\nx,{SECRET}\n1,{SECRET},{SECRET}\n".encode()
    assert [bool(each) for each in check(write(tmp_path), table)] == [True, False, False]
    events = b'data: {"id": 1}\n\n' + lines({"prompt": SECRET})
    assert len(check(write(tmp_path), events)) == 1


def test_expressions_know_its_type_and_length(tmp_path):
    _, second = check(write(tmp_path), lines(*[{"id": 1, "prompt": SECRET}] * 2))
    assert codes(second) == ["long_prompt"] and second.values["size"] == len(SECRET)


@pytest.mark.parametrize(
    "test",
    [
        "prompt == 'x'",
        "matches(prompt, 'x')",
        "root.salary > 5",
        "notes.a != null",
        "any(each.prompt == 'x' for each in turns)",
        "prev.mood == 'calm'",
        "meta('attributes').prompt == 'x'",
    ],
)
def test_an_expression_that_needs_its_value_is_refused(tmp_path, test):
    rule = f'[[rule]]\ncode = "nosy"\nseverity = "info"\nwhen = "{test}"\nmessage = "m"'
    with pytest.raises(ContractError, match=r"rule nosy.* is private, so an expression"):
        Catalog([write(tmp_path, CONTRACT + rule)])["asks"]


def test_patterns():
    private = PrivateFields(["user.email", "text", "llm.*", "!llm.model"])
    message = {
        "user.email": 1,
        "user": {"email": 1, "name": 1},
        "parts": [{"text": 1, "context": 1}, {"text": None}],
        "llm": {"model": 1, "input": {"a": 1}},
        "inner": {"llm.model": 1},
    }
    before = json.dumps(message)
    assert private.hidden(message) == {
        "user.email": "[private]",
        "user": {"email": "[private]", "name": 1},
        "parts": [{"text": "[private]", "context": 1}, {"text": None}],
        "llm": {"model": 1, "input": "[private]"},
        "inner": {"llm.model": "[private]"},
    }
    assert json.dumps(message) == before


def test_a_failed_assertion_does_not_show_it(tmp_path):
    with pytest.raises(AssertionError, match="id is missing") as failure:
        Vet(PytestProject(Settings(), (write(tmp_path),))).conforms({"prompt": SECRET}, "asks")
    assert SECRET not in str(failure.value)


def test_a_service_keeps_none_of_it_and_replays_what_it_can(start_service, tmp_path):
    folder = write(tmp_path)
    service = start_service(*WITH_HTTP, "--contracts", folder)
    good = [{"kind": "ask", "id": number, "prompt": SECRET} for number in range(200)]
    bad = [{"kind": "ask", "id": "1", "prompt": SECRET}, good[0] | {"prompt": SECRET * 3}]
    reply = service.post(lines(*good, *bad, b'{"prompt": "' + SECRET.encode()), all_verdicts=1)
    assert reply.json["summary"]["rejected"] == 3 and SECRET not in reply.text
    beside = [log(bad[0], {"prompt": SECRET}), log(SECRET, {"kind": "ask"})]
    assert export(service, logs(*beside), "grpc")[0] == 2
    assert SECRET.encode() not in all_that_is_kept(service)

    write(tmp_path, schema={"properties": dict.fromkeys(SCHEMA["properties"], True)})
    replayed = run_json("quarantine", "replay", "--store", service.store, "--contracts", folder)
    assert (replayed["summary"]["accepted"], replayed["summary"]["skipped"]) == (3, 2)
    assert "may hold private" in run("quarantine", "list", "--store", service.store).out
