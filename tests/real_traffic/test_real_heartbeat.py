import csv
import json
import statistics
from pathlib import Path

import pytest
from click.testing import CliRunner

import wirevet
from support import codes, figures, run
from wirevet.cli.study.rank import command

TICK = "telemetry.heartbeat-tick"
SYNTHETIC = "synthetic/SYNTHETIC_experiment_results_heartbeat.csv"
ATTRACTOR = "ticks/attractor_heartbeat_all.csv"
FLAGS = "L1_heat,L2_window,L3_decay,L4_pipeline,L5_win_inf,L6_decay_inf,L7_heartrate"


@pytest.fixture
def data(traffic):
    return traffic / "heartbeat"


@pytest.fixture
def expected(data):
    return json.loads((data / "expected.json").read_text())


def with_warmup(ticks):
    Path("wirevet.toml").write_text(f'[override."{TICK}"]\nthresholds.warmup_ticks = {ticks}\n')
    return wirevet.Contract.load(TICK)


def rank(*arguments):
    arguments = [*map(str, arguments), "--format", "json"]
    return json.loads(CliRunner().invoke(command, arguments, catch_exceptions=False).stdout)


def read(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def assert_anova(result, figures, response):
    (anova,) = (each for each in figures["anova"] if each["response"] == response)
    assert result["anova"]["df"] == anova["df"]
    assert (result["anova"]["F"], result["anova"]["p"]) == pytest.approx(
        (anova["F"], anova["p"]), rel=1e-6, abs=0
    )
    assert {each["name"]: each["n"] for each in result["groups"]} == {
        name: each["n"] for name, each in figures["per_config"].items()
    }


@pytest.mark.parametrize(
    ("name", "warmup"),
    [("1_head", 1), ("1_head", 2), ("87_head", 1), ("87_head", 2), ("345_stall", 2)],
)
def test_tick_statistics(data, expected, name, warmup):
    file = f"ticks/window_run-{name}.csv"
    report = with_warmup(warmup).check_stream(data / file)
    values, health = report.values, figures(report.health)
    outliers = values["outliers"]
    assert report
    assert expected[file][f"from_tick_{warmup}"] == pytest.approx(
        {key: values[key] for key in ("mean_ns", "sd_ns", "max_ns")}
        | {"outliers_above_3sigma": outliers, "outliers_two_sided": outliers}
        | {
            "intervals": values["measured_intervals"],
            "cv": health["heartbeat_jitter_cv"][0],
            "outlier_ratio": health["heartbeat_outlier_ratio"][0],
            "load_interval_correlation": health["heartbeat_load_correlation"][0],
        }
    )
    assert ("tick_stall" in codes(report)) == ("stall" in name)


def test_concatenated_runs_are_found_and_give_the_true_anova(data, expected):
    contract, split = with_warmup(1), expected[ATTRACTOR]["split_at_restarts"]
    whole = contract.check_stream(data / ATTRACTOR)
    assert whole.values["runs"] == 180
    assert figures(whole.health)["heartbeat_steady_runs"][0] == pytest.approx(
        split["runs_with_cv_below_0_15"] / 180
    )

    header, *lines = (data / ATTRACTOR).read_text().splitlines()
    starts = [i for i, line in enumerate(lines) if int(line.split(",")[2]) > 1e9]
    workloads = read(data / "ticks/attractor_workload_mapping.csv")
    rows = []
    for workload, start, end in zip(workloads, starts, [*starts[1:], None], strict=True):
        report = contract.check_stream("\n".join([header, *lines[start:end], ""]))
        cv = figures(report.health)["heartbeat_jitter_cv"][0]
        rows.append((workload["init_script"], report.counts.accepted, cv))
    assert statistics.median(row[2] for row in rows) == pytest.approx(split["median_cv"])
    Path("runs.csv").write_text(
        "configuration,tick_count,interval_cv\n" + "".join("{},{},{}\n".format(*r) for r in rows)
    )
    for response in ("tick_count", "interval_cv"):
        result = rank("runs.csv", "--value", response, "--lowest")
        assert_anova(result, split, response)
    assert [each["name"] for each in result["groups"]] == split["ranking_by_mean_cv"]


def test_run_rows_from_ticks_have_the_known_figures(data, expected):
    files = [f"ticks/window_run-{name}.csv" for name in ("1_head", "87_head", "345_stall")]
    assert run("study", "runs", *(data / x for x in files), "--out", "runs.csv").returncode == 0
    derived = read(data / "derived/window_per_run.csv")[0]
    keys = (
        "intervals mean_ns sd_ns cv outliers_above_3sigma outlier_ratio load_interval_correlation"
    )
    for file, row in zip(files, read(Path("runs.csv")), strict=True):
        assert row.keys() >= derived.keys()
        assert [float(row[column]) for column in list(derived)[3:10]] == pytest.approx(
            [expected[file]["from_tick_2"][key] for key in keys.split()]
        )


def test_ticks_and_their_matrix_lead_to_the_true_anova(data, expected):
    with_warmup(1)
    matrix = data / "ticks/attractor_workload_mapping.csv"
    run("study", "runs", data / ATTRACTOR, "--matrix", matrix, "--out", "runs.csv")
    result = rank("runs.csv", "--by", "init_script", "--value", "tick_interval_cv", "--lowest")
    assert_anova(result, expected[ATTRACTOR]["split_at_restarts"], "interval_cv")


@pytest.mark.parametrize(
    ("file", "response", "options"),
    [
        (
            "runs/factorial_results.csv",
            "ns_per_word",
            f"--by {FLAGS} --value workload_ns_q48 --per words_exec",
        ),
        ("runs/factorial_results.csv", "cache_hit_pct", f"--by {FLAGS}"),
        ("runs/legacy_90_runs.csv", "total_runtime_ms", ""),
        ("runs/l8_validation_results.csv", "runtime_ns", "--by strategy"),
        ("derived/window_per_run.csv", "tick_interval_cv", ""),
        ("derived/window_per_run.csv", "tick_outlier_ratio", ""),
        ("derived/window_per_run.csv", "load_interval_correlation", ""),
        (SYNTHETIC, "overall_stability_score", ""),
    ],
)
def test_anova(data, expected, file, response, options):
    assert_anova(rank(data / file, "--value", response, *options.split()), expected[file], response)


@pytest.mark.parametrize("response", ["tick_count", "duration_ns"])
def test_the_published_anova(data, expected, response):
    file = data / "published/attractor_per_run_summary.csv"
    result = rank(file, "--by", "init_script", "--value", response)
    assert_anova(result, expected[ATTRACTOR]["split_by_upstream_mapping"], response)


def test_the_golden_configuration_and_the_rankings_table(data, expected):
    result, known = rank(data / SYNTHETIC, "--out", "out"), expected[SYNTHETIC]
    assert (result["best"], result["separated"]) == (known["golden"], False)
    assert result["best_vs_rest"]["cohens_d"] == pytest.approx(known["cohens_d"])
    for other in ("rest", "runner_up"):
        for key in ("t", "df", "p"):
            figure = known[f"welch_golden_vs_{other}"][key]
            assert result[f"best_vs_{other}"][key] == pytest.approx(figure, rel=1e-6, abs=0)
    published = read(data / "synthetic/SYNTHETIC_stability_rankings.csv")
    for ours, theirs in zip(read(Path("out/stability_rankings.csv")), published, strict=True):
        assert ours["configuration"] == theirs.pop("configuration")
        assert [float(ours[key]) for key in theirs] == pytest.approx([*map(float, theirs.values())])


@pytest.mark.parametrize(
    ("file", "runs"),
    [
        ("ticks/attractor_headerless.csv", 3),
        ("ticks/baremetal_15col.csv", 1),
        ("runs/legacy_90_runs.csv", None),
        ("derived/window_per_run.csv", None),
        (SYNTHETIC, None),
    ],
)
def test_sound_files_are_accepted_whole(data, expected, file, runs):
    report = wirevet.check_stream(data / file)
    assert report
    assert (report.counts.accepted, report.values.get("runs")) == (expected[file]["rows"], runs)
    assert set(codes(report)) <= {"target_missed", "ticks_not_counted", "heartbeat_unmeasured"}


@pytest.mark.parametrize(
    ("file", "causes"),
    [
        ("ticks/baremetal_16col_interleaved.csv", ["wrapped around", "6 rejected", "tick_gap"]),
        ("ticks/baremetal_lfs_pointer.csv", ["Git LFS pointer"]),
        ("runs/legacy_overnight_broken.csv", ['"STANDARD"', '"Iterations:"', "0 accepted"]),
    ],
)
def test_broken_files_are_called_broken(data, file, causes):
    done = run("check", data / file)
    assert done.returncode == 1
    assert [cause for cause in causes if cause not in done.out] == []
