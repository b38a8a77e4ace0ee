import os
from pathlib import Path

import pytest

import wirevet
from support import figures, lines, run, run_json, solve, write_contract

DEGENERATE = lines(solve(pctSameH=0.9))


def settings(text):
    Path("wirevet.toml").write_text(text)


def test_a_flag_beats_a_variable_which_beats_the_file():
    settings('source = "top"\n[check]\nsource = "file"')

    def source(*arguments, **variables):
        result = run_json("check", *arguments, stdin=DEGENERATE, env=os.environ | variables)
        return result["health"]["indicators"]["search_health"]["source"]

    assert source() == "file"
    assert source(WIREVET_SOURCE="variable") == "variable"
    assert source("--source", "flag", WIREVET_SOURCE="variable") == "flag"


def test_paths_are_relative_to_the_file_which_is_found_from_below(monkeypatch):
    write_contract("contracts/ping", "detect = 'ping != null'")
    settings('contracts = "contracts"\nsink = "state/health.md"')
    Path("deep").mkdir()
    monkeypatch.chdir("deep")
    assert run("check", stdin=b'{"ping": 1}').returncode == run("doctor").returncode == 0
    assert Path("../state/health.md").exists()
    assert wirevet.check({"ping": 1}).contract == "ping"


def test_a_threshold_is_overridden_for_commands_and_python_alike():
    settings("[override.solver.complete.thresholds]\nmax_same_h = 0.95")
    assert run_json("check", stdin=DEGENERATE)["findings"] == []
    assert wirevet.check(DEGENERATE).findings == []


def test_a_severity_and_a_level_are_overridden():
    settings(
        '[override.solver]\nseverity.heuristic_not_discriminating = "error"\n'
        'indicator.search_health = { otherwise = "red" }'
    )
    assert run("check", stdin=DEGENERATE).returncode == 1
    assert figures(run_json("check", stdin=DEGENERATE)["health"])["search_health"] == (0, "red")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("sinc = 'x'", '"sinc" is not a known field'),
        ("[sources.a]\nweight = 0", "sources.a.weight: weight must be above 0"),
        ("[override.solvr.thresholds]\nx = 1", "there is no such contract"),
        ("[override.solver.thresholds]\nmax_same = 1", 'did you mean "max_same_h"?'),
        ("[override.solver.thresholds]\nmax_same_h = 'high'", "cannot replace the number 0.5"),
        ("[override.solver.indicator.search_health]\ngreen = 'valeu > 1'", "valeu"),
        ("= 1", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_settings_is_never_ignored(text, complaint):
    settings(text)
    done = run("check", stdin=DEGENERATE)
    assert (done.returncode, done.err.count("\n")) == (2, 1)
    assert "wirevet.toml" in done.err and complaint in done.err


@pytest.mark.parametrize(
    "arguments", [["--nonsense"], ["--sink", "a", "--server", "b"], ["--sink", "none.md"]]
)
def test_a_misused_doctor_is_unknown_not_red(arguments):
    assert run("doctor", *arguments).returncode == 3


def test_any_option_may_stand_at_the_top():
    Path("wirevet.toml").write_text('contract = "llm"\nformat = "json"\njobs = 2\n')
    done = run("contract", "list")
    assert (done.returncode, done.out[0] in "[{") == (0, True)


def test_no_summary_of_a_command_is_cut_off():
    for group in ([], ["contract"], ["quarantine"], ["study"]):
        summaries = run(*group, "--help").out.partition("Commands:")[2]
        assert summaries and "..." not in summaries


def test_help_groups_the_commands_by_job():
    section = run("--help").out.partition("Be on call:\n")[2].partition("\n\n")[0]
    assert [each.split()[0] for each in section.splitlines()][:2] == ["doctor", "incidents"]


@pytest.mark.parametrize(
    "command", [("quarantine", "list"), ("query", "SELECT 1"), ("forget", "a")]
)
def test_a_command_without_a_server_option_says_that_it_does_not_ask_a_remote_service(command):
    note = "opens .wirevet/store.db and does not ask elsewhere.invalid:1"
    assert note in run(*command, env=os.environ | {"WIREVET_SERVER": "elsewhere.invalid:1"}).err
    settings('server = "elsewhere.invalid:1"')
    assert note in run(*command).err
    assert "does not ask" not in run(*command, "--store", "other.db").err
    settings('server = "127.0.0.1:1"')
    assert "does not ask" not in run(*command).err
