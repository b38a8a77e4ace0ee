import csv
import json
import re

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


def test_the_comparisons_have_the_recorded_intervals_and_no_mode_is_retired(traffic):
    folder = traffic / "mines/envelope"
    result = run_json("study", "envelope", folder / "trial-outcomes.csv")
    ours = {
        (x["cell_id"], x["mode"]): [x["delta"], x["ci_low"], x["ci_high"]]
        for x in result["comparisons"]
        if (x["baseline"], x["column"]) == ("naive_pressure", "budget_adjusted_safe_tiles")
    }
    assert ours == {
        (row["cell_id"], row["mode"]): [
            float(row[f"budget_delta_vs_naive_{part}"]) for part in ("mean", "ci_low", "ci_high")
        ]
        for row in rows_of(folder / "envelope.csv")
    }
    assert result["retired"] == []


def test_the_page_leads_with_the_published_failure(traffic, tmp_path):
    files = [
        x for name in ("best", "worst") for x in sorted(traffic.glob(f"mines/replay-{name}/*"))
    ]
    assert run("study", "replay", *files, "--html", tmp_path / "page.html").returncode == 0
    data = re.search(r'application/json">(.*?)</script>', (tmp_path / "page.html").read_text())
    assert [(x["role"], x["seed"]) for x in json.loads(data[1])["matches"]] == [
        ("failure", "39"),
        ("success", "47"),
    ]
