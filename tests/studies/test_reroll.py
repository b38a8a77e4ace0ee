import itertools
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from mines_support import write_outcomes
from wirevet import WirevetError
from wirevet.cli.study.reroll import command

CELLS = list(
    itertools.product(
        ("doc_default", "blur_noise_cliff"), ("clustered", "dense", "easy_sparse", "other")
    )
)
SIX = [each for each in CELLS if "other" not in each]


def slate(name, deltas, seeds=range(1000, 1004), last=None):
    """sundog_lean leads naive_pressure by a delta in each cell, and the controller by 4 more."""
    cells = zip(SIX if len(deltas) <= 6 else CELLS, deltas, strict=False)
    rows = [
        {"preset": preset, "sensorCell": sensor, "mode": mode, "seed": seed}
        | {"budgetAdjustedSafeTiles": 30 + lead, "sigma": 1, "sigmaNoise": 0.1, "dropoutRate": 0.1}
        | {"usesPrivileged": False}
        for (sensor, preset), delta in cells
        for mode, lead in (
            ("naive_pressure", 0),
            ("sundog_controller", delta - 4),
            ("sundog_lean", delta),
        )
        for seed in seeds
    ]
    rows[-1] |= last or {}
    write_outcomes(Path(name), rows)
    return name


def reroll(*arguments):
    arguments = ["--min-seeds", "4", *arguments]
    return CliRunner().invoke(command, arguments, catch_exceptions=False, standalone_mode=False)


@pytest.mark.parametrize(
    ("deltas", "last", "outcome"),
    [
        ([0, 0, 1, 2, -1, -1], None, "PASS"),
        ([0, 1, 2, -0.5, -1, -1], None, "FAIL"),
        ([5, 5, 5, 5, 5, -1.25], None, "FAIL"),
        ([5, 5, 5, 5, 5], None, "UNDECIDED"),
        ([5, -2], None, "FAIL"),
        ([1] * 6 + [-1] * 2, None, "PASS"),
        ([1] * 5 + [-1] * 3, None, "FAIL"),
        ([5] * 6, {"sigma": 0.5}, "UNDECIDED"),
        ([5] * 6, {"usesPrivileged": True}, "UNDECIDED"),
        ([5] * 6, {"seed": 9}, "UNDECIDED"),
    ],
)
def test_four_of_six_cells_must_hold_and_none_may_be_bad(deltas, last, outcome):
    done = reroll(slate("t.csv", deltas, last=last), "--format", "json")
    assert json.loads(done.stdout)["modes"] == {"sundog_lean": outcome}
    assert done.return_value == (outcome != "PASS")


def test_the_diagnosis_is_reported_and_does_not_decide():
    text = reroll(slate("t.csv", [1] * 6)).stdout
    assert "PASS: sundog_lean" in text
    assert "PASS diagnosis_clustered" in text
    assert "FAIL diagnosis_sparse (does not decide)" in text


def test_a_reroll_needs_fresh_seeds():
    again = slate("again.csv", [1] * 6)
    assert reroll(again, "--earlier", slate("first.csv", [1], range(4))).return_value == 0
    with pytest.raises(WirevetError, match=r"shares 1 seed with first.csv \(1003\)"):
        reroll(again, "--earlier", slate("first.csv", [1], range(1003, 1007)))
