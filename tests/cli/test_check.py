import contextlib
import gzip
import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

from support import WIREVET, eventually, lines, run, run_json, run_jsonl, say, solve

MESSAGES = [solve(), solve(terminationReason="goal"), solve(pctSameH=0.9)]
TEXT = lines(*MESSAGES).decode()


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.rstrip().encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(TEXT.encode()),
        json.dumps(MESSAGES).encode(),
        json.dumps(MESSAGES, indent=2).encode(),
    ],
    ids=["plain", "no-newline", "bom", "utf-16", "gzip", "array", "indented"],
)
def test_every_form_of_file_and_stdin_gives_the_same_verdicts(data):
    Path("input").write_bytes(data)
    records = run_jsonl("check", "input", "-", stdin=data)
    assert [each["status"] for each in records] == ["accepted", "rejected", "accepted"] * 2
    assert [each["file"] for each in records] == ["input"] * 3 + ["<stdin>"] * 3


def test_a_verdict_record():
    (record,) = run_jsonl("check", stdin=b"\n" + lines(solve(terminationReason="goal")))
    assert record == {
        "kind": "message",
        "file": "<stdin>",
        "line": 2,
        "contract": "solver.complete",
        "version": 1,
        "status": "rejected",
        "values": {},
        "findings": [
            {
                "code": "partial_fields",
                "severity": "warning",
                "path": "/metrics/searchHealth",
                "message": "Partial fields present (10/11)",
            },
            {
                "code": "invalid_enum",
                "severity": "error",
                "path": "/metrics/searchHealth/terminationReason",
                "message": '"goal" was retired; use "goal_found"',
            },
        ],
    }


def test_each_kind_of_bad_line_is_one_rejected_message():
    bad = {
        "invalid_json": b'{"a": "\xff"}',
        "truncated_json": b'{"type": "comp',
        "too_deep": b"[" * 101 + b"]" * 101,
        "too_large": b'"' + b"x" * 2000 + b'"',
    }
    records = run_jsonl("check", "--max-message-bytes", 1000, stdin=lines(*bad.values(), solve()))
    assert [[f["code"] for f in each["findings"]] for each in records] == [
        *([code] for code in bad),
        [],
    ]


@pytest.mark.parametrize(
    ("messages", "options", "code"),
    [
        ([solve()], [], 0),
        ([solve(pctSameH=0.9)], [], 0),
        ([solve(pctSameH=0.9)], ["--fail-on", "warning"], 1),
        ([solve(terminationReason="error")], [], 0),  # red health is not a failed check
        ([solve(searchHealthVersion=2)], [], 1),
        ([{"error": "it broke"}], [], 1),
        ([], [], 1),
    ],
)
def test_exit_codes(messages, options, code):
    assert run("check", *options, stdin=lines(*messages)).returncode == code


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["missing.jsonl"], "cannot read missing.jsonl: No such file or directory"),
        (["."], "cannot read .: it is a folder"),
        (["--contract", "solver.compete"], 'did you mean "solver.complete"?'),
        (["--contracts", "nowhere"], "there is no contracts folder nowhere"),
        (["--schema", "nothing.json"], "cannot read nothing.json"),
        (["--config", "nothing.toml"], "cannot read nothing.toml"),
    ],
)
def test_a_job_that_cannot_be_done_is_one_sentence(arguments, complaint):
    done = run("check", *arguments)
    assert (done.returncode, done.out, done.err.count("\n")) == (2, "", 1)
    assert complaint in done.err


def test_cut_gzip_reports_what_it_held_and_fails():
    data = lines(*(solve(nodesExpanded=n + 1) for n in range(3000)))
    done = run("check", stdin=gzip.compress(data)[:-200])
    assert done.returncode == 2 and "cut short" in done.err and "accepted" in done.out


@pytest.mark.parametrize("command", ["check", "check --jobs 2", "send"])
def test_no_report_of_a_broken_off_run_passes(command, request):
    Path("cut.gz").write_bytes(gzip.compress(lines(solve()))[:-6])
    Path("good").write_bytes(lines(solve()))
    server = ["--server", request.getfixturevalue("service").address] if command == "send" else []
    reports = ["--report", "r.xml", "--report", "r.sarif"]
    (finding,) = run_json(*command.split(), *server, "cut.gz", "good", *reports)["findings"]
    assert finding["message"].endswith("cut short; not checked: good")
    assert 'failures="1"' in Path("r.xml").read_text()
    assert '"executionSuccessful": false' in Path("r.sarif").read_text()


def test_formats_without_a_schema_is_refused():
    assert "goes with --schema" in run("check", "--formats").err


def test_text_groups_repeats_with_true_counts_and_ends_with_the_banner():
    messages = [solve(hMin=str(n % 7)) for n in range(7000)]
    out = run("check", stdin=lines(solve(), *messages)).out
    assert "<stdin>:2: error wrong_type at /metrics/searchHealth/hMin (7,000 times)" in out
    assert 'found the string "0"  [1,000 times, lines 2, 9, 16, 23, 30, …]' in out
    assert "and 3,000 more" in out
    assert len(out.splitlines()) < 20
    assert out.rpartition("\n\n")[2].startswith("Health: RED\n")


def test_json_caps_its_list_but_not_its_counts_and_keeps_rare_findings():
    result = run_json("check", stdin=lines(say(), *[b"junk"] * 1500, b'{"type": "assi'))
    assert result["summary"] == {"messages": 1502, "accepted": 1, "rejected": 1501, "ignored": 0}
    assert result["findings_capped"] and result["finding_counts"]["invalid_json"] == 1500
    assert len(result["findings"]) + result["findings_omitted"] == 3002
    assert [each["code"] for each in result["findings"][-2:]] == [
        "stream_chunk_truncated",
        "stream_unfinished",
    ]


def test_with_a_schema_a_document_is_one_message():
    Path("list.json").write_text('{"type": "array", "maxItems": 2}')
    assert (
        run_json("check", "--schema", "list.json", stdin=b"[\n{},\n{}\n]")["summary"]["accepted"]
        == 1
    )
    result = run_json("check", "--schema", "list.json", stdin=b"[{}]\n[1, 2, 3]\n")
    assert [(each["line"], each["code"]) for each in result["findings"]] == [
        (2, "schema_violation")
    ]


def test_a_closed_pipe_is_quiet():
    Path("many.jsonl").write_bytes(lines(solve()) * 5000)
    command = [*WIREVET, "check", "many.jsonl", "--format", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 2


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        seen += os.read(terminal, 65536)
    return seen


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_on_a_terminal_unless_refused(no_color):
    ours, theirs = pty.openpty()
    environment = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run(
        [*WIREVET, "check"], input=b'{"hindsight_credit": 0.12}', stdout=theirs, env=environment
    )
    os.close(theirs)
    shown = read_until(ours, b"reward_conformance")
    os.close(ours)
    assert (b"\x1b[34mHind: +0.120" in shown) == (b"\x1b" in shown) == (not no_color)


def test_a_long_input_gets_a_progress_bar_on_a_terminal():
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [*WIREVET, "check"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=theirs,
        env=environment,
    ) as process:

        def shown():
            process.stdin.write(lines(solve()))
            process.stdin.flush()
            with contextlib.suppress(BlockingIOError):
                return b"<stdin>" in os.read(ours, 65536)

        eventually(shown)
        assert b"Health: GREEN" in process.communicate()[0]
    os.close(ours)
    os.close(theirs)


def test_a_misspelt_keyword_in_a_plain_schema_is_pointed_out():
    Path("s.json").write_text('{"requried": ["x"], "format": "email"}')
    done = run("check", "--schema", "s.json", stdin=b'"nobody"')
    assert done.returncode == 0 and 'did you mean "required"' in done.err
    assert run("check", "--schema", "s.json", "--formats", stdin=b'"nobody"').returncode == 1


def test_ctrl_c_reports_what_was_read():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*WIREVET, "check", "--format", "jsonl"], **pipes) as process:
        process.stdin.write(lines(say()))
        process.stdin.flush()
        process.stdout.readline()
        status = Path(f"/proc/{process.pid}/stat")
        eventually(lambda: status.read_text().split()[2] == "S")  # waiting for more input
        process.send_signal(signal.SIGINT)
        assert b"stream_unfinished" in process.stdout.read()
    assert process.returncode == 130
