"""What a contract of a user's own can say about single messages."""

import pytest

import wirevet
from support import codes, solve, write_contract

NUMBER = {"type": "number"}


def requiring(*names):
    return {"type": "object", "required": list(names), "properties": dict.fromkeys(names, NUMBER)}


def places(verdict):
    return [(each.code, each.path) for each in verdict.findings]


VERSIONED = """
[versioned]
path = "body.size"
field = "v"
schemas = { 1 = "v1.schema.json", 2 = "v2.schema.json" }
"""
METRES = """
[values]
metres = { from = "mm / 1000 if v == 2 else m" }
"""


@pytest.mark.parametrize(
    ("size", "version", "expected", "values"),
    [
        ({"m": 3}, 1, [], {"metres": 3}),
        ({"v": 1.0, "m": 3}, 1, [], {"metres": 3}),
        ({"v": 2, "mm": 500}, 2, [], {"metres": 0.5}),
        ({"v": 2, "m": 3}, 2, [("missing_field", "/body/size/mm")], {}),
        *(
            ({"v": v}, None, [("unknown_version", "/body/size/v")], {})
            for v in (3, "1", True, None, [])
        ),
        (None, None, [("missing_field", "/body/size")], {}),
    ],
)
def test_two_versions_live_side_by_side(own, size, version, expected, values):
    contract = own(VERSIONED + "default = 1" + METRES, v1=requiring("m"), v2=requiring("mm"))
    verdict = contract.check({"body": {"size": size}})
    assert (verdict.version, places(verdict), verdict.values) == (version, expected, values)
    assert verdict.status == ("rejected" if expected else "accepted")


@pytest.mark.parametrize(
    ("size", "message"),
    [
        ({}, "v is missing; it must be 1 or 2"),
        ({"V": 1}, 'v is missing; it must be 1 or 2; found "V": did you mean "v"?'),
        (7, "size must be an object; found the number 7"),
    ],
)
def test_without_a_default_the_version_is_required(own, size, message):
    [finding] = own(VERSIONED, v1={}, v2={}).check({"body": {"size": size}}).findings
    assert finding.message == message


@pytest.mark.parametrize(
    ("message", "hint"),
    [({"size": {}}, "size is at the top level"), ({"body": {"Size": {}}}, 'did you mean "size"?')],
)
def test_an_optional_section_may_be_absent_but_is_looked_for(own, message, hint):
    verdict = own(VERSIONED + "optional = true", v1={}, v2={}).check(message)
    assert (verdict.status, codes(verdict)) == ("accepted", ["section_absent"])
    assert hint in verdict.findings[0].message


@pytest.mark.parametrize(
    "v1", [{"$ref": "v2.schema.json"}, {"allOf": [requiring("a"), requiring("ab", "c")]}]
)
@pytest.mark.parametrize(
    ("size", "count"), [({"a": 1, "ab": "x"}, "1/3"), ({}, "0/3"), ([], "0/3")]
)
def test_all_or_nothing_counts_the_valid_fields(own, v1, size, count):
    contract = own(
        VERSIONED + "default = 1\nall_or_nothing = true", v1=v1, v2=requiring("a", "ab", "c")
    )
    assert (
        contract.check({"body": {"size": size}}).findings[0].message
        == f"Partial fields present ({count})"
    )


def test_select_ignores_other_traffic(own):
    contract = own("select = \"kind == 'a'\"")
    statuses = [contract.check(each).status for each in ({"kind": "a"}, {"kind": "b"}, [])]
    assert statuses == ["accepted", "ignored", "rejected"]


@pytest.mark.parametrize(("where", "paths"), [("anywhere", ["/a", "/free/0"]), ("covered", ["/a"])])
def test_the_contract_says_where_nan_rejects(own, where, paths):
    contract = own(f'schema = "v1.schema.json"\nnon_finite = "{where}"', v1=requiring("a"))
    assert places(contract.check('{"a":NaN,"free":[NaN]}')) == [
        ("non_finite", each) for each in paths
    ]


DISCRIMINATED = """
schema = "v1.schema.json"
[[discriminator]]
field = "type"
schemas = { move = "#/$defs/move", ping = true, gone = false, system = true }
fallback = "other.schema.json"
unknown = { code = "unknown_event" }
[[discriminator]]
field = "detail.step"
within = { type = "system" }
schemas = { init = "#/$defs/move" }
"""


@pytest.mark.parametrize(
    ("message", "status", "expected"),
    [
        ({"type": "move", "x": 1}, "accepted", []),
        ({"type": "move"}, "rejected", [("missing_field", "/x")]),
        ({"type": "ping", "detail": {"step": "init"}}, "accepted", []),
        ({"type": "gone"}, "rejected", [("schema_violation", "")]),
        ({"type": "system", "detail": {"step": "init"}}, "rejected", [("missing_field", "/x")]),
        ({"type": "new"}, "rejected", [("missing_field", "/id")]),
        ({"type": "new", "id": 1}, "accepted", [("unknown_event", "/type")]),
    ],
)
def test_a_discriminator_chooses_the_schema(own, message, status, expected):
    contract = own(DISCRIMINATED, v1={"$defs": {"move": requiring("x")}}, other=requiring("id"))
    verdict = contract.check(message)
    assert (verdict.status, places(verdict)) == (status, expected)


def test_values_have_defaults_and_formats_and_are_never_made_up(own):
    contract = own("""
[values]
cost = { default = 0, format = ".2f" }
tokens = { from = "usage.tokens" }
"odd-key" = { default = false }
[[rule]]
code = "cost"
severity = "info"
when = "true"
message = "{cost}"
""")
    verdict = contract.check({})
    assert (verdict.values, verdict.findings[0].message) == ({"cost": 0, "odd-key": False}, "0.00")
    full = {"cost": 2, "usage": {"tokens": 5}, "odd-key": True}
    assert contract.check(full).values == {"cost": 2, "tokens": 5, "odd-key": True}


def test_a_rule_may_look_at_each_item_and_reject(own):
    contract = own("""
thresholds = { most = 5 }
values = { id = {} }
[[rule]]
code = "too_many"
severity = "error"
each = "row in rows"
when = "row.n > most"
path = "/rows"
rejects = true
message = [{ when = "row.n > 8", text = "far over: {row.n}" }, { text = "over: {row.n}" }]
""")
    verdict = contract.check({"id": 1, "rows": [{"n": 6}, {}, {"n": 5}, {"n": 9}]})
    assert (verdict.status, verdict.values) == ("rejected", {})
    assert [(each.path, each.message) for each in verdict.findings] == [
        ("/rows", "over: 6"),
        ("/rows", "far over: 9"),
    ]
    assert contract.check({"id": 1}).values == {"id": 1}


def test_rejections_can_be_reworded_and_regraded(own):
    contract = own("""
severity = { invalid_json = "info" }
[rejection]
also = { code = "lost", severity = "error", message = "lost: {cause}" }
instead.truncated_json = { code = "cut", severity = "warning" }
""")
    lost, general = contract.check("oops").findings
    assert (lost.message, general.severity) == (f"lost: {general.message}", "info")
    assert [(each.code, each.severity) for each in contract.check("{").findings] == [
        ("cut", "warning")
    ]


def test_extending_keeps_the_parents_schema_and_rules(own):
    contract = own("""
extends = "solver.complete"
thresholds = { max_same_h = 0.1 }
[[rule]]
code = "small"
severity = "info"
when = "nodesExpanded < 100"
message = "m"
""")
    assert codes(contract.check(solve())) == ["heuristic_not_discriminating", "small"]
    assert contract.check(solve(hMin="0")).status == "rejected"


def test_an_own_contract_is_detected(tmp_path):
    folder = write_contract(tmp_path / "mine", "detect = \"app == 'mine'\"")
    assert wirevet.check({"app": "mine"}, contracts=folder).contract == "mine"
