import csv
import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

import wirevet
from mines_support import Cell, Trial, write_outcomes
from support import run
from wirevet.cli.study.tables import read_table
from wirevet.contracts.catalog import Catalog
from wirevet.model.errors import WirevetError
from wirevet.reports.styling import Painter
from wirevet.studies.envelope import export, report
from wirevet.studies.envelope.cell_map import draw_map
from wirevet.studies.envelope.plan import MINES_PLAN, read_plan
from wirevet.studies.envelope.verdict import study

MINES = replace(read_plan(MINES_PLAN), min_seeds=1)
BASE = Trial(Cell(), "naive_pressure", 0).outcome() | {
    "budget_adjusted_safe_tiles": 30,
    "false_flag_count": 0,
    "mine_triggered": False,
}
GAIN, LOSS = [2, 4, 3, 5, 2, 6, 3, 4, 6, 5], [-2, -7, -3, -7, 1, -2, -3, -4, -2, -1]


def cell(name, deltas, mode="sundog_lean", random_score=10, own=lambda seed: {}, **settings):
    """A mode that differs from naive_pressure by these deltas, seed by seed."""
    rows = []
    for seed, delta in enumerate(deltas):
        shared = BASE | settings | {"cell_id": name, "label": f"the {name} cell", "seed": seed}
        rows += [
            shared | {"mode": "naive_pressure"},
            shared | {"mode": "random_reveal", "budget_adjusted_safe_tiles": random_score},
            shared | {"mode": mode, "budget_adjusted_safe_tiles": 30 + delta} | own(seed),
        ]
    return rows


def envelope_of(rows, plan=MINES, catalog=None):
    write_outcomes(Path("trials.csv"), rows)
    return study(read_table("trials.csv", None, catalog), plan)


def graded(*arguments, **options):
    (row,) = envelope_of(cell("only", *arguments, **options)).rows
    return row


def shown(envelope):
    with Path("out.txt").open("w") as out:
        return report.as_text(envelope, Painter(out)) + report.as_markdown(envelope, "map.png")


@pytest.mark.parametrize(
    ("deltas", "options", "failed", "mechanisms"),
    [
        (GAIN, {}, [], "none"),
        ([1] * 10, {}, [], "none"),
        ([1] * 9 + [0], {}, ["gate_budget_vs_naive"], "none"),
        (GAIN, {"random_score": 34}, [], "none"),
        (GAIN, {"random_score": 35}, ["gate_budget_vs_random"], "controller_overcommitted"),
        (GAIN, {"delay_steps": 3}, ["gate_static_boundary"], "delay_misread"),
        (GAIN, {"own": lambda seed: {"false_flag_count": 1}}, [], "none"),
        (GAIN, {"own": lambda seed: {"false_flag_count": 2}}, ["gate_false_flags"], "overflagged"),
        (GAIN, {"own": lambda seed: {"mine_triggered": seed < 1}}, [], "none"),
        (
            GAIN,
            {"own": lambda seed: {"mine_triggered": seed < 2}},
            ["gate_mine_triggers"],
            "controller_overcommitted",
        ),
        ([20, -15] * 5, {}, ["gate_bootstrap"], "none"),
        (LOSS, {}, ["gate_budget_vs_naive", "gate_bootstrap"], "controller_overcommitted"),
    ],
)
def test_each_gate_alone_stops_a_candidate(deltas, options, failed, mechanisms):
    row = graded(deltas, **options)
    assert [gate for gate in MINES.gates if not row[gate]] == failed
    assert (row["candidate"], row["mechanism_codes"]) == (not failed, mechanisms)


def test_mechanisms_come_once_and_in_order():
    flagging = {"own": lambda seed: {"false_flag_count": 3}, "random_score": 40}
    row = graded(LOSS, mine_count=18, cluster_strength=0.5, sigma_noise=1, **flagging)
    assert row["mechanism_codes"] == (
        "frontier_ambiguity|field_uninformative|overflagged|controller_overcommitted"
    )


@pytest.mark.parametrize(
    ("deltas", "options", "cell_class", "seed"),
    [
        (GAIN, {"sigma": 3}, "candidate_positive", 5),
        (LOSS, {"sigma": 6}, "failure_regime", 1),
        ([-1] * 10, {}, "failure_regime", 0),
        ([3, -1, 0, 1, -3], {"sigma": 6}, "static_boundary", 2),
        ([3, 1, -1, -3], {"sigma": 3}, "watch_boundary", 1),
        ([0, 0], {}, "neutral", 0),
    ],
)
def test_classes_and_representative_seeds(deltas, options, cell_class, seed):
    row = graded(deltas, **options)
    assert (row["cell_class"], row["representative_seed"]) == (cell_class, seed)


def test_an_ungraded_mode_is_neither_candidate_nor_failure():
    rows = cell("a", GAIN, "sundog_controller") + cell("b", LOSS, "sundog_controller")
    envelope = envelope_of(rows + cell("c", [0, 0]))
    assert [row["cell_class"] for row in envelope.rows] == ["neutral"] * 3
    assert all(envelope.rows[0][gate] for gate in MINES.gates)
    assert (envelope.verdict, len(envelope.comparisons)) == ("NO_ENVELOPE", 1)


SQUARE = {"width": 10, "height": 10}


@pytest.mark.parametrize(
    ("settings", "status", "code"),
    [
        (SQUARE | {"mine_count": 17}, "likely_readable", ""),
        (SQUARE | {"mine_count": 18}, "watch_boundary", "frontier_ambiguity"),
        (SQUARE | {"mine_count": 24}, "do_not_use", "frontier_ambiguity"),
        ({"cluster_strength": 0.45}, "watch_boundary", "frontier_ambiguity"),
        ({"cluster_strength": 0.75}, "do_not_use", "frontier_ambiguity"),
        ({"width": 16, "height": 16}, "watch_boundary", "frontier_ambiguity"),
        ({"sigma": 2.9, "sigma_noise": 0.9, "dropout_rate": 0.34}, "likely_readable", ""),
        ({"sigma": 3}, "watch_boundary", "field_uninformative"),
        ({"sigma_noise": 1}, "watch_boundary", "field_uninformative"),
        ({"dropout_rate": 0.35}, "watch_boundary", "field_uninformative"),
        ({"sigma": 6}, "do_not_use", "field_uninformative"),
        ({"sigma_noise": 5}, "do_not_use", "field_uninformative"),
        ({"dropout_rate": 0.7}, "do_not_use", "field_uninformative"),
        ({"delay_steps": 1}, "watch_boundary", "delay_misread"),
        ({"delay_steps": 3}, "do_not_use", "delay_misread"),
        ({"scan_budget": 0}, "likely_readable", ""),
        ({"scan_budget": 1, "uses_scan": True}, "watch_boundary", "probe_budget_exhausted"),
        ({"scan_budget": 0, "uses_scan": True}, "do_not_use", "probe_budget_exhausted"),
    ],
)
def test_the_plan_and_the_contract_draw_the_same_boundary(settings, status, code):
    row = graded([0], **settings)
    assert (row["static_boundary_status"], row["static_boundary_mechanisms"]) == (status, code)
    trial = Trial(Cell(), "naive_pressure", 0).outcome() | settings
    trial |= {"static_boundary_status": status, "static_boundary_mechanisms": code.split()}
    trial["mine_density"] = trial["mine_count"] / (trial["width"] * trial["height"])
    trial["configured_scan_budget"] = trial["scan_budget"]
    assert wirevet.check(trial, contract="telemetry.mines-trial").findings == []


def test_the_order_of_rows_changes_nothing():
    rows = cell("a", [*GAIN, -9, 14]) + cell("b", LOSS)
    expected = export.as_json(envelope_of(rows))
    random.Random(1).shuffle(rows)
    assert export.as_json(envelope_of(rows)) == expected


def test_the_worst_cell_comes_first_and_a_weak_candidate_does_not_survive():
    weak = [6, -1, 4, 0, 5, -2, 3, 1, 4, 0]
    envelope = envelope_of(
        cell("weak", weak) + cell("good", GAIN) + cell("bad", LOSS) + cell("flat", [0, 1])
    )
    result, text = export.as_json(envelope), shown(envelope)
    assert (result["verdict"], result["counts"]["comparisons"]) == ("CONFIRM", 4)
    assert (result["worst"]["cell_id"], result["best"]["cell_id"]) == ("bad", "good")
    assert [(x["cell_id"], x["survives"]) for x in result["corrected"]] == [
        ("good", True),
        ("weak", False),
    ]
    assert text.index("the bad cell") < text.index("the good cell")
    assert "4 comparisons" in text


def test_a_positive_cell_is_withheld_without_a_negative_one():
    envelope = envelope_of(cell("good", GAIN) + cell("flat", [0, 0]))
    assert envelope.verdict == "NO_ENVELOPE"
    assert "withheld" in shown(envelope)
    assert "the good cell" not in shown(envelope)


def test_a_cell_below_the_floor_cannot_carry_the_verdict():
    envelope = envelope_of(cell("good", GAIN, sigma_noise=0) + cell("bad", LOSS))
    assert (envelope.verdict, envelope.candidates) == ("NO_ENVELOPE", [])
    assert "irreducibility floor" in shown(envelope)


def test_one_trial_below_the_floor_is_enough():
    rows = cell("good", GAIN, own=lambda seed: {"sigma": 0.1 if seed == 7 else 1})
    assert envelope_of(rows + cell("bad", LOSS)).verdict == "NO_ENVELOPE"


@pytest.mark.parametrize("mode", ["sundog_lean", "naive_pressure", "random_reveal"])
@pytest.mark.parametrize("name", ["good", "bad"])
@pytest.mark.parametrize("flag", [True, ""])
def test_one_privileged_trial_keeps_its_row_out_of_the_verdict(mode, name, flag):
    rows = cell("good", GAIN) + cell("bad", LOSS)
    assert envelope_of(rows).verdict == "CONFIRM"
    next(x for x in rows if (x["cell_id"], x["mode"], x["seed"]) == (name, mode, 7)).update(
        uses_privileged=flag
    )
    result = export.as_json(envelope_of(rows))
    (row,) = (each for each in result["rows"] if each["cell_id"] == name)
    assert (result["verdict"], row["candidate"], row["failure_regime"]) == ("NO_ENVELOPE", 0, 0)
    assert "privileged" in result["uncitable"][0]["reasons"][0]


@pytest.mark.parametrize("short", [None, "sundog_lean", "naive_pressure", "random_reveal"])
def test_a_candidate_needs_64_seeds_with_each_baseline(short):
    rows = cell("good", [2, 4] * 32) + cell("bad", [-2, -4] * 32)
    rows = [x for x in rows if (x["cell_id"], x["mode"], x["seed"]) != ("good", short, 9)]
    envelope = envelope_of(rows, read_plan(MINES_PLAN))
    assert envelope.verdict == ("NO_ENVELOPE" if short else "CONFIRM")
    assert ("Fewer than the plan's 64 matched seeds" in shown(envelope)) == bool(short)


def test_the_flagger_and_the_oracle_are_compared_raw_and_adjusted_and_gate_nothing():
    rows = cell("good", GAIN, raw_safe_tiles=30, own=lambda seed: {"raw_safe_tiles": 37})
    for mode, score, seeds in (("threshold_flagger", 40, 10), ("oracle_safe", 70, 5)):
        scores = {"budget_adjusted_safe_tiles": score, "raw_safe_tiles": score}
        other = {"mode": mode, "uses_privileged": mode == "oracle_safe", **scores}
        rows += [row | other for row in rows[: 3 * seeds : 3]]
    envelope = envelope_of(rows + cell("bad", LOSS))
    found = {
        (x["baseline"], x["column"].partition("_")[0]): (x["pairs"], x["delta"])
        for x in export.as_json(envelope)["comparisons"]
        if x["cell_id"] == "good"
    }
    assert (envelope.verdict, envelope.unpaired) == ("CONFIRM", [])
    assert (found["naive_pressure", "budget"], found["naive_pressure", "raw"]) == ((10, 4), (10, 7))
    assert (found["threshold_flagger", "budget"], found["oracle_safe", "budget"]) == (
        (10, -6),
        (5, -36.8),
    )
    assert (found["threshold_flagger", "raw"], found["oracle_safe", "raw"]) == ((10, -3), (5, -33))
    assert "-36.80" in shown(envelope)


@pytest.mark.parametrize(("adjusted", "unearned"), [(0, True), (1, False)])
def test_a_lead_that_scans_bought_is_unearned(adjusted, unearned):
    rows = cell("a", [adjusted] * 3, raw_safe_tiles=30, own=lambda seed: {"raw_safe_tiles": 33})
    assert ("unearned" in shown(envelope_of(rows))) == unearned


@pytest.mark.parametrize(
    ("lean", "minimal", "flags", "retired"),
    [
        ([4, -2], [3, -2], 0, ["sundog_minimal"]),
        ([3, -2], [4, -1], 0, ["sundog_lean"]),
        ([4, -2], [3, -1], 0, []),
        ([4, -2], [4, -2], 0, []),
        ([4], [3, -2], 0, []),
        ([4, -2], [3, -2], 2, []),
    ],
)
def test_a_mode_is_retired_only_if_dominated_in_every_cell(lean, minimal, flags, retired):
    rows = [
        row
        for mode, deltas, false_flags in (("lean", lean, flags), ("minimal", minimal, 0))
        for name, delta in zip("ab", deltas, strict=False)
        for row in cell(
            name,
            [delta] * 3,
            f"sundog_{mode}",
            own=lambda _, n=false_flags: {"false_flag_count": n},
        )
    ]
    envelope = envelope_of(rows)
    assert [each["mode"] for each in export.as_json(envelope)["retired"]] == retired
    assert ("Retire sundog" in shown(envelope)) == bool(retired)


def test_unpaired_and_duplicate_seeds_are_left_out_and_reported():
    rows = cell("a", [1, 2, 6, 50])
    del rows[9]
    rows.append(rows[2] | {"budget_adjusted_safe_tiles": 999})
    envelope = envelope_of(rows)
    result = export.as_json(envelope)
    assert (envelope.rows[0]["seed_count"], envelope.rows[0].delta) == (3, 3)
    assert result["unpaired"] == [
        {"cell_id": "a", "mode": "sundog_lean", "baseline": "naive_pressure", "seeds": [3]}
    ]
    assert result["duplicates"] == [
        {"cell_id": "a", "mode": "sundog_lean", "seed": 0, "line": 13, "kept_line": 4}
    ]
    assert "1 unpaired seed" in shown(envelope)
    assert "1 duplicate seed" in shown(envelope)


def test_a_cell_without_its_baseline_has_no_delta_and_no_blame():
    lonely = [row for row in cell("lonely", GAIN) if row["mode"] != "naive_pressure"]
    envelope = envelope_of(lonely + cell("a", LOSS))
    row = export.record(envelope, envelope.rows[1])
    assert (row["cell_id"], row["seed_count"], row["candidate"]) == ("lonely", 0, False)
    assert (row["budget_delta_vs_naive_mean"], row["mechanism_codes"]) == (None, "none")
    draw_map(envelope, Path("map.png"))
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")


def test_long_seeds_stay_apart():
    rows = [row | {"seed": 2**63 + row["seed"]} for row in cell("a", GAIN)]
    (row,) = envelope_of(rows).rows
    assert (row["seed_count"], row["representative_seed"]) == (10, 2**63 + 5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"budget_adjusted_safe_tiles": "lots"}, r"csv:4: budget_adjusted_safe_tiles must be a"),
        ({"budget_adjusted_safe_tiles": ""}, "csv:4: the trial has no budget_adjusted_safe_tiles"),
        ({"budget_adjusted_safe_tiles": 1e300}, "csv:4: budget_adjusted_safe_tiles is too large"),
        ({"mine_triggered": "maybe"}, "csv:4: mine_triggered must be true or false"),
        ({"sigma": "wide"}, "csv:4: sigma must be a finite number"),
        ({"seed": ""}, "csv:4: the trial has no seed"),
    ],
)
def test_a_bad_cell_is_named_by_its_line(change, message):
    with pytest.raises(WirevetError, match=message):
        envelope_of(cell("a", GAIN, own=lambda seed: {} if seed else change))


def test_a_table_that_allows_no_comparison_is_refused():
    with pytest.raises(WirevetError, match='no trial of "sundog_lean" or "sundog_minimal"'):
        envelope_of(cell("a", GAIN, mode="mine"))
    with pytest.raises(WirevetError, match="no graded trial shares its cell and seed"):
        envelope_of(cell("a", GAIN, own=lambda seed: {"seed": seed + 100}))


PLAN = """
cell = ["region", "load"]
mode = "policy"
seed = "day"
graded = ["new"]
primary = "saved"
delta.saved = { column = "hit_rate", baseline = "old" }
gate.worthwhile = { when = "saved >= 0.001 and ci_low > 0" }
failure = { when = "ci_high < 0", code = "thrashing" }
boundary = [{ code = "overload", unsafe = "load > 90" }]
"""


def caches(plan=PLAN, good_load=10):
    Path("plan.toml").write_text(plan)
    rows = [
        {"Region": "eu", "Load": load, "Day": f"day {day}", "Policy": policy, "Hit rate": rate}
        for load, deltas in ((good_load, GAIN), (80, LOSS))
        for day, delta in enumerate(deltas)
        for policy, rate in (("old", 0.5), ("new", 0.5 + delta / 1000))
    ]
    return envelope_of(rows, read_plan(Path("plan.toml")))


def test_another_experiment_needs_only_a_plan():
    envelope = caches()
    best = export.as_json(envelope)["best"]
    assert envelope.verdict == "CONFIRM"
    assert (best["label"], best["saved"], best["worthwhile"]) == ("region eu, load 10", 0.004, True)
    assert envelope.failures[0]["mechanism_codes"] == "thrashing"
    assert "+0.004" in shown(envelope)


@pytest.mark.parametrize(("least", "verdict"), [(-1, "CONFIRM"), (0, "NO_ENVELOPE")])
def test_a_gate_across_cells_can_stop_a_mode(least, verdict):
    assert caches(f'{PLAN}across.safe = {{ when = "saved >= {least}" }}').verdict == verdict


def test_a_candidate_in_an_unsafe_cell_contradicts_the_verdict():
    assert caches(good_load=95).verdict == "NO_ENVELOPE"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('primary = "saved"', 'primary = "save"', 'primary: .*did you mean "saved"'),
        ("graded =", "gradde =", 'did you mean "graded"'),
        ('["new"]', '["old"]', "its own baseline"),
        ("gate.worthwhile", "gate.saved", "another figure has this name"),
        ("saved >= 0.001", "savd >= 0.001", 'gate.worthwhile.when; did you mean "saved"'),
        ("saved >= 0.001", "saved => 0.001", "gate.worthwhile.when: cannot read"),
        ("saved >= 0.001", "saved / 0 > 1", "gate.worthwhile.when could not be evaluated"),
        ('"old" }', '"old", optional = true }', "the primary delta cannot be optional"),
        ("boundary =", 'across.a = { when = "true", cells = 2, passing = 3 }\nboundary =', "the 2"),
        ("boundary =", 'across.a = { when = "true", modes = ["neww"] }\nboundary =', "not graded"),
        ('"hit_rate"', '"hit_rat"', 'did you mean "Hit rate"'),
    ],
)
def test_a_mistake_in_a_plan_is_explained(old, new, message):
    with pytest.raises(WirevetError, match=message):
        caches(PLAN.replace(old, new))


def test_the_command_writes_its_files_and_keeps_text_as_text():
    hostile = "=1+1 | <b>$x$\x1b[2J"
    rows = cell("good", GAIN) + [row | {"label": hostile} for row in cell("bad", LOSS)]
    write_outcomes(Path("trials.csv"), rows)
    done = run("study", "envelope", "trials.csv", "--out", "out/deep", "--min-seeds", "10")
    assert (done.returncode, "CONFIRM" in done.out, "\x1b" in done.out) == (0, True, False)
    with Path("out/deep/envelope.csv").open() as file:
        good, bad = csv.DictReader(file)
    assert (good["candidate"], good["budget_delta_vs_naive_mean"]) == ("true", "4")
    assert (bad["label"], bad["budget_delta_vs_naive_mean"]) == (f"'{hostile}", "-3")
    assert bad["oracle_survival_rate"] == ""
    with Path("out/deep/comparisons.csv").open() as file:
        first = next(csv.DictReader(file))
    assert (first["baseline"], first["pairs"], first["delta"]) == ("naive_pressure", "10", "4")
    assert "<b>" not in Path("out/deep/report.md").read_text()
    assert Path("out/deep/cell-map.png").stat().st_size > 10_000


def test_the_shown_plan_is_the_default_and_no_envelope_exits_0():
    Path("plan.toml").write_text(run("study", "envelope", "--show-plan").out)
    expected = export.as_json(envelope_of(cell("bad", LOSS), read_plan(MINES_PLAN), Catalog()))
    done = run("study", "envelope", "trials.csv", "--plan", "plan.toml", "--format", "json")
    assert (done.returncode, json.loads(done.out)) == (0, expected)
    assert expected["verdict"] == "NO_ENVELOPE"


def test_rows_that_check_rejects_get_a_warning():
    modes = ("naive_pressure", "random_reveal", "sundog_lean")
    rows = [Trial(Cell(), mode, seed).outcome() for mode in modes for seed in range(2)]
    assert "Warning" not in shown(envelope_of([*rows, rows[0]], catalog=Catalog()))
    rows[-1]["uses_privileged"] = True
    output = shown(envelope_of(rows, catalog=Catalog()))
    assert "rejects 1 of the 6 rows used; at line 7, uses_privileged is true" in output
