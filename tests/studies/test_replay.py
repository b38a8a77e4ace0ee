import gzip
import json
from pathlib import Path

import pytest

import wirevet
from mines_support import Cell, Trial, played, trial_with, write_outcomes
from support import lines, run
from wirevet.cli.study.tables import read_table
from wirevet.contracts.catalog import Catalog
from wirevet.model.errors import WirevetError
from wirevet.studies.fnv import fnv1a
from wirevet.studies.replay import verify


def replay(rows, outcomes):
    write_outcomes(Path("trials.csv"), outcomes)
    return verify([lines(*rows)], read_table("trials.csv", None))


def differing(result):
    return [each.field for mismatch in result.mismatches for each in mismatch.differences]


def test_fnv1a_gives_the_published_values():
    assert [fnv1a(text) for text in ("", "a", "foobar")] == [0x811C9DC5, 0xE40C292C, 0xBF9CF968]
    assert fnv1a("bar", fnv1a("foo")) == fnv1a("foobar")


def test_the_harness_and_the_study_hash_alike():
    rows = [row for trial in played() for row in trial.trace]
    result = replay(rows, [trial.outcome() for trial in played()])
    assert (result.passed, result.verified) == (True, len(played()))


@pytest.mark.parametrize(("reading", "text"), [(2.0, "2"), (1e-5, "0.00001"), (-1e-7, "-1e-7")])
def test_numbers_are_hashed_as_javascript_prints_them(reading, text):
    step = {
        "trialId": "t",
        "turnAfter": 1,
        "appliedActionType": "scan",
        "appliedX": 0,
        "appliedY": 3,
        "scansRemaining": 2,
        "scanReading": reading,
        "terminalAfter": "turn_cap",
    }
    hashed = '[{"turn":1,"type":"scan","x":0,"y":3,"outcome":"","scansRemainingAfter":2,'
    digest = fnv1a(f'{hashed}"scanReading":{text}}}]')
    trial = {"trialId": "t", "actionTraceHash": f"{digest:08x}", "terminal": "turn_cap", "turns": 1}
    assert replay([step], [trial]).passed


@pytest.mark.parametrize(
    ("field", "value"),
    [("appliedX", 99), ("scanReading", 0.123), ("scansRemaining", 9), ("appliedY", "four")],
)
def test_a_changed_action_changes_the_hash(field, value):
    trace, outcome = trial_with("scan", "mine_triggered")
    next(row for row in trace if row["appliedActionType"] == "scan")[field] = value
    assert differing(replay(trace, [outcome])) == ["action_trace_hash"]


@pytest.mark.parametrize(
    "column",
    [
        *("turns", "seed", "controller_turns", "reveal_count", "flag_count", "false_flag_count"),
        *("scan_count", "scan_budget", "illegal_action_count", "opening_safe_count"),
        *("raw_safe_tiles", "safe_tiles_after_opening", "budget_adjusted_safe_tiles"),
    ],
)
def test_each_counter_is_held_against_the_trace(column):
    trace, outcome = trial_with("scan", "flag")
    result = replay(trace, [outcome | {column: outcome[column] + 1}])
    assert result.mismatches[0].differences == [(column, outcome[column] + 1, outcome[column])]
    assert not result.passed


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"terminal": "turn_cap"}, ["terminal", "board cleared"]),
        ({"mine_count": 1}, ["board cleared"]),
        ({"height": 20}, ["opening tile", "board cleared"]),
        ({"turns": ""}, ["turns"]),
        ({"action_trace_hash": ""}, ["action_trace_hash"]),
    ],
)
def test_the_ending_and_the_board_are_held_against_the_trace(changes, expected):
    trace, outcome = trial_with("full_clear")
    assert differing(replay(trace, [outcome | changes])) == expected


def test_a_trace_without_its_last_row_fails():
    trace, outcome = trial_with("mine_triggered")
    assert {"action_trace_hash", "terminal", "turns"} <= {*differing(replay(trace[:-1], [outcome]))}


def test_a_recurring_id_is_paired_in_order():
    (one, first), (other, second) = trial_with("mine_triggered"), trial_with("full_clear")
    renamed = [row | {"trialId": first["trial_id"]} for row in other]
    assert replay(one + renamed, [first, second | {"trial_id": first["trial_id"]}]).verified == 2


def test_what_has_no_partner_is_listed_and_alone_is_no_pass():
    (one, first), (other, second) = trial_with("mine_triggered"), trial_with("full_clear")
    result = replay(one, [first, second])
    assert (result.passed, result.without_trace) == (True, [second["trial_id"]])
    result = replay(other, [first])
    assert (result.passed, result.without_trial) == (False, [second["trial_id"]])


def test_a_line_that_is_no_trace_row_fails():
    trace, outcome = trial_with("mine_triggered")
    result = replay([*trace, b"{broken", [1], {"trialId": 7}], [outcome])
    assert (result.passed, result.verified, len(result.unreadable)) == (False, 1, 3)


def test_a_table_without_hashes_is_refused():
    trace, outcome = trial_with("mine_triggered")
    del outcome["action_trace_hash"]
    with pytest.raises(WirevetError, match='no column "action_trace_hash"'):
        replay(trace, [outcome])


def test_the_command_names_both_places_and_exits_1():
    trace, outcome = trial_with("mine_triggered")
    Path("t.jsonl.gz").write_bytes(gzip.compress(lines(*trace)))
    write_outcomes(Path("t.csv"), [outcome | {"turns": 99}])
    done = run("study", "replay", "t.jsonl.gz", "t.csv")
    assert done.returncode == 1
    assert done.out.splitlines() == [
        f"t.csv:2: mismatch: {outcome['trial_id']}",
        f"    turns is 99, but {len(trace)} by t.jsonl.gz:1",
        "0 trials verified, 1 mismatched",
    ]
    result = json.loads(run("study", "replay", "t.jsonl.gz", "t.csv", "--format", "json").out)
    assert result["passed"] is False
    assert result["mismatches"][0]["differences"] == [
        {"field": "turns", "trial": 99, "trace": len(trace)}
    ]


URL = "https://example.test/mines?preset=easy_sparse&sensor=doc_default&mode=naive_pressure&seed=1"


def linked(**changes):
    trial = Trial(Cell(9, 10, 3, 1, 0.1, 0.1, 0), "naive_pressure", 1)
    return trial.trace, trial.outcome() | {
        "preset": "easy_sparse",
        "sensor_cell": "doc_default",
    } | changes


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"replay_url": URL}, None),
        ({"replay_url": ""}, None),
        ({"replay_url": f"{URL}&compare=x&sigma=1.0&dropout=.1&mine_count=10#top"}, None),
        ({"replay_url": f"{URL}&sigma_noise=0.5", "sigma_noise": 0.5}, None),
        ({"replay_url": URL + "1"}, 'has seed "11", but the trial has "1"'),
        ({"browser_replay_url": URL.replace("mode=naive_pressure&", "")}, "has mode null"),
        ({"replay_url": URL.replace("easy_sparse", "dense")}, 'has preset "dense"'),
        ({"replay_url": f"{URL}&dropout=0.2"}, 'has dropout "0.2", but the trial has 0.1'),
        ({"replay_url": f"{URL}&delay=none"}, 'has delay "none"'),
        ({"replay_url": URL, "sigma_noise": 0.5}, "leaves out sigma_noise, so it plays 0.1"),
        ({"browser_replay_url": URL, "sigma_noise": 0.5}, None),
        ({"replay_url": URL, "harness_replay_command": f'replay "{URL}"'}, None),
        ({"replay_url": URL, "harness_replay_command": f"replay '{URL}2'"}, "the replay command"),
    ],
)
def test_check_holds_a_replay_url_against_its_row(changes, message):
    verdict = wirevet.check(linked(**changes)[1], "telemetry.mines-trial")
    assert verdict.status == "accepted"
    assert [(x.code, message in x.message) for x in verdict.findings] == (
        [("mines_replay_url", True)] if message else []
    )


@pytest.mark.parametrize(
    ("changes", "passed", "message"),
    [
        ({"browser_replay_url": URL + "1"}, False, 'has seed "11"'),
        ({"browser_replay_url": URL, "sigma": 2, "delay_steps": 1}, True, "lacks sigma=2&delay=1"),
    ],
)
def test_a_wrong_url_fails_the_replay_and_a_short_one_is_a_warning(changes, passed, message):
    trace, outcome = linked(**changes)
    write_outcomes(Path("t.csv"), [outcome])
    result = verify([lines(*trace)], read_table("t.csv", None), Catalog())
    (finding,) = result.url_findings
    assert (result.passed, finding.line, message in finding.message) == (passed, 2, True)
