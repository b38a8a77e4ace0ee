import csv
import json
import random
from pathlib import Path

import pytest
from click.testing import CliRunner
from scipy import stats

from support import run
from wirevet import WirevetError
from wirevet.cli.study.rank import command
from wirevet.contracts.catalog import Catalog
from wirevet.studies.rank.plots import NAMES

PLAIN = ("--by", "g", "--value", "x")


def shown(text, *arguments):
    Path("runs.csv").write_text(text)
    return CliRunner().invoke(command, ["runs.csv", *arguments], catch_exceptions=False).stdout


def ranked(text, *arguments):
    return json.loads(shown(text, *arguments, "--format", "json"), parse_constant=pytest.fail)


def table(**groups):
    return "g,x\n" + "".join(f"{name},{x}\n" for name, xs in groups.items() for x in xs)


def heartbeat_runs(score=True):
    rng = random.Random(3)
    header = "configuration,tick_interval_cv,decay_slope_convergence_rate,load_interval_correlation"
    lines = [header + ",overall_stability_score" * score]
    for name, centres in {"01": (0.2, 40, 0.6, 70), "10": (0.1, 60, 0.5, 85)}.items():
        for _ in range(6):
            cells = [f"{each * rng.uniform(0.97, 1.03):.4f}" for each in centres[: 3 + score]]
            lines.append(",".join([name, *cells]))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("lowest", [False, True])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_statistics_agree_with_scipy(lowest, offset):
    rng = random.Random(1)
    sizes = {"a": (0, 1, 9), "b": (2, 3, 14), "c": (6, 0.5, 5), "d": (-3, 2, 20)}
    groups = {k: [rng.gauss(offset + m, sd) for _ in range(n)] for k, (m, sd, n) in sizes.items()}
    result = ranked(table(**groups), *PLAIN, *["--lowest"] * lowest)

    order = sorted(groups, key=lambda name: stats.tmean(groups[name]), reverse=not lowest)
    best, second, *others = (groups[name] for name in order)
    assert [(each["name"], each["n"]) for each in result["groups"]] == [
        (name, len(groups[name])) for name in order
    ]
    assert result["groups"][0]["sd"] == pytest.approx(stats.tstd(best))
    interval = stats.ttest_1samp(best, 0).confidence_interval()
    assert result["groups"][0]["ci95"] == pytest.approx(list(interval), abs=1e-5)
    anova = stats.f_oneway(*groups.values())
    assert (result["anova"]["F"], result["anova"]["p"]) == pytest.approx(tuple(anova), rel=1e-5)
    rest = [x for group in (second, *others) for x in group]
    for key, other in (("best_vs_runner_up", second), ("best_vs_rest", rest)):
        test = stats.ttest_ind(best, other, equal_var=False)
        spread = ((stats.tvar(best) + stats.tvar(other)) / 2) ** 0.5
        effect = (stats.tmean(best) - stats.tmean(other)) / spread
        assert [result[key][each] for each in ("t", "df", "p_two_sided", "cohens_d")] == (
            pytest.approx([test.statistic, test.df, test.pvalue, effect], rel=1e-5)
        )


def test_beating_the_rest_is_not_beating_the_runner_up():
    groups = {"a": [9, 10, 11.1] * 4, "b": [9, 10, 11] * 4, "c": [1, 2, 3] * 9}
    result = ranked(table(**groups), *PLAIN)
    assert result["best_vs_rest"]["p"] < 1e-6
    assert (result["separated"], result["not_separated_from"]) == (False, ["b"])


@pytest.mark.parametrize(
    ("groups", "separated", "anova", "says"),
    [
        ({"a": [1, 2]}, False, (None, None), "the only group"),
        ({"b": [1], "a": [2]}, False, (None, None), "one row is too few"),
        ({"b": [0.1] * 3, "a": [0.1] * 7}, False, (None, None), "all values are equal"),
        ({"b": [0.1] * 3, "a": [0.7] * 3}, True, (None, 0), "nothing varies"),
        ({"b": [0.1, 0.2, 0.3], "a": [0.3, 0.2, 0.1]}, False, (0, 1), "tied with b"),
        ({"b": [0, 0], "a": [1e-320, 1e-320]}, True, (None, None), "separated from"),
    ],
)
def test_degenerate_experiments_get_an_honest_answer(groups, separated, anova, says):
    result = ranked(table(**groups), *PLAIN)
    assert (result["best"], result["separated"]) == ("a", separated)
    assert (result["anova"]["F"], result["anova"]["p"]) == anova
    assert says in shown(table(**groups), *PLAIN)


def test_ties_share_a_rank_and_a_noisy_third_is_named():
    groups = {"a": [9, 9.1], "b": [5, 5.1], "c": [5.1, 5], "d": [-20, 20]}
    result = ranked(table(**groups), *PLAIN)
    assert [each["rank"] for each in result["groups"]] == [1, 2, 2, 4]
    assert (result["separated"], result["not_separated_from"]) == (True, ["d"])


def test_every_row_left_out_is_accounted_for():
    text = "g,x,log,ok\na,1,y,1\na,NA,y,1\n,3,y,1\nb,,y,1\na,5,NaN,1\na,7,y,0\n"
    arguments = (*PLAIN, "--require", "log", "--require", "ok=1")
    result = ranked(text, *arguments)
    assert {each["reason"]: each["lines"] for each in result["dropped"]} == {
        "x is missing": [3, 5],
        "g is missing": [4],
        "log is missing": [6],
        'ok is not "1"': [7],
    }
    assert result["notes"] == ['No row is left of "b".']
    assert "Left out 2 rows: x is missing (lines 3 and 5)." in shown(text, *arguments)


@pytest.mark.parametrize(
    ("by", "names"),
    [
        (["--by", "A,b"], ["00", "01"]),
        (["--by", "b", "--by", "Long Name"], ["0 / 0100", "1 / 100"]),
        (["--by", "long_name"], ["0100", "100"]),
    ],
)
def test_group_names_stay_text(by, names):
    result = ranked("a;b;long name;x\n0;0;0100;2,5\n0;1;100;1,5\n", *by, "--value", "x")
    assert [each["name"] for each in result["groups"]] == names
    assert result["groups"][0]["mean"] == 2.5


@pytest.mark.parametrize(
    ("text", "arguments", "says"),
    [
        ("g,x\na,1\n", (), "with --by"),
        ("g,x\na,1\n", ("--by", "g"), "with --value"),
        ("g,speed\na,1\n", ("--by", "g", "--value", "sped"), 'did you mean "speed"'),
        ("g,x\na,1\na,fast\n", PLAIN, "runs.csv:3: x must be"),
        ("g,x\na,1\na,1e300\n", PLAIN, "runs.csv:3: .* too large"),
        ("g,x\na,\n", PLAIN, "no row left to rank: x is missing"),
        ("configuration,overall_stability_score,tick_interval_cv\na,hi,0.1\n", (), "must be"),
        ("g,x\na,1\n", (*PLAIN, "--out", "runs.csv"), "cannot write"),
    ],
)
def test_what_cannot_be_ranked_is_explained(text, arguments, says):
    with pytest.raises(WirevetError, match=says):
        shown(text, *arguments)


def test_a_failed_or_impossible_run_cannot_win():
    text = "configuration,run_status,overall_stability_score\na,OK,80\nb,CRASH,99\nc,OK,900\n"
    result = ranked(text)
    assert [each["name"] for each in result["groups"]] == ["a"]
    assert ["CRASH" in result["dropped"][0]["reason"], result["dropped"][1]["lines"]] == [True, [4]]


def test_the_own_score_is_labelled_follows_the_targets_and_has_the_same_parts_in_every_run():
    text = "configuration,tick_interval_cv,load_interval_correlation\na,0.15,0.75\nb,0,NA\n"
    result = ranked(text)
    assert (result["value"], result["groups"][0]["mean"]) == ("wirevet_stability_score", 75)
    assert result["dropped"] == [{"reason": "load_interval_correlation is missing", "lines": [3]}]
    assert "wirevet's own" in shown(text)
    Path("wirevet.toml").write_text(
        '[override."telemetry.heartbeat-run"]\nthresholds.max_jitter_cv = 0.075\n'
    )
    assert ranked(text)["groups"][0]["mean"] == 62.5


def test_a_broken_side_column_is_noted_and_the_wrong_direction_too():
    text = "configuration,tick_interval_cv,settling_time_ticks\na,0.1,never\n"
    output = shown(text, "--value", "tick_interval_cv")
    assert "settling_time_ticks is not shown: runs.csv:2" in output
    assert "rejects 1 of the 1 rows used; at line 2, settling_time_ticks must be" in output
    assert "add --lowest" in output


def test_out_holds_the_plots_whose_columns_exist():
    output = shown(heartbeat_runs(), "--out", "out")
    assert "Golden configuration: 10, separated from the runner-up, 01." in output
    assert "misses the target for load correlation" in output
    report = Path("out/report.md").read_text()
    assert all(f"]({name})" in report for name in NAMES)
    assert all(Path("out", name).read_bytes().startswith(b"\x89PNG") for name in NAMES)
    best, _ = csv.DictReader(Path("out/stability_rankings.csv").read_text().splitlines())
    ranks = ("configuration", "rank_stability", "rank_jitter", "rank_coupling", "overall_rank")
    assert [best[each] for each in ranks] == ["10", "1", "1", "2", "1.25"]

    shown(table(**{"=$\\x{$|<b>": [3], "a\x1b[2J": [1, 1]}), *PLAIN, "--out", "out")
    assert [each.name for each in Path("out").glob("*.png")] == [NAMES[0]]
    assert "\n'=$" in Path("out/stability_rankings.csv").read_text()
    assert not {">", "\x1b", "$"} & set(Path("out/report.md").read_text())


def test_the_command_reads_stdin_and_exits_2_without_a_ranking():
    done = run("study", "rank", "-", stdin=heartbeat_runs(score=False).encode())
    assert (done.returncode, done.err) == (0, "")
    assert "jitter, convergence and coupling" in done.out
    assert run("study", "rank", "-").returncode == 2


def test_failed_runs_are_left_out_whatever_is_ranked():
    text = "run_id,replicate,g,x,doe_csv\n1,1,a,9,'1'\n2,2,a,1,\n3,3,a,2,NaN\n4,1,b,5,'1'\n"
    result = ranked(text, *PLAIN, "--lowest")
    assert (result["best"], result["notes"]) == ("b", [])
    assert [each["lines"] for each in result["dropped"]] == [[3, 4]]


@pytest.mark.parametrize(("figure", "warns"), [(1, True), (50, False)])
def test_incomplete_rows_with_outlying_values_get_a_warning(figure, warns):
    text = f"g,x,log\na,52,ok\na,{figure},\nb,49,ok\nb,51,ok\n"
    notes = ranked(text, *PLAIN)["notes"]
    assert ["line 3" in note and '--require "log"' in note for note in notes] == [True] * warns
    assert ranked(text, *PLAIN, "--require", "log")["notes"] == []


def test_repeated_runs_and_lookalike_groups_get_a_warning():
    text = "configuration,run_number,overall_stability_score\nlean,1,80\nlean,1,80\nLean,2,70\n"
    repeated, alike = ranked(text)["notes"]
    assert "run number of 1 row, first at line 3" in repeated
    assert '"lean" or "Lean"' in alike


def test_per_divides_each_row():
    result = ranked("g,x,n\na,10,5\na,12,3\nb,9,1\nb,1,0\nb,1,NA\n", *PLAIN, "--per", "N")
    assert result["value"] == "x per n"
    assert [(each["name"], each["mean"]) for each in result["groups"]] == [("b", 9), ("a", 3)]
    assert result["dropped"] == [{"reason": "n is missing or 0", "lines": [5, 6]}]


def test_true_and_false_rank_as_a_rate():
    result = ranked(table(a=["TRUE", "FALSE"], b=["true", "NA"]), *PLAIN)
    assert [each["mean"] for each in result["groups"]] == [1, 0.5]


def test_a_known_layout_needs_no_header():
    [names] = Catalog()["telemetry.heartbeat-run"].definition.data["table"]["layouts"]
    row = dict.fromkeys(names, "1") | {
        "timestamp": "12:00",
        "build_status": "OK",
        "run_status": "OK",
    }
    text = "".join(
        ",".join((row | {"configuration": name, "overall_stability_score": score}).values()) + "\n"
        for name, score in (("01", "70"), ("10", "80"))
    )
    assert ranked(text)["groups"] == ranked(",".join(names) + "\n" + text)["groups"] != []


@pytest.mark.parametrize(("scores", "low"), [((60, 69.9), ["b"]), ((60, 70), [])])
def test_each_configuration_is_held_to_the_floor_by_its_mean(scores, low):
    text = "configuration,overall_stability_score\na,80\na,82\nb,{}\nb,{}\n".format(*scores)
    assert (ranked(text)["floor"], ranked(text)["below_floor"]) == (65, low)
    assert ("floor of 65: b (64.95)" in shown(text)) == bool(low)
    assert ranked(table(a=[1, 2]), *PLAIN)["floor"] is None


def test_a_run_whose_flags_contradict_its_configuration_is_left_out():
    header = "configuration,enable_loop_3_linear_decay,overall_stability_score\n"
    result = ranked(header + "1_0_1_1_1_0,1,80\n1_1_0_1_1_1,0,70\n1_1_0_1_1_1,1,99\n")
    assert (result["best"], result["dropped"][0]["lines"]) == ("1_0_1_1_1_0", [4])
