import csv
import io
import json
import random
import statistics
from itertools import accumulate
from pathlib import Path

import pytest
from click.testing import CliRunner

import wirevet
from support import codes, lines
from wirevet import WirevetError
from wirevet.cli.study import command
from wirevet.contracts.catalog import Catalog

HEADER = "tick_number,elapsed_ns,tick_interval_ns,word_executions_delta,window_width\n"


def beats(spread, seed=1):
    rng = random.Random(seed)
    return [int(rng.gauss(1e6, spread)) for _ in range(60)] + [int(1e6 + 9 * spread)]


def load(interval):
    return interval // 500 + interval % 7


def ticks(intervals):
    """After tick 0 and a start-up gap."""
    every = [0, 50_000_000, *intervals]
    return "".join(
        f"{tick},{elapsed},{interval},{load(interval)},{300 + tick}\n"
        for tick, (elapsed, interval) in enumerate(zip(accumulate(every), every, strict=True))
    )


def log(name, *runs):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(HEADER + "".join(map(ticks, runs)))
    return name


def study(*arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False, standalone_mode=False)


def rows_of(*arguments):
    return list(csv.DictReader(io.StringIO(study("runs", *arguments).stdout)))


def test_each_run_gets_the_21_columns_and_its_own_figures():
    runs = [beats(20_000), beats(90_000, 2)]
    rows = rows_of(log("lean.csv", *runs))
    layout = Catalog()["telemetry.heartbeat-run"].definition.data["table"]["layouts"][0]
    assert list(rows[0])[3:24] == layout[-21:]
    for row, intervals in zip(rows, runs, strict=True):
        mean, sd = statistics.fmean(intervals), statistics.stdev(intervals)
        assert {name: float(row[name]) for name in layout[-21:] if row[name]} == pytest.approx(
            {
                "total_heartbeat_ticks": 61,
                "tick_interval_mean_ns": mean,
                "tick_interval_stddev_ns": sd,
                "tick_interval_cv": sd / mean,
                "tick_outlier_count_3sigma": 1,
                "tick_outlier_ratio": 1 / 61,
                "window_final_effective_size": 362,
                "load_interval_correlation": statistics.correlation(
                    list(map(load, intervals)), intervals
                ),
            }
        )
        assert float(row["tick_interval_cv_with_startup"]) > 3


def test_the_rows_of_sound_ticks_pass_check_without_a_finding():
    study("runs", log("lean.csv", beats(20_000), beats(20_000, 2)), "--out", "out/runs.csv")
    report = wirevet.check_stream(Path("out/runs.csv"))
    assert (report.contract, report.counts.accepted) == ("telemetry.heartbeat-run", 2)
    assert codes(report) == []


def test_the_warm_up_is_the_contracts():
    Path("wirevet.toml").write_text(
        '[override."telemetry.heartbeat-tick"]\nthresholds.warmup_ticks = 12\n'
    )
    assert rows_of(log("a.csv", beats(20_000)))[0]["total_heartbeat_ticks"] == "51"


def test_snapshots_give_the_slope_and_name_their_runs():
    snapshots = (
        {"configuration": name, "run_number": 7, "tick_count": tick, "published_ns": tick * 10**6}
        | {"decay_slope_q48": 40_000 if tick < settles else 16_384}
        for name, settles in (("slow", 8), ("fast", 3))
        for tick in range(10)
    )
    Path("s.jsonl").write_bytes(lines(*snapshots))
    shown = ("configuration", "run_number", "decay_slope_fitted_final", "convergence_ticks")
    assert [[row[x] for x in shown] for row in rows_of("s.jsonl")] == [
        ["slow", "7", "0.25", "8"],
        ["fast", "7", "0.25", "3"],
    ]


@pytest.mark.parametrize(
    ("name", "configuration", "run_id"),
    [
        ("1_0_1_1_1_0.csv", "1_0_1_1_1_0", "1"),
        ("window-512.csv", "window-512", "1"),
        ("rate-0.25.csv", "rate-0.25", "1"),
        ("overrun3.csv", "overrun3", "1"),
        ("lean_Run_012.tsv", "lean", "12"),
        ("spin/run-87.csv", "spin", "87"),
    ],
)
def test_a_file_names_its_run(name, configuration, run_id):
    (row,) = rows_of(log(name, beats(20_000)))
    assert (row["configuration"], row["run_number"], row["run_id"]) == (configuration, "1", run_id)
    assert rows_of(name, "--configuration", "mine")[0]["configuration"] == "mine"


def test_a_matrix_joins_by_id_and_what_does_not_match_is_said():
    logs = [log(f"run-{number}.csv", beats(20_000)) for number in (3, 1)]
    Path("m.csv").write_text("Run ID,Configuration,load\n001,a,light\n2,a,light\n3.0,b,heavy\n")
    assert [(x["configuration"], x["load"]) for x in rows_of(*logs, "--matrix", "m.csv")] == [
        ("b", "heavy"),
        ("a", "light"),
    ]
    assert (
        'no ticks for 1 run, first run_id "2"' in study("runs", *logs, "--matrix", "m.csv").stderr
    )
    assert list(rows_of(*logs, "--matrix", "m.csv")[0])[-2:] == ["tick_log", "load"]
    with pytest.raises(WirevetError, match="no row for run_id 4"):
        study("runs", log("run-4.csv", beats(20_000)), "--matrix", "m.csv")
    with pytest.raises(WirevetError, match='two runs of the logs have the run_id "3"'):
        study("runs", *logs, log("b/run-3.csv", beats(20_000)), "--matrix", "m.csv")


def test_bad_ticks_and_bad_logs_are_named_and_the_rest_is_kept():
    Path("torn.csv").write_text(HEADER + ticks(beats(20_000)) + "63,5,soon,1,300\n")
    Path("other.csv").write_text("a,b\n1,2\n")
    done = study("runs", "torn.csv", "other.csv")
    (row,) = csv.DictReader(io.StringIO(done.stdout))
    assert (done.return_value, row["rejected_ticks"], row["total_heartbeat_ticks"]) == (
        1,
        "1",
        "61",
    )
    assert "torn.csv: the figures leave out 1 rejected tick; at line 65" in done.stderr
    assert "other.csv: no run" in done.stderr
    with pytest.raises(WirevetError, match="no run"):
        study("runs", "other.csv")
    with pytest.raises(WirevetError, match="would overwrite an input"):
        study("runs", "torn.csv", "--out", "./torn.csv")


def test_rank_takes_a_log_of_ticks():
    body = "".join(
        f"{name},{line}\n"
        for name, spread in (("rough", 90_000), ("steady", 10_000))
        for seed in range(3)
        for line in ticks(beats(spread, seed)).splitlines()
    )
    Path("t.csv").write_text(f"configuration,{HEADER}{body}")
    result = json.loads(study("rank", "t.csv", "--format", "json").stdout)
    assert (result["best"], result["separated"], result["rows"]) == ("steady", True, 6)
    by_tick = study("rank", "t.csv", "--value", "tick_interval_ns", "--format", "json")
    assert json.loads(by_tick.stdout)["rows"] == 6 * 63


def test_a_log_that_is_named_twice_counts_once():
    lean, fat = log("lean.csv", beats(1e4)), log("fat.csv", beats(1e5))
    assert rows_of(lean, fat, f"./{lean}", fat) == rows_of(lean, fat)
