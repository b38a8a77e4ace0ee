import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import ABSENT, lines, run, run_json, solve
from wirevet.reports.json_formats import to_json

ODD_NAME = "a, b: <c> 100%.jsonl"


@pytest.fixture(autouse=True)
def inputs():
    hostile = solve(terminationReason="]]></x>\n::error::x\x1b\x00 [a](b)")
    Path(ODD_NAME).write_bytes(lines(solve(pctSameH=0.9), hostile, solve(searchHealthVersion=2)))
    Path("good.jsonl").write_bytes(lines(solve()))
    Path("empty.jsonl").touch()


def failing_cases(text):
    root = ElementTree.fromstring(text)
    failing = [
        case.get("name") for case in root.iter("testcase") if case.find("failure") is not None
    ]
    assert (root.get("failures"), root.get("tests")) == (
        str(len(failing)),
        str(len(root.findall("*/testcase"))),
    )
    return failing


def test_junit_fails_exactly_what_the_exit_code_fails():
    files = [ODD_NAME, "good.jsonl", "empty.jsonl"]
    assert failing_cases(run("check", *files, "--format", "junit").out) == [
        f"{ODD_NAME}:2",
        f"{ODD_NAME}:3",
        "empty.jsonl",
    ]
    assert (
        failing_cases(run("check", ODD_NAME, "--format", "junit", "--fail-on", "warning").out)[0]
        == f"{ODD_NAME}:1"
    )
    assert failing_cases(run("check", "good.jsonl", "--format", "junit").out) == []


def test_a_flood_in_one_file_does_not_let_the_next_pass():
    for name, count in (("flood", 1500), ("late", 1)):
        Path(name).write_bytes(lines(solve(hMin=ABSENT)) * count)
    assert failing_cases(run("check", "flood", "late", "--format", "junit").out)[-1] == "late"


def test_sarif_locates_every_finding():
    log = json.loads(run("check", Path(ODD_NAME).resolve(), "empty.jsonl", "--format", "sarif").out)
    (only,) = log["runs"]
    rules, places = (
        only["tool"]["driver"]["rules"],
        [r["locations"][0]["physicalLocation"] for r in only["results"]],
    )
    assert log["version"] == "2.1.0"
    assert [rules[each["ruleIndex"]]["id"] for each in only["results"]] == [
        each["ruleId"] for each in only["results"]
    ]
    assert [each["level"] for each in only["results"]] == [
        "warning",
        "warning",
        "error",
        "warning",
        "error",
    ]
    assert [each["region"]["startLine"] for each in places] == [1, 2, 2, 3, 1]
    assert places[0]["artifactLocation"]["uri"] == "a%2C%20b%3A%20%3Cc%3E%20100%25.jsonl"


def test_sarif_describes_each_rule_and_doubles_braces():
    Path("braces").write_bytes(lines(solve(terminationReason="{0}"), solve(pctSameH=0.9)))
    (only,) = json.loads(run("check", "braces", "--format", "sarif").out)["runs"]
    rules = {each["id"]: each for each in only["tool"]["driver"]["rules"]}
    assert rules["invalid_enum"]["fullDescription"]["text"].startswith("A value is not one of")
    assert "pctSameH" in rules["heuristic_not_discriminating"]["fullDescription"]["text"]
    assert all(each["help"]["text"] for each in rules.values())
    assert any('"{{0}}"' in each["message"]["text"] for each in only["results"])


@pytest.mark.parametrize(
    ("count", "left_out"),
    [(9, None), (10, "1 error"), (1200, "991 errors; 200 more findings are not listed")],
)
def test_github_is_told_what_it_will_not_show(count, left_out):
    Path("flood").write_text('{"hindsight_credit": -1}\n' * count + '{"hindsight_credit": "x"}\n')
    first, *rest = run("check", "flood", "--format", "github").out.splitlines()
    assert first.endswith(f"log: {left_out}") if left_out else first.startswith("::error")
    assert any("title=wrong_type" in each for each in rest[:10])
    assert sum(each.startswith("::error") for each in [first, *rest]) == min(count, 1000) + 1


def test_a_message_cannot_forge_an_annotation():
    *annotations, summary = run("check", ODD_NAME, "--format", "github").out.splitlines()
    assert [each.split()[0] for each in annotations] == [
        "::warning",
        "::warning",
        "::error",
        "::warning",
    ]
    assert annotations[0].startswith(
        "::warning file=a%2C b%3A <c> 100%25.jsonl,line=1,title=heuristic_not_discriminating::"
    )
    assert "90%25 of nodes" in annotations[0]
    assert summary == "wirevet: 3 messages, 1 accepted, 2 rejected, 0 ignored; health red"


@pytest.mark.parametrize("through_service", [False, True])
def test_reports_go_to_files_beside_the_console(request, through_service):
    command = (
        ["send", "--server", request.getfixturevalue("service").address]
        if through_service
        else ["check"]
    )
    done = run(*command, ODD_NAME, "--report", "out/a.xml", "--report", "jsonl:out/b")
    assert (done.returncode, done.out) == (1, run("check", ODD_NAME).out)
    assert len(failing_cases(Path("out/a.xml").read_text())) == 2
    assert Path("out/b").read_text() == run("check", ODD_NAME, "--format", "jsonl").out


@pytest.mark.parametrize("target", ["json:good.jsonl", "good.jsonl", "html:x", "good.jsonl/x.xml"])
def test_a_report_that_cannot_be_written_harms_nothing(target):
    assert run("check", "good.jsonl", "--report", target).returncode == 2
    assert run_json("check", "good.jsonl")["summary"]["accepted"] == 1


def test_an_annotation_names_the_file_from_the_top_of_the_checkout():
    for folder in (".git", "app/out"):
        Path(folder).mkdir(parents=True)
    Path("app/run.jsonl").write_text("oops\n")
    out = run("check", "../run.jsonl", "-", "--format", "github", cwd="app/out").out
    assert "file=app/run.jsonl," in out
    assert "file=<stdin>," in out


@pytest.mark.parametrize("command", ["check", "send"])
def test_a_missing_input_leaves_an_earlier_report_alone(command):
    Path("report.xml").write_text("earlier")
    assert run(command, "nope.jsonl", "--report", "report.xml").returncode == 2
    assert Path("report.xml").read_text() == "earlier"


def test_json_spells_out_what_a_terminal_would_act_on():
    text = to_json("é\x1b\x9b\u202e")
    assert (text, json.loads(text)) == (r'"é\u001b\u009b\u202e"', "é\x1b\x9b\u202e")


def test_a_long_text_is_escaped_throughout():
    assert to_json("é\x9b" * 300_000) == '"' + r"é\u009b" * 300_000 + '"'
