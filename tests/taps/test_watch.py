import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

from support import WIREVET, eventually, figures, lines, run, run_json, say
from wirevet_client import Client

MIND = ["--contract", "llm.mind-gemini"]
REPORT = ["--report", "report.json", "--format", "json"]
SINK = Path("SYNC_Project_Health.wirevet.json")


def health():
    return json.loads(SINK.read_text()) if SINK.exists() else {"indicators": {}}


def reported():
    return [each["code"] for each in json.loads(Path("report.json").read_text())["findings"]]


def start(*arguments, prefix=(), **options):
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    return subprocess.Popen([*prefix, *WIREVET, "watch", *arguments], **pipes | options)


def test_every_byte_and_the_exit_code_pass_through(agent):
    data = bytes(range(256)) * 4000 + b"\r\nno newline"
    echo = """
        data = sys.stdin.buffer.read()
        os.write(2, data[:300])
        sys.stdout.buffer.write(data)
        sys.exit(7)
    """
    done = run("watch", *agent(echo), stdin=data)
    assert (done.stdout, done.stderr, done.returncode) == (data, data[:300], 7)


def test_output_is_not_held_back_until_a_line_or_the_run_ends(agent):
    with start(*agent("os.write(1, b'{\"ty'); sys.stdin.read()")) as watch:
        assert watch.stdout.read(4) == b'{"ty'
        watch.stdin.close()
    assert watch.returncode == 0


def test_the_agent_gets_its_own_options_and_our_callers_environment(agent):
    command = agent("print(sys.argv[1:], 'GRPC_VERBOSITY' in os.environ)")[1:]
    environment = {key: value for key, value in os.environ.items() if key != "GRPC_VERBOSITY"}
    assert run("watch", *command, "--sink", "x", env=environment).out == "['--sink', 'x'] False\n"


def test_a_good_run_is_green_and_timed(agent):
    done = run("watch", *agent("time.sleep(0.2); say()"))
    shown = figures(health())
    assert (done.err, health()["level"], shown["api_connectivity"]) == (
        "",
        "green",
        ("OK", "green"),
    )
    assert 0.2 <= shown["stream_first_chunk_p50"][0] <= shown["stream_duration_p95"][0]
    checkers = {each.get("checker") for each in health()["indicators"].values()}
    assert checkers == {None, "json_format_checker", "auth_credential_checker"}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_signals_are_forwarded(agent, number):
    script = f"signal.signal({int(number)}, lambda *_: os._exit(40)); say(); time.sleep(60)"
    with start(*agent(script)) as watch:
        watch.stdout.readline()
        watch.send_signal(number)
    assert watch.returncode == 40


def test_ctrl_c_reaches_the_agent_once(agent):
    script = """
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        say()
        signal.sigwait([signal.SIGINT])
        sys.exit(2 if signal.sigtimedwait([signal.SIGINT], 0.5) else 1)
    """
    ours, theirs = pty.openpty()
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with start(*agent(script), prefix=["setsid", "--ctty"], **terminal) as watch:
        os.read(ours, 1)
        os.write(ours, b"\x03")
    assert watch.returncode == 1
    os.close(ours)
    os.close(theirs)


def test_a_killed_agent_did_not_end_well(agent):
    done = run("watch", *REPORT, *agent("say(); os.kill(os.getpid(), 9)"))
    assert done.returncode == 137
    assert "stream_unfinished" in reported()


def test_a_closed_reader_reaches_the_agent_as_usual():
    with start("yes") as watch:
        watch.stdout.readline()
        watch.stdout.close()
    assert watch.returncode == 128 + signal.SIGPIPE


def test_a_daemon_left_behind_does_not_hold_the_exit(agent):
    read, write = os.pipe()  # the daemon lives until this test closes the pipe
    script = f"say()\nif not os.fork(): os.read({read}, 1)"
    assert run("watch", *agent(script), pass_fds=[read]).returncode == 0
    os.close(read)
    os.close(write)


@pytest.mark.parametrize(
    ("script", "found", "connectivity"),
    [
        (
            "sys.exit('Error: Authentication required. Please log in.')",
            "missing_credentials",
            "ERROR",
        ),
        ("sys.exit('ModuleNotFoundError: no_such_sdk')", "stream_failed", "ERROR"),
        ("sys.exit('Error: 429 Too Many Requests')", "rate_limited", "WARN"),
        (
            "print('DeprecationWarning: old client', file=sys.stderr); say()",
            "client_init_warning",
            "WARN",
        ),
        (
            "print('HTTP 401 and 429 are explained below', file=sys.stderr); say()",
            "credential_probe",
            "OK",
        ),
    ],
)
def test_the_exit_code_and_stderr_count(agent, script, found, connectivity):
    run("watch", *MIND, *REPORT, *agent(script))
    assert found in reported()
    assert figures(health())["api_connectivity"][0] == connectivity


def test_a_missing_program_is_no_client():
    done = run("watch", *MIND, "--", "./no-such-agent")
    assert (done.returncode, done.err) == (
        127,
        "wirevet: cannot run ./no-such-agent: No such file or directory\n",
    )
    assert figures(health())["api_connectivity"] == ("ERROR", "red")


@pytest.mark.parametrize(
    "script", ["sys.exit('401 Unauthorized')", "emit({'hindsight_credit': 0}); sys.exit(1)"]
)
def test_an_agent_of_no_known_dialect_is_still_judged_by_its_exit(agent, script):
    run("watch", *agent("say()"))
    run("watch", *REPORT, *agent(script))
    assert {"no_contract", "stream_failed"} <= set(reported())
    assert figures(health())["api_connectivity"] == ("ERROR", "red")


def test_a_stall_before_the_first_chunk_does_not_fix_the_dialect(agent):
    with start("--idle-limit", "0.3", *REPORT, *agent("sys.stdin.read(); say()")) as watch:
        eventually(lambda: figures(health()).get("stream_liveness") == ("STALLED", "red"))
        watch.communicate()
    assert reported() == ["stream_stalled", "credential_probe", "stream_parse_ok"]
    assert figures(health())["stream_liveness"] == ("RESUMED", "amber")


def test_output_that_cannot_be_passed_on_is_no_success(agent):
    with (
        Path("/dev/full").open("wb") as full,
        start(*agent("say()"), stdout=full, stderr=subprocess.PIPE) as watch,
    ):
        assert b"No space left" in watch.stderr.read()
    assert watch.returncode == 1


def test_a_killed_watcher_leaves_no_green_in_the_sink(agent):
    with start(*agent("say(); sys.stdin.read()")) as watch:
        eventually(lambda: run("doctor", "--sink", SINK).returncode == 0)
        watch.kill()
    assert run("doctor", "--sink", SINK).returncode == 3


def test_stopping_reaches_what_a_wrapper_script_started():
    Path("wrapper").write_text(
        "sleep 100 & echo $! > pid; echo junk; wait"
    )  # and it has no #! line
    Path("wrapper").chmod(0o755)
    assert run("watch", *MIND, "--stop-on-error", "./wrapper").returncode == 143
    status = Path("/proc", Path("pid").read_text().strip(), "stat")
    eventually(lambda: not status.exists() or ") Z" in status.read_text())


@pytest.mark.parametrize("through", ["sink", "server"])
def test_a_stall_shows_while_it_lasts_and_the_run_goes_on(agent, request, through):
    service = request.getfixturevalue("service") if through == "server" else None
    where, published = (
        (["--server", service.address], service.published) if service else ([], health)
    )
    with start("--idle-limit", "0.3", *where, *agent("say(); sys.stdin.read(); say()")) as watch:
        eventually(lambda: figures(published()).get("stream_liveness") == ("STALLED", "red"))
        assert len(watch.communicate()[0].splitlines()) == 2
    eventually(lambda: figures(published())["stream_liveness"] == ("RESUMED", "amber"))


@pytest.mark.parametrize(
    ("script", "code"),
    [("say(); print('junk', flush=True)", "stream_parse_fail"), ("say()", "stream_stalled")],
)
def test_stop_on_error(agent, script, code):
    done = run("watch", "--stop-on-error", "--idle-limit", 1, *agent(f"{script}; time.sleep(100)"))
    assert done.returncode == 128 + signal.SIGTERM
    assert f"stopping on {code}" in done.err
    assert ("chunk: not JSON" in done.err) == ("junk" in script)
    assert figures(health())["stream_completion"] == (0, "red")


def test_stop_on_error_lets_a_warning_pass_but_never_ends_in_success_after_an_error(agent):
    assert run("watch", "--stop-on-error", *agent('print(\'{"type": "a\'); say()')).returncode == 0
    assert run("watch", "--stop-on-error", *agent("say(); print('junk')")).returncode != 0


def test_a_recording_replays_the_offending_chunk(agent):
    done = run("watch", "--record", "run.jsonl", *agent("say(); print('junk'); say()"))
    assert Path("run.jsonl").read_bytes() == done.stdout
    assert {each["line"] for each in run_json("check", "run.jsonl")["findings"]} == {2}


@pytest.mark.parametrize("flag", ["--sink", "--record", "--report"])
def test_a_file_that_cannot_be_written_does_not_harm_the_agent(agent, flag):
    Path("file").touch()
    done = run("watch", flag, "file/x", *agent("say(); sys.exit(5)"))
    assert (done.stdout, done.returncode, done.err.count("\n")) == (lines(say()), 5, 1)


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_frozen_service_does_not_harm_the_agent(agent, service, fate):
    service.process.send_signal(fate)
    done = run(
        "watch", "--server", service.address, *agent("[say('x' * 9000) for _ in range(500)]")
    )
    assert (done.stdout, done.returncode) == (lines(say("x" * 9000)) * 500, 0)
    assert done.err.count("\n") == 1 and service.address in done.err


def test_a_large_chunk_passes_through_the_service_whole(agent, service):
    done = run("watch", "--server", service.address, *agent("say('x' * 11_000_000)"))
    assert (done.stdout, done.err) == (lines(say("x" * 11_000_000)), "")
    shown = run_json("doctor", "--server", service.address)
    assert (shown["level"], shown["indicators"]["stream_validity"]["samples"]) == ("green", 1)


def test_a_killed_watcher_is_never_a_good_ending(agent, service):
    with (
        Client(service.address) as client,
        start("--server", service.address, *agent("say(); sys.stdin.read()")) as watch,
    ):
        eventually(lambda: client.health()["level"] == "green")
        watch.kill()
        eventually(lambda: client.health()["level"] == "red")
        assert "stream_unfinished" in client.health()["indicators"]["stream_completion"]["reason"]


@pytest.mark.parametrize(
    ("script", "clean"),
    [
        ("print('Plain words.\\n{\"answer\": 4}\\n[1, 2')", True),
        ("emit({'type': 'tool_code', 'name': 'glob', 'args': {}}); print('Done.')", False),
    ],
)
def test_in_text_mode_only_the_reply_is_printed(agent, script, clean):
    run("watch", *MIND, *REPORT, *agent(script), "--output-format", "text")
    assert ("not_only_reply" not in reported()) == (health()["level"] == "green") == clean


def test_a_report_is_named_as_for_check(agent):
    assert run("watch", "--report", "r.xml", *agent("say()")).returncode == 0
    assert Path("r.xml").read_text().startswith("<?xml")
    done = run("watch", "--report", "jsonl:same", "--record", "same", *agent("say()"))
    assert (done.returncode, "would overwrite" in done.err) == (2, True)
