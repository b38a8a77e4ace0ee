"""Agents that are interrupted, never end, or are of no known dialect, under `watch` and `probe`."""

import signal
from pathlib import Path

import psutil
import pytest

from builtin.dialect_samples import claude, codex, gemini, good_run, mind
from support import eventually, figures, lines, run, run_json
from taps.test_watch import REPORT, health, reported, start


def replaying(chunks, then=""):
    Path("run.jsonl").write_bytes(lines(*chunks))
    return ["--", "sh", "-c", f"cat run.jsonl; {then}"]


def is_gone(pid_file):
    try:
        return psutil.Process(int(Path(pid_file).read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("chunks", "code"),
    [
        ([*codex.start(), *[codex.error("Reconnecting... (no route to host)")] * 7], "retry_loop"),
        ([*gemini.start(), *[gemini.call("a"), gemini.reply("a")] * 51], "tool_loop"),
        (good_run(claude), "stream_lingering"),
    ],
    ids=lambda each: each if type(each) is str else "",
)
def test_an_agent_that_never_ends_is_stopped(chunks, code):
    limit = ["--idle-limit", 1] if code == "stream_lingering" else []
    command = replaying(chunks, "sleep 100")
    done = run("watch", "--contract", "llm", *limit, "--stop-on-error", *command)
    assert (done.returncode, f"stopping on {code}" in done.err) == (143, True)
    assert figures(health())["stream_liveness"][1] == "red"


def test_a_service_shows_a_lingering_agent_meanwhile(service):
    command = replaying(good_run(claude), "cat")
    with start("--idle-limit", "0.3", "--server", service.address, *command) as watch:
        eventually(lambda: ("LINGERING", "red") in figures(service.published()).values())
        watch.communicate()
    assert watch.returncode == 0


@pytest.mark.parametrize(
    ("ours", "its"), [(["--two-way"], []), ([], ["sh", "--input-format", "stream-json"])]
)
def test_an_agent_that_awaits_a_prompt_may_be_silent(ours, its):
    command = [*replaying(good_run(claude), "sleep 1"), *its]
    assert run("watch", "--idle-limit", 0.2, *ours, *REPORT, *command).returncode == 0
    assert "stream_lingering" not in reported()


def test_stopping_reaches_an_orphan_that_ignores_sigterm():
    orphan = """(sh -c 'trap "" TERM; echo $$ > pid; echo junk; exec sleep 100' &); sleep 100"""
    assert run("watch", "--stop-on-error", *replaying([mind.say()], orphan)).returncode == 143
    assert is_gone("pid")


def test_ctrl_c_is_no_outage_whatever_the_exit_code(agent):
    script = f"signal.signal(2, lambda *_: os._exit(1)); emit({claude.start()[0]}); time.sleep(60)"
    with start(*agent(script)) as watch:
        watch.stdout.readline()
        watch.send_signal(signal.SIGINT)
    assert watch.returncode == 1
    assert figures(health())["api_connectivity"][0] is None
    assert figures(health())["stream_completion"] == (0, "red")


@pytest.mark.parametrize("count", [3, 150])
def test_an_unknown_agent_is_amber_and_runs_on(count):
    command = replaying([{"kind": "step"}, b"Working on it.", b"7"] * count)
    assert run("watch", "--stop-on-error", *command).returncode == 0
    assert health()["level"] == "amber"
    assert "no dialect" in health()["indicators"]["stream_validity"]["reason"]


def test_an_unknown_agents_exit_counts_after_any_number_of_lines():
    command = replaying([{"kind": "step"}] * 150, "echo 'Error: invalid API key' >&2; exit 3")
    assert run("watch", *REPORT, *command).returncode == 3
    assert {"stream_failed", "missing_credentials"} <= set(reported())
    assert figures(health())["api_connectivity"] == ("ERROR", "red")


@pytest.mark.parametrize(
    ("chunks", "then", "code"),
    [
        (good_run(gemini), "", 0),
        (good_run(gemini), "exit 1", 2),
        ([*gemini.start(), gemini.say()], "", 2),
        ([*gemini.start(), gemini.say(), *gemini.fail("It broke")], "", 2),
        ([*gemini.start(), *gemini.end((10, 0))], "", 1),
    ],
)
def test_a_probe_needs_an_answer_and_a_good_ending(chunks, then, code):
    assert run("probe", *replaying(chunks, then)).returncode == code


def test_a_service_counts_a_resumed_thread_once(service):
    for total in (1000, 1200):
        chunks = [*codex.start(), codex.say(), *codex.end((total, 5))]
        run("watch", "--server", service.address, *replaying(chunks))
    tokens = run_json("doctor", "--server", service.address)["indicators"]["stream_input_tokens"]
    assert (tokens["value"], tokens["reason"]) == (600, "a stream; 1200 in all")
