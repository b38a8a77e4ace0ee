import gzip
import json
import random
import shlex
import tomllib
from pathlib import Path

import pytest

import wirevet
from support import codes, lines, run
from wirevet.authoring.infer.starter import starter
from wirevet.authoring.infer.survey import Survey
from wirevet.cli.contract.infer import command


def survey_of(messages):
    survey = Survey()
    survey.read("traffic", [lines(*messages)], 1 << 20)
    return survey


class Inferred:
    def __init__(self, messages):
        self.files = starter(survey_of(messages), "mine").files
        Path("mine").mkdir()
        for name, text in self.files.items():
            Path("mine", name).write_text(text, "utf-8")
        self.toml = tomllib.loads(self.files["contract.toml"])
        self.schema = json.loads(self.files["v1.schema.json"])
        self.fields = self.schema.get("properties")
        self.check = wirevet.Contract.load("mine", contracts="mine").check

    def faults(self, message):
        return [(each.code, each.path) for each in self.check(message).findings]


def infer_from(data, *arguments, name="messages"):
    Path(name).write_bytes(data)
    return command.main([name, *arguments], standalone_mode=False)


def test_the_printed_command_accepts_the_input():
    Path("my jobs.jsonl.gz").write_bytes(gzip.compress(lines({"id": "a"}, {"id": "b"})))
    done = run("contract", "infer", "my jobs.jsonl.gz")
    assert Path("contracts/my-jobs/contract.toml").is_file()
    checked = run(*shlex.split(done.out.splitlines()[-1])[1:])
    assert (checked.returncode, "2 accepted" in checked.out) == (0, True)


def test_nothing_is_overwritten_or_hidden_unasked():
    assert run("contract", "infer", stdin=lines({"a": 1})).returncode == 0
    schema = Path("contracts/messages/v1.schema.json")
    for arguments, advice in (((), "--force"), (("--out", "contracts"), "would hide")):
        with pytest.raises(wirevet.WirevetError, match=advice):
            infer_from(lines({"b": 1}), *arguments)
    assert json.loads(schema.read_text())["required"] == ["a"]
    assert infer_from(lines({"b": 1}), "--force") == 0
    assert json.loads(schema.read_text())["required"] == ["b"]


def test_unreadable_lines_are_reported_and_not_learned_from():
    done = run("contract", "infer", "--out", "c", stdin=lines({"a": 1}, b"oops", b'{"b": '))
    assert "<stdin>:2: not JSON" in done.err
    assert "1 message, leaving out 2 unreadable lines" in done.out
    assert json.loads(Path("c/v1.schema.json").read_text())["required"] == ["a"]


@pytest.mark.parametrize("data", [b"\n", b"oops\n"])
def test_input_without_a_message_is_an_error(data):
    with pytest.raises(wirevet.WirevetError, match="no message"):
        infer_from(data)
    assert not Path("contracts").exists()


@pytest.mark.parametrize(("name", "data"), [("a.CSV", b"seconds\n1\n2\n"), ("a", b"a,b\n1,2\n")])
def test_a_table_is_refused_in_one_sentence(name, data):
    with pytest.raises(wirevet.WirevetError, match=r"^.*takes JSON.*$"):
        infer_from(data, name=name)


def test_each_kind_and_subkind_has_its_own_fields():
    found = Inferred(
        [
            {"type": "system", "subtype": "init", "cwd": "/"},
            {"type": "system", "subtype": "retry", "attempt": 1},
            {"type": "say", "text": "hi"},
        ]
    )
    assert found.faults({"type": "say"}) == [("missing_field", "/text")]
    assert found.faults({"type": "system", "subtype": "init"}) == [("missing_field", "/cwd")]
    assert codes(found.check({"type": "new"})) == ["unknown_event"]


def test_a_field_that_is_null_in_one_kind_takes_its_type_from_another():
    found = Inferred([{"type": "a", "slot": None}, {"type": "b", "slot": "x", "n": 1}])
    assert found.faults({"type": "a", "slot": "y"}) == []
    assert found.faults({"type": "a", "slot": 1}) == [("wrong_type", "/slot")]


def test_a_null_message_may_stand_among_tagged_ones():
    found = Inferred([{"type": "a", "x": 1}, {"type": "b"}, None])
    assert found.schema["type"] == ["object", "null"]


def test_a_tag_is_found_by_evidence_among_fields_that_explain_nothing():
    pick = random.Random(0).choice
    shapes = [{"shape": "circle", "radius": 1.5}, {"shape": "box", "width": 1.5}]
    noise = {f"noise{n}": "abcdefg" for n in range(5)}
    found = Inferred([pick(shapes) | {k: pick(v) for k, v in noise.items()} for _ in range(900)])
    assert [each["field"] for each in found.toml["discriminator"]] == ["shape"]


def test_whole_values_make_an_integer_only_with_evidence():
    found = Inferred(
        [{"size": n, "loss": 0, "mixed": n or 0.0, "retry_count": 0} for n in range(30)]
    )
    types = {key: each["type"] for key, each in found.fields.items()}
    assert types == {
        "size": "integer",
        "loss": "number",
        "mixed": "number",
        "retry_count": "integer",
    }


def test_nested_nullable_and_optional_fields():
    found = Inferred([{"rows": [{"x": "a", "y": True}, {"x": None}]}, {"rows": []}])
    assert found.faults({"rows": [{"x": None}, {"y": 1}]}) == [
        ("missing_field", "/rows/1/x"),
        ("wrong_type", "/rows/1/y"),
    ]


def test_enums_need_strong_evidence_and_hold_no_secret():
    key = "sk-" + "abcdefghij" * 3
    found = Inferred(
        {
            "state": ["done", "failed", None][n % 3],
            "rare": "seldom" if n == 0 else "often",
            "constant": "same",
            "userId": ["ann", "bob"][n % 2],
            "remark": ["all is well", "it broke"][n % 2],
            "password": ["hunter", "letmein"][n % 2],
            "credentials": {"pair": ["hunter", "letmein"][n % 2]},
            "opaque": [key, "xKqPzLmNwR"][n % 2],
            "usage": {key: 1},
        }
        for n in range(90)
    )
    assert {key: each["enum"] for key, each in found.fields.items() if "enum" in each} == {
        "state": ["done", "failed", None]
    }
    assert not any(word in text for word in (key, "hunter") for text in found.files.values())


@pytest.mark.parametrize("key", [lambda n: f"2026-01-{n}", lambda n: "x" + chr(0x4E00 + n)])
@pytest.mark.parametrize("count", [30, 1200])
def test_ever_changing_keys_make_a_map(key, count):
    found = Inferred({"by": {key(n): {"ok": True}}} for n in range(count))
    assert "properties" not in found.fields["by"]
    assert found.faults({"by": {"new": {}}}) == [("missing_field", "/by/new/ok")]


def test_each_version_has_its_own_schema():
    found = Inferred([{"schemaVersion": 1, "old": "x"}, {"schemaVersion": 2, "new": "x"}])
    assert found.faults({"schemaVersion": 2, "old": "x"}) == [("missing_field", "/new")]
    assert found.faults({"schemaVersion": 3}) == [("unknown_version", "/schemaVersion")]


def test_nan_passes_only_where_it_was_seen():
    nan = float("nan")
    found = Inferred([{"loss": nan, "rate": 0.5}, {"loss": 0.5, "rate": 0.5}])
    assert found.faults({"loss": nan, "rate": nan}) == [("non_finite", "/rate")]
    assert found.faults({"loss": "0.5", "rate": 0.5}) == [("wrong_type", "/loss")]


@pytest.mark.parametrize("dropped", ["type", "id", "seconds"])
def test_a_producer_that_drops_a_field_is_still_recognised(dropped):
    message = {"type": "job", "id": "a", "seconds": 1.5}
    Inferred([message])
    del message[dropped]
    report = wirevet.check_stream([message], contracts="mine")
    assert [(f.code, f.path) for f in report.all_findings] == [("missing_field", f"/{dropped}")]


def test_what_is_kept_does_not_grow_with_the_traffic():
    def size(count):
        survey = survey_of({"type": "a", "id": f"i{n}", "by": {f"k{n}": n}} for n in range(count))
        return sum(each.size for each in survey.groups.values())

    assert size(6000) == size(600) < 10


def test_a_tag_may_be_nested():
    shapes = {"JobBegan": {"queue": 1}, "JobEnded": {"seconds": 1.5}, "Note": {"text": "a b"}}
    found = Inferred(
        {"info": {"name": name, "pid": n}, "user": {"name": name}, "data": data}
        for n in range(10)
        for name, data in shapes.items()
    )
    assert [each["field"] for each in found.toml["discriminator"]] == ["info.name"]
    message = {"info": {"name": "JobEnded", "pid": 1}, "user": {"name": "a"}, "data": {}}
    assert found.faults(message) == [("missing_field", "/data/seconds")]
    assert found.faults(message | {"info": {"pid": 1}}) == [("missing_field", "/info/name")]
    assert codes(found.check(message | {"info": {"name": "New", "pid": 1}})) == ["unknown_event"]
    assert wirevet.check_stream([message], contracts="mine").contract == "mine"


def test_a_nested_tag_is_required_when_its_neighbours_differ():
    found = Inferred([{"event": {"type": "a", "x": 1}}, {"event": {"type": "b", "y": 1}}])
    assert found.faults({"event": {"type": "a"}}) == [("missing_field", "/event/x")]
    assert found.faults({"event": {"x": 1}}) == [("missing_field", "/event/type")]


def test_names_that_repeat_are_not_an_enum():
    columns = {
        "reviewer": ["ann", "bob"],
        "table": ["raw_orders", "raw_users"],
        "ticker": ["ABC", "XYZ"],
        "phase": ["warmup", "steady"],
        "lane": ["fast", "slow"],
    }
    found = Inferred({key: each[n % 2] for key, each in columns.items()} for n in range(60))
    assert [key for key, each in found.fields.items() if "enum" in each] == ["phase", "lane"]
    assert "may be names: /reviewer, /table, /ticker." in found.files["contract.toml"]


@pytest.mark.parametrize(("value", "bad"), [({"litres": 1.5}, "/litres"), (1.5, "")])
def test_a_few_keys_that_come_and_go_make_a_map(value, bad):
    rng, tanks = random.Random(0), ["oak", "elm", "yew", "ash", "fir", "box"]
    found = Inferred(
        {"tanks": dict.fromkeys(rng.sample(tanks, 3), value), "ends": {"a": value, "b": value}}
        for _ in range(40)
    )
    assert "additionalProperties" not in found.fields["ends"]
    message = {"tanks": {"new": {"litres": "x"}}, "ends": {"a": value, "b": value}}
    assert found.faults(message) == [("wrong_type", f"/tanks/new{bad}")]


def test_every_narrow_guess_is_listed():
    fields = [f"dial_{letter}{other}" for letter in "abcde" for other in "abcdef"]
    messages = [dict.fromkeys(fields, n) for n in range(30)]
    messages[0]["extra"] = {"once": True}
    comments = Inferred(messages).files["contract.toml"]
    assert all(f"/{each}" in comments for each in fields)
    assert "required of them: /extra." in comments
