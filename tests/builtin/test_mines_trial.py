"""Trial tables from the example harness. The contract's examples pin each rule."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import wirevet
from mines_support import EXAMPLES, Cell, Trial, played, trial_with, write_outcomes
from support import codes, figures, run, run_json

CONTRACT = "telemetry.mines-trial"


def camel_case(name):
    return re.sub(r"_(.)", lambda match: match[1].upper(), name)


@pytest.mark.parametrize("spell", [str, camel_case])
def test_either_vocabulary_is_detected_and_clean(spell):
    rows = [{spell(key): value for key, value in each.outcome().items()} for each in played()]
    rows[0][spell("action_trace_hash")] = "0012e456"  # text, although it reads as a number
    write_outcomes(Path("trials.csv"), rows)
    result = run_json("check", "trials.csv")
    assert (result["summary"]["accepted"], result["findings"]) == (len(rows), [])
    assert figures(result["health"])["mines_citable"] == (1, "green")


@pytest.mark.parametrize(
    "column",
    [
        "seed",
        *("turns", "controller_turns", "reveal_count", "flag_count", "scan_count", "scan_budget"),
        *("opening_safe_count", "raw_safe_tiles", "safe_tiles_after_opening"),
        *("budget_adjusted_safe_tiles", "width", "height", "mine_count"),
        *("survived", "full_clear", "mine_triggered", "uses_privileged"),
    ],
)
def test_one_wrong_cell_rejects_the_row(column):
    _, outcome = trial_with("scan", "mine_triggered")
    value = outcome[column]
    outcome[column] = not value if isinstance(value, bool) else value + 1
    verdict = wirevet.check(outcome, contract=CONTRACT)
    assert verdict.status == "rejected"
    assert all(code.startswith("mines_") for code in codes(verdict))


@pytest.mark.parametrize("settings", [{"sigma": 0.69}, {"noise": 0.049}, {"dropout": 0.049}])
def test_below_any_floor_a_trial_is_accepted_but_cannot_be_cited(settings):
    outcome = Trial(Cell(**settings), "naive_pressure", 1).outcome()
    verdict = wirevet.check(outcome, contract=CONTRACT)
    assert (verdict.status, codes(verdict)) == ("accepted", ["mines_below_floor"])
    assert verdict.values["citable"] is False


def harness(*arguments):
    command = [sys.executable, EXAMPLES / "mines_harness.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_the_harness_writes_files_that_agree():
    assert harness("--out", "run", "--seeds", "2").stdout == "12 trials written to run\n"
    done = run("study", "replay", "run/step-traces.jsonl", "run/trial-outcomes.csv")
    assert (done.returncode, done.out) == (0, "12 trials verified, 0 mismatched\n")
    assert harness("--seeds", "2").stdout == Path("run/step-traces.jsonl").read_text()


def test_the_harness_reports_to_a_service(service):
    done = harness("--server", service.address, "--seeds", "1")
    assert done.stdout == "6 trials: 6 accepted, 0 rejected, 0 dropped\n"


def test_the_harness_refuses_a_board_without_room():
    done = harness("--mines", "81")
    assert (done.returncode, "leave a tile free" in done.stderr) == (2, True)


def test_the_oracle_clears_every_board_and_pressure_beats_chance():
    def safe_tiles(mode):
        return [Trial(Cell(), mode, seed).outcome()["raw_safe_tiles"] for seed in range(20)]

    assert set(safe_tiles("oracle_safe")) == {71}
    assert sum(safe_tiles("naive_pressure")) > sum(safe_tiles("random_reveal"))
