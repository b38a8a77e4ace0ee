import csv
import json
import random
import statistics
import subprocess
import sys
from itertools import accumulate
from pathlib import Path

import pytest

import wirevet
from support import ROOT, codes, figures, run_json
from wirevet_client import Client

TICK, RUN = "telemetry.heartbeat-tick", "telemetry.heartbeat-run"
HOST_CLOCK = 9 * 10**14


def beats(n=200, centre=1_000_000, seed=0):
    rng = random.Random(seed)
    return [int(centre * (rng.gauss(1, 0.02) + 0.3 * (i % 67 == 9))) for i in range(n)]


def rows(intervals, first=0, clock=0):
    return [
        {
            "tick_number": first + index,
            "elapsed_ns": clock + elapsed,
            "tick_interval_ns": interval,
            "word_executions_delta": interval // 1000 + index % 40,
        }
        for index, (interval, elapsed) in enumerate(
            zip(intervals, accumulate(intervals), strict=True)
        )
    ]


def started(intervals):
    return rows([0, 50_000_000, *intervals])


def cv(intervals):
    return statistics.stdev(intervals) / statistics.fmean(intervals)


def values(report):
    return {name.removeprefix("heartbeat_"): v for name, (v, _) in figures(report.health).items()}


def override(contract, **thresholds):
    settings = "".join(f"thresholds.{name} = {value}\n" for name, value in thresholds.items())
    Path("wirevet.toml").write_text(f'[override."{contract}"]\n{settings}')
    return wirevet.Contract.load(contract)


def test_the_indicators_equal_plain_statistics_after_the_warm_up():
    intervals = beats()
    ticks = started(intervals)
    report = wirevet.check_stream(ticks)
    limit = statistics.fmean(intervals) + 3 * statistics.stdev(intervals)
    r = statistics.correlation([tick["word_executions_delta"] for tick in ticks[2:]], intervals)
    assert (report.contract, codes(report)) == (TICK, [])
    assert values(report) == pytest.approx(
        {
            "jitter_cv": cv(intervals),
            "outlier_ratio": sum(each > limit for each in intervals) / 200,
            "load_correlation": r,
            "stability_score": (100 - 25 * cv(intervals) / 0.15 + 100 * r) / 2,
            "stalls": 0,
            "steady_runs": 1,
            "tick_conformance": 1,
        }
    )
    reason = report.health["indicators"]["heartbeat_jitter_cv"]["reason"]
    assert f"warm-up of 2 ticks; {cv([50_000_000, *intervals]):.3f} with" in reason


@pytest.mark.parametrize(("warmup", "skipped"), [(0, 1), (1, 1), (2, 2), (10, 10)])
@pytest.mark.parametrize("numbered", [True, False])
def test_the_warm_up_can_be_overridden_but_tick_0_never_has_an_interval(warmup, skipped, numbered):
    intervals = [0, 50_000_000, *beats()]
    ticks = [each | ({} if numbered else {"tick_number": 0}) for each in rows(intervals)]
    report = override(TICK, warmup_ticks=warmup).check_stream(ticks)
    assert values(report)["jitter_cv"] == pytest.approx(cv(intervals[skipped:]))
    assert (report.values["warmup"], report.values["runs"]) == (warmup, 1)


def test_an_excerpt_has_no_warm_up():
    report = wirevet.check_stream(rows(beats(), first=5000, clock=5 * 10**9))
    assert report.values["measured_intervals"] == 200


@pytest.mark.parametrize("first", [0, 1, 700])
def test_the_host_clock_is_no_interval(first):
    ticks = rows([HOST_CLOCK, *beats()], first) + rows([2 * HOST_CLOCK, *beats()], first)
    report = override(TICK, warmup_ticks=0).check_stream(ticks)
    assert (report.values["runs"], report.values["max_ns"]) == (2, max(beats()))
    assert codes(report) == []


def test_runs_at_different_rates_are_each_measured_against_themselves():
    report = wirevet.check_stream(started(beats()) + started(beats(centre=5_000_000)))
    alone = wirevet.check_stream(started(beats()))
    assert (report.values["runs"], codes(report)) == (2, [])
    for name in ("jitter_cv", "outlier_ratio"):
        assert values(report)[name] == pytest.approx(values(alone)[name], rel=1e-4)


def test_a_stall_of_seconds_is_no_new_run_and_hides_no_later_stall():
    intervals = beats()
    intervals[50], intervals[53] = 3 * 10**9, 30_000_000
    report = wirevet.check_stream(started(intervals))
    assert [each.line for each in report.all_findings if each.code == "tick_stall"] == [53, 56]
    assert (report.values["runs"], report.health["level"]) == (1, "red")
    assert figures(report.health)["heartbeat_stalls"] == (2, "amber")


def test_catching_up_after_a_stall_makes_no_further_stalls():
    report = wirevet.check_stream(started([*beats(), 100_000_000, *[5000] * 100, *beats()]))
    assert codes(report).count("tick_stall") == 1


def test_a_wrapped_interval_is_rejected_alone():
    ticks = started(beats())
    ticks[40]["tick_interval_ns"] = 2**64 - 5000
    report = wirevet.check_stream(ticks)
    assert codes(report) == ["interval_wrapped"]
    assert "-5000 ns" in report.all_findings[0].message
    assert (report.values["runs"], report.values["max_ns"]) == (1, max(beats()))


def test_swapped_rows_are_named_and_do_not_cascade():
    ticks = started(beats())
    ticks[40], ticks[41] = ticks[41], ticks[40]
    report = wirevet.check_stream(ticks)
    assert (report.counts.rejected, codes(report)) == (1, ["tick_gap", "tick_out_of_order"])


def test_snapshots_give_intervals_and_convergence():
    intervals = beats()
    snapshots = [
        {"tick_count": tick, "published_ns": 1_700_000_000 * 10**9 + elapsed}
        | {"decay_slope_q48": 40_000 if tick < 100 else 21_845 + tick}
        for tick, elapsed in enumerate(accumulate([0, 50_000_000, *intervals]))
    ]
    report = wirevet.check_stream(snapshots)
    jitter, convergence = 100 - 25 * cv(intervals) / 0.15, 100 - 25 * 100 / 5000
    assert values(report)["jitter_cv"] == pytest.approx(cv(intervals))
    assert values(report)["stability_score"] == pytest.approx((jitter + convergence) / 2)
    assert values(report)["load_correlation"] is None

    del snapshots[50:80]
    report = wirevet.check_stream(snapshots)
    assert (codes(report), report.values["max_ns"]) == (["tick_gap"], max(intervals))


@pytest.mark.parametrize("width", [11, 12, 14, 15, 16])
def test_each_known_layout_is_read_without_its_header(width):
    text = "".join(
        "{tick_number},{elapsed_ns},{tick_interval_ns},0,0,{word_executions_delta}".format(**tick)
        + ",0" * (width - 6)
        + "\n"
        for tick in started(beats())
    )
    assert values(wirevet.check_stream(text)) == values(wirevet.check_stream(started(beats())))


def test_the_worst_of_several_files_decides():
    for name, intervals in (("fast", beats(centre=10_000)), ("slow", beats(seed=1))):
        Path(name).write_text("".join(json.dumps(tick) + "\n" for tick in started(intervals)))
    jitter, _ = figures(run_json("check", "fast", "slow")["health"])["heartbeat_jitter_cv"]
    assert jitter == pytest.approx(max(cv(beats(centre=10_000)), cv(beats(seed=1))))


@pytest.mark.parametrize(
    ("jitter", "convergence", "coupling", "score"),
    [
        (0.15, 50, 0.75, 75),
        (0, 500, 1, 100),
        (3, 0, -0.5, 0),
        (0.3, 50, 1, 75),
        (0.3, None, 1, 75),
        (0.3, None, None, 50),
    ],
)
def test_the_own_score_is_75_at_the_targets(jitter, convergence, coupling, score):
    run = {
        "configuration": "a",
        "tick_interval_cv": jitter,
        "decay_slope_convergence_rate": convergence,
        "load_interval_correlation": coupling,
    }
    indicator = wirevet.check_stream([run]).health["indicators"]["heartbeat_stability_score"]
    assert wirevet.check(run).values["wirevet_stability_score"] == pytest.approx(score)
    assert indicator["value"] == pytest.approx(score)
    assert "wirevet's own" in indicator["reason"]


def test_supplied_scores_are_not_mixed_with_own_ones():
    text = "configuration,tick_interval_cv,overall_stability_score\n0100101,0.1,60\n0100101,0,\n"
    report = wirevet.check_stream(text)
    assert figures(report.health)["heartbeat_stability_score"] == (60, "amber")
    assert report.verdicts[0].values == {
        "configuration": "0100101",
        "tick_interval_cv": 0.1,
        "overall_stability_score": 60,
    }


def test_a_target_can_be_overridden():
    run = {"configuration": "a", "load_interval_correlation": 0.72}
    assert codes(wirevet.Contract.load(RUN).check(run)) == ["target_missed"]
    assert codes(override(RUN, min_load_correlation=0.7).check(run)) == []


def test_ticks_posted_outside_a_stream_count_too(service):
    with Client(service.address) as client:
        assert client.validate_batch(started(beats())).counts.accepted == 202
        health = figures(client.health())
    assert health["heartbeat_jitter_cv"] == (pytest.approx(cv(beats())), "green")


def test_the_ticker_agrees_with_the_contract_about_its_own_ticks(service):
    command = [sys.executable, ROOT / "clients/examples/ticker.py", "--runs", "2", "--ticks", "20"]
    sent = subprocess.check_output([*command, "--out", ".", "--server", service.address], text=True)
    assert sent.splitlines() == [
        "200 ticks: 200 accepted, 0 rejected",
        "10 runs: 10 accepted, 0 rejected",
    ]
    runs = list(csv.DictReader(Path("runs.csv").read_text().splitlines()))
    names = [each["configuration"] for each in runs]
    assert len(set(names)) == 5 and names not in (sorted(names), names[:5] * 2)
    assert set(codes(wirevet.check_stream(Path("runs.csv")))) <= {"target_missed"}

    report = wirevet.check_stream(Path("ticks.csv"))
    squares = [float(each["tick_interval_cv"]) ** 2 for each in runs]
    assert set(codes(report)) <= {"target_missed", "tick_stall"}
    assert values(report)["jitter_cv"] == pytest.approx(statistics.fmean(squares) ** 0.5, abs=1e-5)
    assert report.values["outliers"] == sum(int(r["tick_outlier_count_3sigma"]) for r in runs)
