"""A forked command must be indistinguishable from a new process."""

import os
import signal

import pytest

import warm_start
from support import lines, run, solve


@pytest.mark.parametrize(
    "arguments", [("check", "--format", "jsonl"), ("check", "caf\u00e9.jsonl"), ("nonesuch",)]
)
def test_a_fork_gives_what_a_new_process_gives(arguments, monkeypatch):
    def outcome():
        done = run(*arguments, stdin=lines(solve(), b"oops") * 2000)
        return done.returncode, done.stdout, done.stderr

    monkeypatch.setenv("WIREVET_CONTRACT", "solver.complete")
    forked = outcome()
    monkeypatch.setenv("COLD_START", "1")
    assert not warm_start.is_possible()
    assert forked == outcome()


def test_a_fork_reports_the_signal_that_ended_it():
    process = warm_start.Process(["check"])
    assert process.poll() is None
    process.kill()
    assert process.wait(30) == -signal.SIGKILL


def test_importing_the_tests_leaves_warm_starts_possible():
    """A variable that some import sets would double the time of the suite, and fail nothing."""
    assert warm_start.is_possible() or "COLD_START" in os.environ
