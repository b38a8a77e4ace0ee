import csv
import json

import pytest

from support import figures, run, run_json

# They describe modes that the recorded trials leave out.
ABSENT_MODES = ("threshold_", "oracle_")


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_no_trace_or_trial_row_has_a_finding(traffic):
    files = [*traffic.glob("mines/*/step-traces.jsonl"), *traffic.glob("mines/*/trial-*.csv")]
    result = run_json("check", *files)
    assert result["summary"]["accepted"] == result["summary"]["messages"] > 1500
    assert result["findings"] == []
    health = figures(result["health"])
    assert health["mines_trace_conformance"] == health["mines_trial_conformance"] == (1, "green")


@pytest.mark.parametrize("batch", ["traces", "replay-best", "replay-worst"])
def test_every_replay_hash_is_verified(traffic, batch):
    folder = traffic / "mines" / batch
    expected = json.loads((traffic / "mines/expected.json").read_text())["traces"][batch]
    result = run_json("study", "replay", folder / "step-traces.jsonl", folder / "trial-rows.csv")
    assert (result["passed"], result["verified"]) == (True, len(expected))


def test_the_envelope_is_the_recorded_one(traffic, tmp_path):
    folder = traffic / "mines/envelope"
    done = run(
        "study", "envelope", folder / "trial-outcomes.csv", "--out", tmp_path, "--format", "json"
    )
    ours, theirs = rows_of(tmp_path / "envelope.csv"), rows_of(folder / "envelope.csv")
    assert list(ours[0]) == list(theirs[0])
    assert ours == [
        {name: "" if name.startswith(ABSENT_MODES) else cell for name, cell in row.items()}
        for row in theirs
    ]
    result, recorded = json.loads(done.out), json.loads((folder / "verdict.json").read_text())
    assert result["verdict"] == recorded["verdict"]
    for name in ("best", "worst"):
        for column in ("cell_id", "mode", "budget_delta_vs_naive_mean", "representative_seed"):
            assert result[name][column] == recorded[f"{name}Cell"][column]
