import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from support import ABSENT, WIREVET, figures, lines, run, run_json, say, solve

BEGIN, END = "<!-- wirevet:begin -->", "<!-- wirevet:end -->"
SINK, BESIDE = Path("health.md"), Path("health.wirevet.json")


def check(*messages, source="default"):
    return run("check", "--sink", SINK, "--source", source, stdin=lines(*messages))


def block():
    (document,) = re.findall(r"```yaml\n(.*?)```", SINK.read_text(errors="replace"), re.DOTALL)
    return yaml.safe_load(document)


def test_both_files_hold_the_same_health():
    check(solve(pctSameH=0.9), source="solver-1")
    beside = json.loads(BESIDE.read_text())
    assert (beside["format_version"], beside["expires_at"], beside["level"]) == (1, None, "amber")
    assert (
        block()["indicators"]
        == beside["indicators"]
        == run_json("doctor", "--sink", SINK)["indicators"]
    )
    assert block()["status"]["stream_destination"] == "health.md"
    assert block()["status"]["result"] == {
        "representation": "binary",
        "value": 1,
        "updated_at": beside["updated_at"],
        "source": "solver-1",
    }
    assert "| search_health | amber | 0.000 | solver-1 |" in SINK.read_text()


@pytest.mark.parametrize("messages", [[solve(hMin=ABSENT)], []])
def test_red_and_unknown_are_zero(messages):
    check(*messages)
    assert block()["status"]["result"]["value"] == 0


def test_every_byte_outside_the_block_is_kept():
    before, after = (
        b"\xef\xbb\xbf# Mine\r\n\xff " + BEGIN.encode() + b" stray\r\n",
        b"\r\nno final newline",
    )
    SINK.write_bytes(before)
    SINK.chmod(0o640)
    check(solve())
    SINK.write_bytes(SINK.read_bytes() + after)
    check(solve(pctSameH=0.9))
    text = SINK.read_bytes()
    assert text.startswith(before) and text.endswith(END.encode() + b"\n" + after)
    assert text.count(END.encode()) == 1
    assert SINK.stat().st_mode & 0o777 == 0o640
    assert not list(Path().glob(".*.tmp"))


def test_a_linked_sink_stays_a_link():
    SINK.symlink_to("real.md")
    check(solve())
    assert SINK.is_symlink() and BEGIN in Path("real.md").read_text()


def test_a_producers_text_stays_text():
    name = f"a|b `` ``` <script> {END} \x1b[31m: *x* [l](u)\nnext"
    check(solve(), source=name)
    text = SINK.read_text()
    assert (text.count(END), text.count("```"), "<script>" in text, "\x1b" in text) == (
        1,
        2,
        False,
        False,
    )
    assert {line.count("|") for line in text.splitlines() if line.startswith("|")} == {7}
    assert block()["indicators"]["search_health"]["source"] == name
    assert "\x1b" not in run("doctor", "--sink", SINK).out


def test_a_command_replaces_only_what_its_own_source_measured():
    check(solve(hMin=ABSENT), source="a")
    check(solve(hMin=ABSENT), source="b")
    check(say(), source="b")
    check(solve(), source="b")
    indicators = block()["indicators"]
    assert {
        name: each["level"] for name, each in indicators["search_conformance"]["sources"].items()
    } == {
        "a": "red",
        "b": "green",
    }
    assert indicators["stream_validity"]["value"] == 1


def test_a_run_without_data_clears_green_but_not_trouble():
    check(solve(pctSameH=0.9))
    check()
    shown = figures(block())
    assert (shown["search_conformance"], shown["search_health"]) == (
        (None, "unknown"),
        (0, "amber"),
    )


def test_a_good_run_clears_unrecognised_input():
    check({"what": 1})
    assert run("doctor", "--sink", SINK).returncode == 1
    check(solve())
    assert run("doctor", "--sink", SINK).returncode == 0


def test_commands_at_the_same_time_lose_nothing():
    Path("in.jsonl").write_bytes(lines(solve()))
    command = [*WIREVET, "check", "in.jsonl", "--sink", str(SINK), "--source"]
    running = [subprocess.Popen([*command, f"s{n}"], stdout=subprocess.DEVNULL) for n in range(6)]
    assert [each.wait() for each in running] == [0] * 6
    assert len(block()["indicators"]["search_health"]["sources"]) == 6


def test_an_expected_source_is_missed_by_the_doctor_too():
    check(solve(), source="nightly")
    Path("wirevet.toml").write_text("[sources.nightly]\nexpected_within = 0.001")
    assert figures(run_json("doctor", "--sink", SINK))["source_presence"] == (0, "red")


@pytest.mark.parametrize(
    ("content", "complaint"), [("{", "damaged"), ('{"format_version": 2}', "newer wirevet")]
)
def test_a_sink_that_cannot_be_understood_is_left_alone(content, complaint):
    BESIDE.write_text(content)
    doctor, writer = run("doctor", "--sink", SINK), check(solve())
    assert (doctor.returncode, writer.returncode) == (3, 2)
    assert complaint in doctor.err and complaint in writer.err
    assert BESIDE.read_text() == content


def test_a_data_file_is_never_taken_for_a_sink():
    Path("in.jsonl").write_bytes(lines(solve()))
    assert run("check", "--sink", "in.jsonl", stdin=lines(solve())).returncode == 2
    assert Path("in.jsonl").read_bytes() == lines(solve())


def test_sinks_that_differ_only_in_suffix_stay_apart():
    check(solve(hMin=ABSENT))
    run("check", "--sink", "health.txt", stdin=lines(solve()))
    assert [run("doctor", "--sink", each).returncode for each in (SINK, BESIDE, "health.txt")] == [
        2,
        2,
        0,
    ]
