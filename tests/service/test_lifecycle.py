import gzip
import json
import signal
import subprocess
from pathlib import Path

import pytest

from support import ABSENT, WIREVET, eventually, figures, lines, run, run_json, say, solve
from wirevet_client import Client


def send(service, *messages, source="default"):
    return run("send", "--server", service.address, "--source", source, stdin=lines(*messages))


def test_three_kinds_of_message_reach_the_doctor(service):
    assert service.ready == {"grpc": service.address, "http": None}
    assert run("doctor", "--sink", service.sink).returncode == 3
    send(service, solve(), source="solver")
    send(service, say(), source="agent")
    send(service, {"hindsight_credit": 0.12, "scaffold_count": 2, "avg_scaffold_delay": 3.5})
    eventually(lambda: "hindsight_credit" in service.published()["indicators"])
    doctor = run("doctor", "--sink", service.sink)
    assert doctor.returncode == 0 and "Hind: +0.120 (2x, 3.5e)" in doctor.out
    assert run_json("doctor", "--sink", service.sink) == run_json(
        "doctor", "--server", service.address
    )
    send(service, solve(pctSameH=0.9), source="solver")
    assert run("doctor", "--server", service.address).returncode == 1
    send(service, solve(hMin=ABSENT), source="solver")
    assert run("doctor", "--server", service.address).returncode == 2


@pytest.mark.parametrize("format_", ["text", "jsonl"])
def test_send_prints_what_check_prints(service, format_):
    Path("in.jsonl").write_bytes(lines(solve(), b"", b"{", solve(hMin="0"), {"type": "pong"}))
    local = run("check", "in.jsonl", "--format", format_)
    remote = run("send", "in.jsonl", "--format", format_, "--server", service.address)
    assert (remote.out, remote.returncode) == (local.out, 1)


def test_the_block_comes_back_after_an_overwrite(service):
    send(service, solve())
    service.sink.write_text("# Somebody else's report")
    eventually(lambda: "search_health" in service.sink.read_text())
    assert service.sink.read_text().startswith("# Somebody else's report\n")


def test_sigterm_stops_cleanly_and_leaves_no_green(service):
    send(service, solve())
    with Client(service.address) as client:
        client.stream().send(say())  # left open
        assert service.stop() == 0
    assert service.process.stdout.read() == b""
    assert [json.loads(line)["event"] for line in service.log.read_text().splitlines()][
        -1
    ] == "stopped"
    assert run("doctor", "--sink", service.sink).returncode == 3
    assert "green" not in service.sink.read_text()


def test_a_live_service_keeps_its_sink_fresh_and_a_killed_one_expires(start_service):
    service = start_service("--sink-expiry", 2)
    send(service, solve())
    first = eventually(lambda: (each := service.published())["level"] == "green" and each)
    eventually(lambda: service.published()["written_at"] > first["expires_at"])
    service.kill()
    assert run("doctor", "--sink", service.sink).returncode == 3
    eventually(lambda: "expired" in run("doctor", "--sink", service.sink).out)

    run("check", "--sink", service.sink, "--source", "agent", stdin=lines(say()))
    assert figures(run_json("doctor", "--sink", service.sink))["search_health"] == (None, "unknown")


def test_other_writers_are_told_to_use_the_server(service):
    for command in (["check"], ["serve", "--listen", "127.0.0.1:0"]):
        done = run(*command, "--sink", service.sink, stdin=lines(solve()))
        assert done.returncode == 2 and "--server" in done.err


def test_a_taken_port_is_one_sentence(service):
    done = run("serve", "--listen", service.address)
    assert (done.returncode, done.out) == (2, "")
    cause = "Address already in use; choose another with --listen"
    assert done.err == f"wirevet: cannot listen on {service.address}: {cause}\n"


@pytest.mark.parametrize("sink", ["file/health.md", "folder"])
def test_a_sink_that_cannot_be_written_is_one_sentence(sink):
    Path("file").touch()
    Path("folder").mkdir()
    done = run("serve", "--listen", "127.0.0.1:0", "--sink", sink)
    assert (done.returncode, done.out, done.err.count("\n")) == (2, "", 1)
    assert f"cannot write the sink {sink}" in done.err


def test_the_service_outlives_a_failing_sink(service):
    service.sink.unlink()
    service.sink.mkdir()
    eventually(lambda: "sink_write_failed" in service.log.read_text())
    assert send(service, solve()).returncode == 0
    service.sink.rmdir()
    eventually(lambda: service.published()["level"] == "green")


def test_an_unreachable_service(service):
    service.stop()
    sent, doctor = (
        send(service, solve()),
        run("doctor", "--server", service.address, "--format", "json"),
    )
    assert (sent.returncode, doctor.returncode) == (2, 3)
    assert service.address in sent.err and sent.err.count("\n") == 1
    assert json.loads(doctor.out)["level"] == "unknown"


@pytest.mark.parametrize("through", ["server", "sink"])
def test_doctor_watch_follows_changes_and_the_end_of_the_service(service, through):
    where = service.address if through == "server" else str(service.sink)
    command = [*WIREVET, "doctor", "--watch", "--format", "json", f"--{through}", where]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as doctor:
        try:
            levels = (json.loads(line)["level"] for line in doctor.stdout)
            assert next(levels) == "unknown"
            send(service, solve())
            assert "green" in levels
            service.stop()
            assert "unknown" in levels
            doctor.send_signal(signal.SIGINT)
            assert doctor.wait(30) == 3
        finally:
            doctor.kill()


def test_the_demo_runs_real_producers():
    done = run("demo")
    assert done.returncode == 0
    for shown in ("Health: AMBER", "search_health", "stream_chunk_truncated", "Hind: +"):
        assert shown in done.out


def test_send_reports_what_a_cut_file_held_and_records_it_as_unfinished(service):
    data = gzip.compress(lines(*(say(str(n)) for n in range(3000))))[:-200]
    done = run("send", "--server", service.address, "--format", "json", stdin=data)
    assert done.returncode == 2 and "cut short" in done.err
    assert json.loads(done.out)["health"]["indicators"]["stream_completion"]["value"] == 0


@pytest.mark.parametrize("address", ["50051", "http://127.0.0.1:1", "127.0.0.1:99999"])
def test_an_address_must_be_host_and_port(address):
    assert "HOST:PORT, such as" in run("send", "--server", address).err
