import csv
import json
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import wirevet
from mines_support import played, trial_with
from support import lines
from wirevet import WirevetError
from wirevet.cli.study.events import command
from wirevet.studies.events import metrics
from wirevet.studies.events.trials import EVENTS, Reveal, Trial

TRIALS = [each for each in played() if each.cell == played()[-1].cell or each.seed == 0]
ROWS = [row for trial in TRIALS for row in trial.trace]


def events(rows, *arguments):
    Path("t.jsonl").write_bytes(lines(*rows))
    arguments = ["t.jsonl", *arguments]
    return CliRunner().invoke(command, arguments, catch_exceptions=False, standalone_mode=False)


def tables(rows, *arguments):
    return json.loads(events(rows, *arguments, "--format", "json").stdout)


def test_the_rates_add_up_to_the_counts_of_check():
    rates, counts = tables(ROWS)["rates"], wirevet.check_stream(ROWS).values
    totals = {x: sum(row[f"{x}_per_trial"] * row["trials"] for row in rates) for x in EVENTS}
    assert totals == pytest.approx({event: counts[event] for event in EVENTS})
    assert sum(map(bool, totals.values())) >= 7


def test_the_rates_of_one_trial_and_the_contracts_thresholds():
    trace, outcome = trial_with("scan", "mine_triggered")
    Path("wirevet.toml").write_text(
        '[override."telemetry.mines-trace"]\n'
        "thresholds = { risky_pressure = -99, collapsed_frontier = -1 }\n"
    )
    (row,) = tables(trace)["rates"]
    first_reveal = [each["appliedActionType"] for each in trace[1:]].index("reveal")
    assert row["hazardous_reveal_rate"] == 1 / (outcome["reveal_count"] - 1)
    assert row["safe_tiles_per_scan"] == outcome["safe_tiles_after_opening"] / outcome["scan_count"]
    assert row["budget_adjusted_safe_tiles"] == outcome["budget_adjusted_safe_tiles"]
    assert (row["survival_rate"], row["risky_reveal_rate"]) == (0, 1)
    assert row["turns_before_risk"] == first_reveal


def test_deltas_use_only_the_seeds_that_both_played():
    last = {(x.mode, x.seed): x for x in TRIALS if x.cell == TRIALS[-1].cell}
    chosen = [("oracle_safe", 0), ("oracle_safe", 1), ("naive_pressure", 1), ("naive_pressure", 2)]
    (row,) = tables([row for key in chosen for row in last[key].trace])["matched"]
    own, other = (last[key].outcome()["raw_safe_tiles"] for key in chosen[1:3])
    assert (row["baseline"], row["pairs"]) == ("naive_pressure", 1)
    assert row["raw_safe_tiles"] == own - other > 0


def test_a_sweep_counts_a_mine_without_a_reading_as_missed():
    sensed = [(0.2, False), (1.0, False), (0.3, False), (1.0, True), (1.5, True), (None, True)]
    trial = Trial("t", reveals=[Reveal({"pressure": x}, hit) for x, hit in sensed])
    shown = ("warnings", "precision", "recall", "false_alarm_rate", "unread")
    assert [
        [row[x] for x in shown] for row in metrics.sweep([trial], {"pressure": [1, 1.2, 9]})
    ] == [
        [3, 2 / 3, 2 / 3, 1 / 3, 1],
        [1, 1, 1 / 3, 0, 1],
        [0, None, 0, 0, 1],
    ]


@pytest.mark.parametrize("fault", ["counter", "first row", "last row", "torn line", "twice"])
def test_a_trial_with_an_error_is_left_out_whole(fault):
    (bad, outcome), (good, _) = trial_with("mine_triggered"), trial_with("full_clear")
    rows = {
        "counter": [*bad[:1], bad[1] | {"flagCount": 9}, *bad[2:], *good],
        "first row": bad[1:] + good,
        "last row": bad[:-1] + good,
        "torn line": [*bad[:1], b'{"phase": "exa', *bad[2:], *good],
        "twice": bad + bad,
    }[fault]
    done = events(rows, "--format", "json")
    result = json.loads(done.stdout)
    assert (done.return_value, result["trials"], result["left_out"]) == (
        1,
        1,
        [outcome["trial_id"]],
    )
    assert "1 trial left out; at line" in done.stderr


def test_the_files_hold_every_threshold():
    done = events(ROWS, "--out", "out", "--pressure", "1, 0.5", "--gradient", "2")
    with Path("out/sweeps.csv").open() as file:
        levels = {(row["signal"], row["threshold"]) for row in csv.DictReader(file)}
    assert levels == {("pressure", "0.5"), ("pressure", "1.0"), ("gradient", "2.0")}
    assert (done.return_value, "Deltas on matched seeds" in done.stdout) == (0, True)


def test_what_cannot_be_studied_is_refused():
    trace, _ = trial_with("mine_triggered")
    with pytest.raises(WirevetError, match="no whole trial; at line 1"):
        events([{"a": 1}])
    with pytest.raises(WirevetError, match='no whole trial of "naiv"'):
        events(trace, "--baseline", "naiv")
    with pytest.raises(click.BadParameter, match="not a list of numbers"):
        events(trace, "--pressure", "1,nan")
