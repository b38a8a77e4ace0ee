import json

import pytest

import wirevet
from versions_support import (
    NUMBER,
    STEP,
    TEXT,
    WHOLE,
    converted,
    fields,
    selector_for,
    solve,
    verdict_of,
    write_solver_v2,
)


def refusal(selector, message, to):
    verdict = verdict_of(selector, message, to)
    assert (verdict.status, verdict.converted) == ("accepted", None)
    assert [each.code for each in verdict.findings] == ["not_convertible"]
    return verdict.findings[0].path, verdict.findings[0].message


def test_one_declaration_converts_both_ways(tmp_path):
    solver = selector_for(write_solver_v2(tmp_path / "solver"))
    assert converted(solver, solve(1), 2) == solve(2, elapsedMs=0)
    assert converted(solver, solve(2), 1) == solve(1)
    timed_out = solve(2, terminationReason="timeout")
    assert converted(solver, timed_out, 1) == solve(1, terminationReason="max_nodes")


def test_what_has_nothing_to_convert_comes_back_as_it_is(tmp_path):
    solver = selector_for(write_solver_v2(tmp_path / "solver"))
    for message in (solve(2), {"type": "complete", "solved": False}, {"type": "pong"}):
        assert verdict_of(solver, message, 2).converted == json.dumps(message).encode()
    assert verdict_of(solver, solve(1, hMin="0"), 2).converted is None


def test_other_fields_keep_their_spelling(versions):
    mine = versions(STEP + 'rename = { a = "b" }', fields(a=NUMBER), fields(b=NUMBER))
    rest = b'"id":123456789012345678901234567890,"x":[1.10,1E5,-0.0,0.1234567890123456789012]'
    rest += b',"s":"\\u00e9\\ud83d \\/"'
    verdict = verdict_of(mine, b'{"a":18446744073709551617,' + rest + b"}", 2)
    assert verdict.converted == b"{" + rest + b',"b":18446744073709551617,"v":2}'


def test_an_indented_document_becomes_one_line(versions):
    mine = versions(STEP, fields(), fields())
    raw = b'\xef\xbb\xbf{\r\n "x": {\r\n  "y": 1.10\r\n }\r\n}\r\n'
    assert verdict_of(mine, raw, 1).converted == b'{"x": {"y": 1.10}}'
    assert verdict_of(mine, raw, 2).converted == b'{"x":{"y": 1.10},"v":2}'


def test_steps_chain(versions):
    toml = STEP + 'rename = { a = "b" }\n[[migration]]\nfrom = 2\nto = 3\nrename = { b = "c.d" }'
    mine = versions(toml, fields(a=NUMBER), fields(b=NUMBER), fields(c=fields(d=NUMBER)))
    assert converted(mine, {"a": 5}, 3) == {"v": 3, "c": {"d": 5}}
    assert converted(mine, {"v": 3, "c": {"d": 5}}, 1) == {"v": 1, "a": 5}
    assert converted(mine, {"v": 3, "c": {"d": 5, "e": 6}}, 1) == {"v": 1, "a": 5, "c": {"e": 6}}


@pytest.mark.parametrize("quote", ['"', ""])
def test_dotted_keys_need_no_quotes(versions, quote):
    toml = (
        "rename = { Qt.aQ = 't.b' }\nadd = { Qt.cQ = 1 }\nup = { Qt.aQ = { x = 'y' } }\n"
        "down = { Qt.bQ = { y = 'x' } }"
    ).replace("Q", quote)
    mine = versions(STEP + toml, fields(t=fields(a=TEXT)), fields(t=fields(b=TEXT, c=NUMBER)))
    assert converted(mine, {"t": {"a": "x"}}, 2) == {"v": 2, "t": {"b": "y", "c": 1}}
    assert converted(mine, {"v": 2, "t": {"b": "y", "c": 4}}, 1) == {"v": 1, "t": {"a": "x"}}


def test_a_name_may_hold_a_dot(versions):
    old, new = fields(**{"http.code": NUMBER}), fields(**{"http.status": NUMBER})
    mine = versions(STEP + 'rename = { "http.code" = "http.status" }', old, new)
    assert converted(mine, {"http.code": 200}, 2) == {"v": 2, "http.status": 200}


def test_fields_of_array_items(versions):
    toml = 'rename = { items = "lines", "items[].n" = "lines[].count" }\n'
    toml += 'add = { "lines[].unit" = "piece" }'
    old = fields(items={"type": "array", "items": fields(n=NUMBER)})
    new = fields(lines={"type": "array", "items": fields(count=NUMBER, unit=TEXT)})
    mine = versions(STEP + toml, old, new)
    before = {"v": 1, "items": [{"n": 1}, {"n": 2}]}
    after = {"v": 2, "lines": [{"count": 1, "unit": "piece"}, {"count": 2, "unit": "piece"}]}
    assert (converted(mine, before, 2), converted(mine, after, 1)) == (after, before)


def test_two_fields_can_swap_names(versions):
    mine = versions(STEP + 'rename = { a = "b", b = "a" }', *[fields(a=NUMBER, b=NUMBER)] * 2)
    assert converted(mine, {"a": 1, "b": 2}, 2) == {"v": 2, "a": 2, "b": 1}


def test_nothing_is_overwritten(versions):
    toml = 'rename = { a = "b" }\nadd = { c = 0 }'
    mine = versions(STEP + toml, fields(a=NUMBER), fields(b=NUMBER, c=NUMBER))
    assert converted(mine, {"a": 1, "b": 1, "c": 7}, 2) == {"v": 2, "b": 1, "c": 7}
    assert refusal(mine, {"a": 1, "b": 2}, 2) == (
        "/b",
        'version 1 cannot become version 2: "b" is there already, with another value',
    )


def test_a_dropped_field_comes_back_only_where_it_is_required(versions):
    old = fields(gone=TEXT, optional=["gone"], closed=True)
    new = fields(v=WHOLE, note=TEXT, why={"type": ["string", "null"]}, optional=["note"])
    mine = versions(STEP + 'drop = ["note", "why", "gone"]', old, new)
    assert converted(mine, {"gone": "x"}, 2) == {"v": 2, "why": None}
    assert converted(mine, {"v": 2, "note": "n", "why": "w"}, 1) == {}


@pytest.mark.parametrize(
    ("seconds", "millis"),
    [("1.001", "1001"), ("0.07", "70"), ("1700000000123456.789", "1700000000123456789")],
)
def test_a_change_of_unit_is_exact(versions, seconds, millis):
    toml = 'rename = { s = "ms" }\ncompute = { ms = { up = "s * 1000", down = "value / 1000" } }'
    mine = versions(STEP + toml, fields(s=NUMBER), fields(ms=WHOLE))
    there = verdict_of(mine, f'{{"v":1,"s":{seconds}}}'.encode(), 2).converted
    assert there == f'{{"v":2,"ms":{millis}}}'.encode()
    assert verdict_of(mine, there, 1).converted == f'{{"v":1,"s":{seconds}}}'.encode()


def test_a_formula_that_fails_is_a_refusal(versions):
    toml = 'compute = { x = { up = "1 / value", down = "1 / value" } }'
    mine = versions(STEP + toml, fields(x={}), fields(x={}))
    assert converted(mine, {"x": None}, 2) == {"v": 2, "x": None}
    assert converted(mine, {"x": 3}, 2) == {"v": 2, "x": 1 / 3}
    assert "divides by zero" in refusal(mine, {"x": 0}, 2)[1]
    assert "is not a number" in refusal(mine, {"x": "3"}, 2)[1]
    assert "too large" in refusal(mine, b'{"x": 3e-400}', 2)[1]


def test_a_message_that_is_no_object_has_no_place_for_its_version(versions):
    assert refusal(versions(STEP, {}, {}), [1], 2)[1].endswith("it is not an object")


def test_what_would_fail_the_target_schema_is_refused(versions):
    mine = versions(STEP, fields(k={"enum": ["a"]}), fields(k={"enum": ["a", "b"]}), fields())
    path, message = refusal(mine, {"v": 2, "k": "b"}, 1)
    assert (path, message[:35]) == ("/k", "version 2 cannot become version 1: ")
    assert refusal(mine, {"k": "a"}, 3)[1].endswith("no [[migration]] leads there")
    with pytest.raises(wirevet.ContractError, match="mine has no version 4; choose 1, 2 or 3"):
        verdict_of(mine, {"k": "a"}, 4)


@pytest.mark.parametrize(
    ("toml", "problem"),
    [
        ('rename = { alpah = "beta" }', 'declares no field "alpah"; did you mean "alpha"?'),
        ('rename = { beta = "alpha" }', 'version 1 declares no field "beta"; version 2 does'),
        ('rename = { alpha = "v" }', "v holds the version"),
        ('rename = { alpha = "beta" }\nadd = { beta = 0 }', '"beta" of version 2 is named twice'),
        ('rename = { alpha = "list[].x" }', "cannot move into, out of or between arrays"),
        ("rename = { alpha = 1 }", "the new name must be a string"),
        ("add = { beta = nan }", "JSON has no such value"),
        ('drop = ["both"]', 'both versions declare "both"'),
        ("down = { beta = { 1 = 2 } }", 'only one of the two versions has "beta"'),
        ('down = { both = "x" }', "write it as"),
        ('compute = { both = { up = "value * 2" } }', "give both directions"),
        ('compute = { both = { up = "2", down = "value" } }', "must be computed from value"),
        ('compute = { both = { up = "alpha", down = "value" } }', '"alpha" is not known here'),
        ("[[migration]]\nfrom = 2\nto = 1", "one migration serves both directions"),
        ("[[migration]]\nfrom = 2\nto = 3", "version 3 has no schema"),
        (STEP, "another migration starts there"),
    ],
)
def test_a_mistake_in_a_migration_is_named_at_load(versions, toml, problem):
    new = fields(beta=NUMBER, both=NUMBER, list={"items": fields(x=NUMBER)})
    with pytest.raises(wirevet.ContractError, match="toml: migration ") as caught:
        versions(STEP + toml, fields(alpha=NUMBER, both=NUMBER), new)
    assert problem in str(caught.value)
