import json

import pytest

import wirevet
from support import codes, lines, run, run_json
from versions_support import (
    NUMBER,
    SOLVER_MIGRATION,
    STEP,
    TEXT,
    fields,
    selector_for,
    solve,
    verdict_of,
    write_solver_v2,
    write_versions,
)
from wirevet.engine.options import Options
from wirevet.engine.session import Session

RENAME = STEP + "rename = { a = 'b' }\n"


def rule(when, more="", message="x"):
    head = '[[rule]]\ncode = "hit"\nseverity = "info"\n'
    return f'{head}when = "{when}"\nmessage = "{message}"\n{more}\n'


def hits(selector, *messages):
    session = Session(selector, Options(all_verdicts=True))
    verdicts = session.feed(lines(*messages), 0)
    assert {code for each in verdicts for code in codes(each)} <= {"hit"}
    return [bool(each.findings) for each in verdicts]


def test_an_inherited_rule_follows_a_rename_to_its_new_place(tmp_path):
    solver = selector_for(write_solver_v2(tmp_path / "solver"))
    for version, name in ((1, "pctSameH"), (2, "modalHShare")):
        verdict = verdict_of(solver, solve(version, 0.9))
        [finding] = verdict.findings
        assert finding.path == f"/metrics/searchHealth/{name}"
        assert finding.message.startswith("heuristic not discriminating: 90%")
        assert verdict.values["pctSameH"] == 0.9


def test_both_versions_share_one_health(tmp_path):
    folder = write_solver_v2(tmp_path / "solver")
    traffic = lines(*[solve(1), solve(1, 0.9), solve(2), solve(2, 0.9)] * 2500)
    health = run_json("check", "--contracts", folder, stdin=traffic)["health"]["indicators"]
    assert health["search_health"]["reason"] == "5000 of 10000 measured solves not degenerate"


@pytest.mark.parametrize("name", ["a", "b", "root.a", "root['b']", "field('a')"])
def test_either_name_reads_the_field_in_every_version(versions, name):
    mine = versions(RENAME + rule(f"{name} > 1"), fields(a=NUMBER), fields(b=NUMBER))
    messages = [{"a": 2}, {"a": 0, "b": 2}, {"v": 2, "b": 2}, {"v": 2, "b": 0, "a": "junk"}]
    assert hits(mine, *messages) == [True, False, True, False]


def test_an_earlier_message_is_read_in_its_own_version(versions):
    mine = versions(RENAME + rule("b < prev.b"), fields(a=NUMBER), fields(b=NUMBER))
    assert hits(mine, {"a": 5}, {"v": 2, "b": 4}, {"a": 6}, {"a": 3}) == [False, True, False, True]


@pytest.mark.parametrize(
    ("when", "more"),
    [
        ("any(item.n > 1 for item in items)", ""),
        ("line.count > 1", 'each = "line in lines"'),
        ("items[0].n > 1", ""),
        ("total(pluck(items, 'n')) > 1", ""),
    ],
)
def test_items_of_a_renamed_array(versions, when, more):
    toml = STEP + 'rename = { items = "lines", "items[].n" = "lines[].count" }\n' + rule(when, more)
    old = fields(items={"items": fields(n=NUMBER)})
    new = fields(lines={"items": fields(count=NUMBER)})
    messages = [{"items": [{"n": 2}]}, {"v": 2, "lines": [{"count": 2}]}]
    messages += [{"items": [{"n": 0}]}, {"v": 2, "lines": [{"count": 0, "n": 2}]}]
    assert hits(versions(toml, old, new), *messages) == [True, True, False, False]


def test_each_name_keeps_its_unit(versions):
    toml = STEP + 'rename = { s = "t.ms" }\n'
    toml += 'compute = { s = { up = "value * 1000", down = "value / 1000" } }\n'
    toml += rule("s > 1", message="{s} {t.ms}")
    mine = versions(toml, fields(s=NUMBER), fields(t=fields(ms=NUMBER)))
    for message in ({"s": 1.5}, {"v": 2, "t": {"ms": 1500}}):
        assert verdict_of(mine, message).findings[0].message == "1.5 1500"
    assert hits(mine, {"v": 2, "t": {"ms": 900}}) == [False]


def test_a_name_that_changes_its_unit_keeps_the_oldest_of_the_rules_versions(versions):
    toml = STEP + 'compute = { t = { up = "value * 1000", down = "value / 1000" } }\n'
    toml += rule("true", message="{t}") + rule("true", "versions = [2]", "{t}")
    verdict = verdict_of(versions(toml, fields(t=NUMBER), fields(t=NUMBER)), {"v": 2, "t": 500})
    assert [each.message for each in verdict.findings] == ["0.5", "500"]


def test_a_renamed_value_is_matched_by_either_name(versions):
    schemas = fields(k={"enum": ["ok", "bad"]}), fields(k={"enum": ["done", "bad"]})
    up = STEP + "up = { k = { ok = 'done' } }\n"
    messages = [{"k": "ok"}, {"v": 2, "k": "done"}, {"v": 2, "k": "bad"}]
    for when in ("k == 'ok'", "k in ['done']"):
        mine = versions(up + "down = { k = { done = 'ok' } }\n" + rule(when), *schemas)
        assert (hits(mine, *messages), mine.contract.notes) == ([True, True, False], [])
    [note] = versions(up + rule("k == 'ok'"), *schemas).contract.notes
    assert note.startswith('k is compared with "ok", which becomes "done" in version 2')


def test_a_supplied_value_is_never_measured(tmp_path):
    toml = SOLVER_MIGRATION + '[[indicator]]\nname = "time"\nrepresentation = "float"\n'
    toml += 'value = "mean(elapsedMs)"\ngreen = "true"\n'
    toml += 'reason = "{count(version() == 1)} {count(version() == 2)}"'
    folder = write_solver_v2(tmp_path / "solver", toml)
    without_section = {"type": "complete", "solved": False}
    traffic = lines(solve(1), solve(1, elapsedMs=1000), solve(2, elapsedMs=8), without_section)
    time = run_json("check", "--contracts", folder, stdin=traffic)["health"]["indicators"]["time"]
    assert (time["value"], time["reason"]) == (8, "2 1")


def test_select_and_detect_follow_a_rename(tmp_path):
    toml = 'detect = "a == \'job\'"\nselect = "a != null"\n' + RENAME
    folder = write_versions(tmp_path / "mine", toml, fields(a=TEXT), fields(b=TEXT))
    verdict = run("check", "--contracts", folder, "--format", "jsonl", stdin=b'{"v":2,"b":"job"}')
    assert json.loads(verdict.out)["status"] == "accepted"


@pytest.mark.parametrize(
    "toml",
    [
        rule("a > 1", "versions = [1]", "{a}"),
        rule("version() < 2 and a > 1", message="{a}"),
        STEP + "remove = { a = 5 }\n" + rule("a > 1"),
        STEP + "drop = ['a']\n" + rule("a > 1"),
        rule("coalesce(a, b) > 1"),
    ],
)
def test_ways_to_account_for_a_field_that_a_version_lacks(versions, toml):
    mine = versions(toml, fields(a=NUMBER), fields(b=NUMBER))
    assert hits(mine, {"a": 2}, {"v": 2, "b": 0}) == [True, False]


@pytest.mark.parametrize(
    ("toml", "key"),
    [
        (rule("share > 1"), "rule hit"),
        (rule("share != null and share > 1"), "rule hit"),
        (rule("coalesce(share, 0) > 1"), "rule hit"),
        (rule("true", message="{share}"), "rule hit"),
        (rule("prev.share > 1"), "rule hit"),
        ("[state.n]\nupdate = 'share'", "state.n.update"),
        (
            "[[indicator]]\nname = 'i'\nrepresentation = 'float_0_1'\nvalue = 'mean(share)'",
            "indicator i",
        ),
    ],
)
def test_a_read_that_a_version_would_switch_off_fails_at_load(versions, toml, key):
    new = fields(elapsed=NUMBER, modalShare=NUMBER, label=TEXT)
    with pytest.raises(wirevet.ContractError) as caught:
        versions(toml, fields(share=NUMBER), new)
    assert f"{key}: it reads share, which version 2 lacks; " in str(caught.value)
    assert 'rename = { share = "modalShare" } in the [[migration]] from 1 to 2' in str(caught.value)


def test_a_later_version_is_checked_under_the_latest_name(versions):
    with pytest.raises(wirevet.ContractError, match=r'rename = \{ b = "c" \} .* from 2 to 3'):
        versions(RENAME + rule("a > 1"), fields(a=NUMBER), fields(b=NUMBER), fields(c=NUMBER))


def test_retiring_the_old_version_does_not_hide_the_rename(tmp_path):
    with pytest.raises(wirevet.ContractError, match='pctSameH = "modalHShare"'):
        selector_for(write_solver_v2(tmp_path / "a", "", versioned="retired = [1]"))
    solver = selector_for(write_solver_v2(tmp_path / "b", versioned="retired = [1]"))
    assert codes(verdict_of(solver, solve(2, 0.9))) == ["heuristic_not_discriminating"]


def test_format_1_still_loads_but_is_not_green_over_a_rename(tmp_path):
    folder = write_solver_v2(tmp_path / "solver", "", format_version=1)

    def search_health(*messages):
        done = run("check", "--contracts", folder, "--format", "json", stdin=lines(*messages))
        assert (done.returncode, 'pctSameH = "modalHShare"' in done.err) == (0, True)
        indicator = json.loads(done.out)["health"]["indicators"]["search_health"]
        return indicator["level"], indicator["reason"]

    assert search_health(solve(1))[0] == "green"
    assert search_health(solve(1), solve(2, 0.9)) == (
        "amber",
        "rule heuristic_not_discriminating reads pctSameH, which version 2 lacks",
    )
    assert run("contract", "lint", folder, "--fail-on", "warning").returncode == 1


@pytest.mark.parametrize(
    ("toml", "new"),
    [(rule("a > 1"), fields(c=TEXT)), (rule("a > 1") + rule("b > 1"), fields(b=NUMBER))],
)
def test_format_1_keeps_its_levels_where_nothing_was_lost(tmp_path, toml, new):
    toml += "[[indicator]]\nname = 'calm'\nrepresentation = 'float_0_1'\n"
    toml += "value = \"share(not found('hit'))\""
    folder = write_versions(tmp_path / "mine", toml, fields(a=NUMBER), new, format_version=1)
    message = lines({"v": 2, "b": 0, "c": ""})
    report = run_json("check", "--contracts", folder, "--contract", "mine", stdin=message)
    assert report["health"]["level"] == "green"


@pytest.mark.parametrize(
    ("more", "problem"),
    [("versions = [3]", "there is no version 3"), ("versions = [1]\nat = 'end'", "one message")],
)
def test_a_mistake_in_a_rules_versions(versions, more, problem):
    with pytest.raises(wirevet.ContractError, match=problem):
        versions(rule("true", more), fields(), fields())


def test_a_discriminator_follows_a_renamed_tag(versions):
    toml = RENAME + "[[discriminator]]\nfield = 'a'\nschemas = { job = '#/$defs/job' }\n"
    toml += "unknown = { code = 'new_kind' }"
    job = {"$defs": {"job": {"required": ["id"]}}}
    mine = versions(toml, fields(a=TEXT) | job, fields(b=TEXT) | job)
    for tag, head in (("a", {}), ("b", {"v": 2})):
        assert codes(verdict_of(mine, head | {tag: "job"})) == ["missing_field"]
        [finding] = verdict_of(mine, head | {tag: "other"}).findings
        assert (finding.code, finding.path) == ("new_kind", f"/{tag}")


def test_a_rename_cannot_lift_a_fields_privacy(versions):
    with pytest.raises(wirevet.ContractError, match="covers a, but not that field's other name, b"):
        versions("private = ['a']\n" + RENAME, fields(a=TEXT), fields(b=TEXT))


def test_looking_for_a_rename_ends_in_a_schema_that_refers_to_itself(versions):
    endless = fields(**{f"child{number}": {"$ref": "#"} for number in range(40)})
    with pytest.raises(wirevet.ContractError, match="it reads a, which version 2 lacks"):
        versions(rule("a > 1"), fields(a=NUMBER), endless)
