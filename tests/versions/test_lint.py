import json

import pytest

from support import run
from versions_support import (
    NUMBER,
    SOLVER_MIGRATION,
    STEP,
    TEXT,
    WHOLE,
    fields,
    selector_for,
    solve,
    verdict_of,
    write_solver_v2,
    write_versions,
)
from wirevet.compat.direction import decide
from wirevet.compat.migrations import check_migrations
from wirevet.compat.sides import read_sides

WITHOUT_DOWN = SOLVER_MIGRATION.rpartition("down =")[0]
UNIT = 'rename = { s = "ms" }\ncompute = { ms = { up = "value * 1000", down = "value / 1000" } }'


def listed(item):
    return {"type": "array", "items": item}


def test_lint_proves_a_whole_migration(tmp_path):
    done = run("contract", "lint", write_solver_v2(tmp_path / "solver"), "--fail-on", "warning")
    assert done.returncode == 0
    assert done.out.splitlines() == [
        "solver.complete: ok",
        "  info: version 1 to 2: every valid message converts",
        "  info: version 2 to 1: every valid message converts",
    ]


def test_lint_prints_a_message_that_has_no_way_down(tmp_path):
    folder = write_solver_v2(tmp_path / "solver", WITHOUT_DOWN)
    done = run("contract", "lint", folder)
    assert done.returncode == 1
    assert "error: version 2 to 1: a valid message does not convert: at /metrics/" in done.out
    example = json.loads(done.out.splitlines()[-1])
    assert example["metrics"]["searchHealth"]["terminationReason"] == "timeout"
    verdict = verdict_of(selector_for(folder), example, 1)
    assert (verdict.status, verdict.findings[-1].code) == ("accepted", "not_convertible")


@pytest.mark.parametrize(
    ("toml", "old", "new", "failing"),
    [
        ("", fields(a=NUMBER), fields(a=NUMBER, b=TEXT), ["up"]),
        ("add = { b = 0 }", fields(a=NUMBER), fields(a=NUMBER, b=TEXT), ["up"]),
        ("remove = { b = '' }", fields(a=NUMBER, b=TEXT), fields(a=NUMBER), []),
        ("", fields(a=NUMBER), fields(a=WHOLE), ["up"]),
        ("", fields(a=TEXT, closed=True), fields(a=TEXT, b=TEXT, optional="b"), ["down"]),
        ("drop = ['b']", fields(a=TEXT, closed=True), fields(a=TEXT, b=TEXT, optional="b"), []),
        ("", fields(a=TEXT), fields(a=TEXT, closed=True), ["up"]),
        ("rename = { a = 'b' }", fields(a=TEXT, optional="a"), fields(b=TEXT), ["up"]),
        ("rename = { a = 'b' }", fields(a=WHOLE, b=WHOLE, optional="b"), fields(b=WHOLE), ["up"]),
        ("rename = { a = 'b', b = 'a' }", fields(a=TEXT, b=WHOLE), fields(b=TEXT, a=WHOLE), []),
        (
            "rename = { a = 't.a' }",
            fields(v=WHOLE, a=TEXT, closed=True),
            fields(t=fields(a=TEXT)),
            [],
        ),
        (
            "rename = { a = 't.a' }",
            fields(v=WHOLE, a=TEXT, closed=True),
            fields(t=fields(a=TEXT, b=TEXT, optional="b")),
            ["down"],
        ),
        (
            "rename = { 'x[].a' = 'x[].b' }",
            fields(x=listed(fields(a=TEXT, closed=True))),
            fields(x=listed(fields(b=TEXT | {"maxLength": 3}, closed=True))),
            ["up"],
        ),
        (
            "down = { 'x[]' = { c = 'a' } }",
            fields(x=listed({"enum": ["a"]})),
            fields(x=listed({"enum": ["a", "c"]})),
            [],
        ),
        ("up = { a = { 3 = 1 } }", fields(a={"enum": [1, 3]}), fields(a={"const": 1}), []),
        ("up = { a = { 3 = 2 } }", fields(a={"enum": [1, 3]}), fields(a={"const": 1}), ["up"]),
        (UNIT, fields(s=NUMBER | {"maximum": 2}), fields(ms=NUMBER | {"maximum": 2000}), []),
        (UNIT, fields(s=NUMBER | {"maximum": 2}), fields(ms=NUMBER | {"maximum": 2001}), ["down"]),
        (UNIT, fields(s=NUMBER), fields(ms=WHOLE), ["up"]),
        (UNIT, fields(s=WHOLE), fields(ms=WHOLE), ["down"]),
        (UNIT, fields(s={}), fields(ms=NUMBER), ["up"]),
    ],
)
def test_each_direction_is_proved_or_refuted(versions, toml, old, new, failing):
    notes = check_migrations(versions(STEP + toml, old, new).contract, 60)
    expected = ["error" if way in failing else "info" for way in ("up", "down")]
    assert [note.severity for note in notes] == expected


def test_what_cannot_be_proved_is_a_warning(versions):
    toml = STEP + 'compute = { x = { up = "value * value", down = "sqrt(value)" } }'
    schema = fields(x=NUMBER | {"minimum": 0})
    notes = [*check_migrations(versions(toml, schema, schema).contract, 60)]
    assert [note.severity for note in notes] == ["warning"] * 3
    assert "it is not proved" in notes[0].text
    assert notes[1].text == "compute.x: down does not undo up: -3 becomes 9, and then 3.0"


def test_examples_go_through_both_directions(tmp_path):
    def examples_pass(toml):
        folder = write_solver_v2(tmp_path / "solver", toml)
        (folder / "examples").mkdir(exist_ok=True)
        messages = [solve(1), solve(2), solve(2, terminationReason="timeout")]
        (folder / "examples" / "both.jsonl").write_text("\n".join(map(json.dumps, messages)))
        done = run("contract", "test", folder)
        return done.returncode == 0 or done.out

    assert examples_pass(SOLVER_MIGRATION) is True
    assert "+ not_convertible at /metrics/searchHealth/term" in examples_pass(WITHOUT_DOWN)
    lopsided = 'compute = { hMax = { up = "value * 2", down = "value / 4" } }'
    assert "/metrics/searchHealth/hMax is 3, but it was 6" in examples_pass(
        SOLVER_MIGRATION + lopsided
    )


def test_diff_sees_what_migrations_and_limits_do_to_a_rejecting_rule(tmp_path):
    def side(name, more, *schemas):
        toml = '[[rule]]\ncode = "big"\nseverity = "error"\nrejects = true\nmessage = "m"\n'
        folder = write_versions(tmp_path / name, toml + 'when = "s > 1"\n' + more, *schemas)
        return read_sides(folder)["mine"]

    def backward(old, new):
        return decide(old, new, strict=False).verdict

    schemas = fields(s=NUMBER), fields(ms=NUMBER)
    scaled = side("scaled", STEP + UNIT, *schemas)
    limited = side("limited", "versions = [1]\n", *schemas)
    assert backward(side("first", "", schemas[0]), scaled) == "compatible"
    assert backward(scaled, scaled) == backward(limited, limited) == "compatible"
    assert backward(limited, scaled) != "compatible"
    assert backward(scaled, side("plain", STEP + UNIT.partition("\n")[0], *schemas)) != "compatible"
    same = fields(s=NUMBER), fields(s=NUMBER)
    everywhere, only_first = side("all", "", *same), side("one", "versions = [1]\n", *same)
    assert backward(everywhere, only_first) == "compatible"
    assert backward(only_first, everywhere) != "compatible"
