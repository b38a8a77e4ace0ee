"""Traces from the example harness, whole and damaged. The contract's examples pin each rule."""

import json

import pytest

import wirevet
from mines_support import played, trial_with
from support import codes, figures, lines, run_json

CONTRACT = "telemetry.mines-trace"


def check(rows):
    return wirevet.check_stream(lines(*rows), contract=CONTRACT)


def test_the_harness_is_detected_and_clean():
    rows = [row for trial in played() for row in trial.trace]
    result = run_json("check", stdin=lines(*rows))
    assert result["summary"]["accepted"] == len(rows)
    assert result["findings"] == []
    health = figures(result["health"])
    assert health["mines_trials_complete"] == (1, "green")
    outcomes = [trial.outcome() for trial in played()]
    for label, column in (
        ("mine_trigger", "mine_triggered"),
        ("false_flag", "false_flag_count"),
        ("scan_success", "scan_count"),
    ):
        assert health[f"mines_{label}"][0] == sum(each[column] for each in outcomes) > 0


EXACT_FIELDS = [
    *("turnAfter", "controllerTurn", "seed", "flagCount", "scanCount", "scansRemaining"),
    *("rawSafeTiles", "safeTilesAfterOpening", "illegalActionCount"),
    *("attemptedX", "attemptedY", "actionIndex", "appliedX", "appliedY", "appliedIndex"),
]


@pytest.mark.parametrize("field", EXACT_FIELDS)
def test_one_wrong_number_is_found_on_any_row_and_does_not_spread(field):
    trace, _ = trial_with("scan", "flag", "mine_triggered")
    for index, row in enumerate(trace):
        result = check([*trace[:index], row | {field: row[field] + 1}, *trace[index + 1 :]])
        assert 1 <= result.counts.rejected <= 2, (index, codes(result))
        assert "rule_error" not in codes(result)


def dropped(trace, i):
    return trace[:i] + trace[i + 1 :]


def doubled(trace, i):
    return trace[: i + 1] + trace[i:]


def swapped(trace, i):
    rows = list(trace)
    rows[i - 1], rows[i] = rows[i], rows[i - 1]
    return rows


@pytest.mark.parametrize("damage", [dropped, doubled, swapped])
def test_a_row_out_of_place_is_an_error(damage):
    trace, _ = trial_with("flag", "mine_triggered")
    for index in range(len(trace)):
        findings = check(damage(trace, index)).all_findings
        assert "error" in {finding.severity for finding in findings}, index


def test_interleaved_trials_are_named():
    one, other = trial_with("mine_triggered")[0], trial_with("full_clear")[0]
    result = check([*one[:2], *other, *one[2:]])
    assert sorted(codes(result)) == [*["mines_trial_incomplete"] * 2, "mines_trial_repeated"]
    assert figures(result.health)["mines_trials_complete"] == (pytest.approx(1 / 3), "red")


def test_a_line_cut_short_is_one_finding():
    trace, _ = trial_with("mine_triggered")
    result = check([trace[0], json.dumps(trace[1]).encode()[:80], *trace[2:]])
    assert (result.counts.rejected, len(codes(result))) == (1, 1)


def sensed(*readings):
    """A full clear whose turns after the opening are calm, but for these changes."""
    trace, _ = trial_with("full_clear")
    calm = {
        "frontierSize": 9,
        "meanFrontierConfidence": 1,
        "actionPressure": 0.1,
        "actionConfidence": 1,
        "actionGradientMagnitude": 0.1,
    }
    for row in trace[1:]:
        row |= calm
    for row, reading in zip(trace[1:], readings, strict=False):
        row |= reading
    result = check(trace)
    assert codes(result) == []
    counts = {name.removeprefix("mines_"): x for name, (x, _) in figures(result.health).items()}
    assert counts["safe_reveal"] == len(trace)
    return counts


@pytest.mark.parametrize(
    ("reading", "risky"),
    [
        ({"actionPressure": 1.2}, 1),
        ({"actionPressure": 1.199}, 0),
        ({"actionPressure": None, "actionConfidence": 0}, 1),
        ({"meanFrontierConfidence": 0.499}, 1),
        ({"meanFrontierConfidence": 0.5}, 0),
        ({"actionGradientMagnitude": 0.5}, 1),
        ({"actionGradientMagnitude": None}, 0),
        ({"actionGradientMagnitude": None, "actionPressure": 3}, 1),
    ],
)
def test_a_reveal_is_risky_under_any_sensor_warning(reading, risky):
    assert sensed(reading)["risky_reveal"] == risky


@pytest.mark.parametrize(
    ("trouble", "label"),
    [
        ({"meanFrontierConfidence": 0.2}, "confidence_loss"),
        ({"frontierSize": 2}, "frontier_collapse"),
    ],
)
def test_a_spell_of_trouble_counts_once_and_so_does_its_end(trouble, label):
    counts = sensed(trouble, trouble)
    assert (counts[label], counts["recovery"]) == (1, 1)
    assert counts["confidence_loss"] + counts["frontier_collapse"] == 1


def test_the_id_must_spell_the_seed():
    trace, _ = trial_with("scan")
    result = check([row | {"seed": row["seed"] + 1} for row in trace])
    assert {each.status for each in result.verdicts} == {"rejected"}
    assert result.verdicts[0].findings[0].code == "mines_identity"
