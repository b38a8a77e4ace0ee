"""Labelled schema changes: every direction is decided as labelled, with a witness that holds."""

import json
from pathlib import Path

import jsonschema
import jsonschema_rs

from wirevet.compat.comparison import compare
from wirevet.compat.operands import Operands
from wirevet.compat.sides import read_sides


def test_labelled_evolutions(traffic):
    wrong, unknown, total = [], 0, 0
    for line in (traffic / "compat/evolutions.jsonl").read_text().splitlines():
        case = json.loads(line)
        for name in ("old", "new"):
            Path(name).write_text(json.dumps(case[name]))
        sides = read_sides(Path("old")), read_sides(Path("new"))
        (comparison,) = compare([Operands("old", *sides)], None, strict=True, seconds=60)
        for direction, roles in (("backward", ("old", "new")), ("forward", ("new", "old"))):
            answer = comparison.answers[direction]
            total += 1
            if answer.verdict == "unknown":
                unknown += 1
            elif (answer.verdict == "compatible") != case[direction]:
                wrong.append((case["name"], direction))
            elif answer.verdict == "breaking":
                for role, valid in zip(roles, (True, False), strict=True):
                    schema = case[role]
                    second = jsonschema.validators.validator_for(schema)(schema)
                    assert jsonschema_rs.is_valid(schema, answer.witness) == valid
                    assert second.is_valid(answer.witness) == valid
    assert not wrong
    assert unknown <= total / 10
    assert total
