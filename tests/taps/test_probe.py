import json
import os
from pathlib import Path

import pytest

from support import figures, run, run_json
from wirevet.contracts.catalog import Catalog
from wirevet.taps.probe_log import ProbeLog

COUNT = "open('runs', 'a').write('x')\n"
NEEDS_KEY = "say() if os.getenv('GEMINI_API_KEY') else emit({'error': 'GEMINI_API_KEY not found'})"
THROTTLE = Catalog()["llm.codex"].throttles["probe"]


def test_a_probe_reports_both_checkers_and_records_the_outcome(agent):
    done = run("probe", *agent("say(sys.stdin.read())"))
    assert done.returncode == 0
    assert "json_format_checker" in done.out and "auth_credential_checker" in done.out
    assert "Reply with" not in done.out
    assert figures(run_json("doctor"))["api_connectivity"] == ("OK", "green")


def test_the_prompt_takes_the_place_of_its_placeholder(agent):
    run(
        "probe",
        "--prompt",
        "ping",
        *agent("open('seen', 'w').write(sys.argv[1] + sys.stdin.read())"),
        "{prompt}",
    )
    assert Path("seen").read_text() == "ping"


def test_a_contract_knows_its_agents_command(tmp_path):
    Path("codex").write_text('#!/bin/sh\necho "$@" > seen')
    Path("codex").chmod(0o755)
    run(
        "probe",
        "--contract",
        "llm.codex",
        "--prompt",
        "hi",
        env=os.environ | {"PATH": str(tmp_path)},
    )
    assert Path("seen").read_text() == "exec --json --skip-git-repo-check hi\n"


def test_after_a_failure_the_next_run_is_held_back_until_the_key_changes(agent):
    command = agent(COUNT + NEEDS_KEY)
    assert run("probe", *command).returncode == 2
    held = run("probe", "--format", "json", *command)
    assert (held.returncode, json.loads(held.out)["throttled"], Path("runs").read_text()) == (
        2,
        True,
        "x",
    )
    assert run("probe", "--force", *command).returncode == 2
    assert run("probe", *command, env=os.environ | {"GEMINI_API_KEY": "abcdefgh"}).returncode == 0
    assert Path("runs").read_text() == "xxx"


def test_an_agent_that_never_answers_is_stopped(agent):
    done = run("probe", "--contract", "llm.codex", "--timeout", 0.3, *agent("time.sleep(100)"))
    assert done.returncode == 2 and "no answer in time" in done.out


def test_an_outcome_that_was_not_recorded_is_no_success(agent, service):
    service.stop()
    assert run("probe", "--server", service.address, *agent("say()")).returncode == 3


@pytest.mark.parametrize(
    "arguments", [[], ["--contract", "solver.complete", "true"], ["--nonsense"]]
)
def test_misuse_is_not_an_error_outcome(arguments):
    assert run("probe", *arguments).returncode == 3


def probe(now, level, command="agent"):
    log = ProbeLog(Path(), "source", command)  # a new one each time, as in separate runs
    wait, _ = log.claim(THROTTLE, "", now, force=False)
    if not wait:
        log.settle(level, "", now)
    return wait


def test_a_burst_of_ten_then_five_a_minute():
    assert [probe(1000, "green") for _ in range(11)] == [0] * 10 + [12]
    assert sum(not probe(now, "green") for now in range(1001, 1121)) == 10


def test_the_backoff_doubles_from_fifteen_seconds_and_ends_with_a_success():
    now, waits = 1000, []
    for level in ("red", "amber", "red", "green"):
        assert probe(now, level) == 0
        waits.append(probe(now, "green"))
        now += waits[-1]
    assert waits == [15, 30, 60, 0]


def test_commands_share_the_rate_but_neither_backoff_nor_outcome():
    assert [probe(1000, "red", f"agent {n}") for n in range(11)] == [0] * 10 + [12]
    assert (
        ProbeLog(Path(), "source", "another").claim(THROTTLE, "", 1000, force=False)[1].level
        == "unknown"
    )
