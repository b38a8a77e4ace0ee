"""Random migrations, checked against messages that are written for each version directly."""

import json
import random
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

import jsonschema
import pytest
import tomlkit

from versions_support import selector_for, verdict_of, write_versions
from wirevet.compat.migrations import check_migrations
from wirevet.engine import shortcuts
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.ending import Ending

FATES = ("keep", "rename", "add", "remove", "drop", "widen", "unit")
ABSENT = object()


class Field(NamedTuple):
    fate: str
    old: tuple
    new: tuple
    is_required: bool


def draw_fields(chance, *, arrays):
    """Each lies at the top, in an object, or in an array's items; a rename may move it."""
    fields = [
        Field("keep", (home, *items, "id"), (home, *items, "id"), True)
        for home, *items in ([("both",), ("rows", None)] if arrays else [("both",)])
    ]
    for number in range(chance.randint(1, 6)):
        fate = chance.choice(FATES)
        old = new = chance.choice([(), ("both",), ("rows", None)][: 2 + arrays])
        is_moved = fate in ("rename", "unit")
        if is_moved and None not in old:
            old, new = chance.choice([old, ("before",)]), chance.choice([(), ("after", "deep")])
        is_required = fate != "drop" and (chance.random() < 0.7 or old != new)
        names = f"f{number}", f"{'g' if is_moved else 'f'}{number}"
        fields.append(Field(fate, (*old, names[0]), (*new, names[1]), is_required))
    return fields


def path_in(field, version):
    lacking = {"add": 1, "drop": 1, "remove": 2}.get(field.fate)
    return None if version == lacking else field.old if version == 1 else field.new


def dotted(path):
    return ".".join(step or "[]" for step in path).replace(".[]", "[]")


def schema_of(fields, version, *, closed):
    def empty():
        return {
            "type": "object",
            "required": [],
            "properties": {},
            "additionalProperties": not closed,
        }

    schema = empty()
    schema["properties"] |= {"v": {"type": "integer"}, "other": {}}
    for field in fields:
        holder = schema
        path = path_in(field, version) or ()
        for depth, step in enumerate(path):
            if step is None:
                continue
            is_leaf = depth == len(path) - 1
            if step not in holder["required"] and (field.is_required or not is_leaf):
                holder["required"].append(step)
            if is_leaf:
                values = ["a", "b", "c"][: version + 1]
                leaf = {"enum": values} if field.fate == "widen" else {"type": "number"}
                holder["properties"][step] = leaf
            elif path[depth + 1] is None:
                array = holder["properties"].setdefault(step, {"type": "array", "items": empty()})
                holder = array["items"]
            else:
                holder = holder["properties"].setdefault(step, empty())
    return schema


def toml_of(fields):
    table = {"from": 1, "to": 2, "rename": {}, "add": {}, "remove": {}, "drop": []}
    table |= {"down": {}, "compute": {}}
    for fate, old, new, _ in fields:
        if old != new:
            table["rename"][dotted(old)] = dotted(new)
        if fate in ("add", "remove"):
            table[fate][dotted(old)] = -1
        elif fate == "drop":
            table["drop"].append(dotted(new))
        elif fate == "widen":
            table["down"][dotted(new)] = {"c": "a"}
        elif fate == "unit":
            table["compute"][dotted(new)] = {"up": "value * 1000", "down": "value / 1000"}
    values = {
        f"read{number}": {"from": dotted(field.old).replace("[]", "[0]")}
        for number, field in enumerate(fields)
        if field.fate == "rename"
    }
    indicators = [
        {"name": f"i{name}", "representation": "float", "value": f"sum({name})", "green": "true"}
        for name in values
    ]
    return tomlkit.dumps({"values": values, "migration": [table], "indicator": indicators})


def draw_values(chance, fields, version):
    """For each field, a value for each of two array items."""

    def draw(field):
        if not field.is_required and chance.random() < 0.4:
            return ABSENT
        if field.fate == "widen":
            return chance.choice("abc"[: version + 1])
        whole = chance.choice([chance.randint(-9, 9), chance.getrandbits(chance.choice([30, 90]))])
        return Decimal(f"{whole}E-{chance.choice([0, 0, 3])}")

    return [[draw(field), draw(field)] for field in fields]


def message_of(fields, values, version):
    message = {"v": version, "other": [Decimal("0.1234567890123456789012"), {"f0": 2**80}]}
    for field, pair in zip(fields, values, strict=True):
        path = path_in(field, version) or ()
        for index, value in enumerate(pair if None in path else pair[: bool(path)]):
            holder = message
            for step, after in pairwise(path):
                fresh = [{}, {}] if after is None else {}
                holder = holder[index] if step is None else holder.setdefault(step, fresh)
            if value is not ABSENT:
                holder[path[-1]] = value
    return message


def carried(fields, values, target):
    """What the declaration says that each value becomes."""

    def one(fate, value):
        if fate == ("add" if target == 2 else "remove"):
            return -1
        if fate == "drop" or value is ABSENT:
            return ABSENT
        if fate == "unit":
            sign, digits, exponent = value.as_tuple()
            return Decimal((sign, digits, exponent + (3 if target == 2 else -3)))
        return "a" if value == "c" else value

    return [[one(f.fate, each) for each in pair] for f, pair in zip(fields, values, strict=True)]


def spelt(message):
    text = json.dumps(message, default=lambda number: f"<{number}>")
    return text.replace('"<', "").replace('>"', "").encode()


def read(raw):
    return json.loads(raw, parse_float=Decimal)


def contract_of(folder, chance, *, arrays=True):
    fields, closed = draw_fields(chance, arrays=arrays), chance.random() < 0.5
    schemas = {n: schema_of(fields, n, closed=closed) for n in (1, 2)}
    return fields, schemas, selector_for(write_versions(folder, toml_of(fields), *schemas.values()))


@pytest.mark.parametrize("seed", range(40))
def test_there_and_back_loses_only_what_is_declared(tmp_path, seed):
    chance = random.Random(seed)
    fields, schemas, selector = contract_of(tmp_path, chance)
    for start, other in [(1, 2), (2, 1)] * 4:
        values = draw_values(chance, fields, start)
        there = verdict_of(selector, spelt(message_of(fields, values, start)), other)
        values = carried(fields, values, other)
        assert read(there.converted) == message_of(fields, values, other)
        jsonschema.Draft202012Validator(schemas[other]).validate(json.loads(there.converted))
        back = verdict_of(selector, there.converted, start)
        assert read(back.converted) == message_of(fields, carried(fields, values, start), start)
        assert back.values == there.values


@pytest.mark.parametrize("seed", range(8))
def test_lint_proves_these_migrations_and_refutes_them_once_a_schema_is_narrowed(tmp_path, seed):
    chance = random.Random(seed)
    fields, schemas, selector = contract_of(tmp_path / "whole", chance)
    assert [note.severity for note in check_migrations(selector.contract, 60)] == ["info", "info"]
    leaf = schemas[2]
    for step in chance.choice([path_in(e, 2) for e in fields if e.fate not in ("drop", "remove")]):
        leaf = leaf["items"] if step is None else leaf["properties"][step]
    leaf["not"] = {"enum": [-1, "b"]}
    narrowed = selector_for(write_versions(tmp_path / "less", toml_of(fields), *schemas.values()))
    assert next(check_migrations(narrowed.contract, 60)).severity == "error"


@pytest.mark.parametrize("seed", range(8))
def test_mixed_versions_give_the_same_summary_by_the_shortcut(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(shortcuts, "MESSAGES_BEFORE_BUILDING", 0)
    chance = random.Random(seed)
    fields, _, selector = contract_of(tmp_path, chance, arrays=False)
    messages = []
    for version in chance.choices([1, 2], k=60):
        values = [
            [each if type(each) is not Decimal else each % 1000 for each in pair]
            for pair in draw_values(chance, fields, version)
        ]
        messages.append(spelt(message_of(fields, values, version) | {"other": 0}))

    def outcome(options):
        session = Session(selector, options)
        session.feed(b"\n".join(messages) + b"\n", 0)
        session.finish(Ending(), 0)
        update = session.take_updates()[0]
        return update.delta, update.records.rows, update.records.versions

    assert outcome(Options(keeps=True)) == outcome(Options(keeps=True, all_verdicts=True))
    assert selector.contract.shortcuts.built[(1, 2), True]
