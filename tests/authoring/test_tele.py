import json
import math

import pytest
from click.testing import CliRunner
from tests.support import codes, figures, lines, run

import wirevet
from wirevet.cli.contract.import_tele import command
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.lint import lint
from wirevet.model.errors import WirevetError

LOAD_ROWS = [
    ("Healthy", "`value < 0.5`"),
    ("Warning", "`value >= 0.5`"),
    ("Critical", "`value > 0.9`"),
]


def page(rows=LOAD_ROWS, number=7, field="`queue_load`", first="Level", **cells):
    cells = {"Type": "`float`", "Range": "`[0.0, 1.0]`", "Default": "`0.0`"} | cells
    return (
        f"# Telemetry Record: [TELE-{number}] A metric\n\n## 1. Identity\n\n"
        f"| Field | Value |\n|---|---|\n| **ID** | `TELE-{number}` |\n| **Name** | A metric |\n\n"
        "## 3. Data Specification\n\n### Type and Format\n\n| Property | Value |\n|---|---|\n"
        + "".join(f"| **{key}** | {cell} |\n" for key, cell in cells.items())
        + f"\n### Health Thresholds\n\n| {first} | Condition | Meaning |\n|---|---|---|\n"
        + "".join(f"| **{level}** | {cell} | Means {{this}} |\n" for level, cell in rows)
        + "\n## 4. Data Flow\n\n### Schema Location\n\n| Property | Value |\n|---|---|\n"
        + f"| **Field** | {field} |\n"
    )


def event(name="STEP", **data):
    return {"event_type": name, "timestamp": "now", "data": data}


class Project:
    def __init__(self, folder):
        self.folder, self.records, self.out = folder, folder / "records", folder / "out"
        self.records.mkdir()
        self.mapping = self.out / "mapping.txt"

    def load(self, *pages, arguments=()):
        for index, text in enumerate(pages):
            data = text if isinstance(text, bytes) else text.encode()
            (self.records / f"{index}.md").write_bytes(data)
        arguments = [self.records, "--out", self.out, "--format", "json", *arguments]
        done = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
        assert lint(Catalog([self.out])["tele"]) == []
        return json.loads(done.stdout)

    def record(self, text):
        return self.load(text)["records"][0]

    def log(self, *messages, name="log.jsonl"):
        (self.folder / name).write_bytes(lines(*messages))
        return self.folder / name

    def check(self, *messages):
        return wirevet.check_stream(self.log(*messages), contracts=self.out)

    def codes(self, *messages):
        return codes(self.check(*messages))

    def health(self, name, *messages):
        return figures(self.check(*messages).health)[name]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def remarks(record):
    return {each["kind"]: each["message"] for each in record["remarks"]}


def test_the_spellings_of_a_numeric_condition(project):
    expected = {
        "`load = 0`": "queue_load == 0",
        "0.1 \u2264 load < +0.3": "0.1 <= queue_load < 0.3",
        "`\\|value\\| \u2265 0.3`": "abs(queue_load) >= 0.3",
        "|load| < 0.2": "abs(queue_load) < 0.2",
        "`< 0.05` (5%)": "queue_load < 0.05",
        "`-0.5 to -0.1`": "-0.5 <= queue_load <= -0.1",
        "`70-90%`": "0.7 <= queue_load <= 0.9",
        "`load < 0.1` OR `load > 0.8`": "queue_load < 0.1 or queue_load > 0.8",
        "`abs(load) > 0.1` and `< 0.4`": "abs(queue_load) > 0.1 and abs(queue_load) < 0.4",
        "`load < 0.1 or load > 0.8` AND `n > 2`": (
            "(queue_load < 0.1 or queue_load > 0.8) and n > 2"
        ),
        "load < -LOAD_LIMIT (-0.5)": "queue_load < -0.5",
        "`value > 0.9` or `NaN`": "queue_load > 0.9 or is_nan(queue_load)",
        "`load >= peak - 0.1`": "queue_load >= peak - 0.1",
    }
    rows = project.record(page([("Warning", cell) for cell in expected]))["rows"]
    assert [row["read_as"] for row in rows] == list(expected.values())


def test_what_cannot_be_read_is_listed_and_raises_nothing(project):
    cells = [
        "`value > 0` (rare)",
        "`value > 0` for 5s",
        "`value > 0 AND rising`",
        "`value > 0` # mostly",
        "`value > 0.05` (50%)",
        "`jobs/sec > 0`",
        "`value \u2248 0`",
        "`value < 2s`",
        "`usage > 5%`",
        "`value == 'high'`",
        "`value > 0.1-0.2`",
        "`value < 1e999`",
        "`len(value) > 0`",
        "`True`",
        "a | b | c",
        "Slowly rising",
    ]
    record = project.record(page([("Critical", cell) for cell in [*cells, "N/A", "Never"]]))
    assert [row["status"] for row in record["rows"]] == ["unread"] * len(cells) + [
        "placeholder"
    ] * 2
    assert sum(each["kind"] == "unread" for each in record["remarks"]) == len(cells)
    assert project.codes({"queue_load": 0.7}) == ["queue_load_unverified"]


def test_another_metric_is_not_taken_for_a_nickname(project):
    rows = [("Healthy", "`corr >= 0`"), ("Critical", "`corr < 0` AND `wait > 3`")]
    record = project.record(page(rows, field="`wait_size_correlation`", Range="`[-1, 1]`"))
    assert "wait" in remarks(record)["other_field"]
    assert project.codes({"wait_size_correlation": -1}) == ["wait_size_correlation_unverified"]
    assert project.codes({"wait_size_correlation": -1, "wait": 4}) == [
        "wait_size_correlation_critical"
    ]


@pytest.mark.parametrize(
    ("kind", "cell", "alarming", "calm"),
    [
        ("`bool`", "`value is True`", True, False),
        ("`bool | None`", "`queue_load=false` or `None`", None, True),
        ("`str`", '`"a=b"` or `"c"`', "a=b", "d"),
        ("`str`", '`load in ("x", "y")`', "y", "z"),
        ("`deque[float]`", "`load > 0.5`", [0.1, 0.6], [0.6, 0.1]),
        ("`int`", "`value > 0`", 1, 0),
    ],
)
def test_each_type_is_judged(project, kind, cell, alarming, calm):
    project.load(page([("Critical", cell)], Type=kind))
    assert project.codes({"queue_load": alarming}) == ["queue_load_critical"]
    assert project.codes({"queue_load": calm}) == []
    assert project.codes({"queue_load": {}}) == ["wrong_type"]


@pytest.mark.parametrize(
    ("kind", "cell", "expected"),
    [
        ("float", "`(0, \u221e)` \u2014 typically `[1, 2]`", "0 < queue_load"),
        ("float", "`[-inf, 0]`", "queue_load <= 0"),
        ("float", "`[0.0, LIMITS[head]]`", "0 <= queue_load"),
        ("float", "`[1.0, 10.0+]`", "1 <= queue_load"),
        ("float", "Typically `[-5, 5]`", None),
        ("int", "`0` to `n - 1`, or `None`", "0 <= queue_load"),
        ("int", "`3` (FAST), `8` (SLOW), or `None`", "queue_load in [3, 8]"),
        ("str", '`{"a", "b"}`', "queue_load in ['a', 'b']"),
        ("str", '`"a"`, `"b"`, etc.', None),
    ],
)
def test_ranges(project, kind, cell, expected):
    assert project.record(page([], Type=kind, Range=cell))["fields"][0]["range"] == expected


def test_the_most_severe_row_wins_and_a_broken_range_only_warns(project):
    project.load(page(Precision="2 decimal places"))
    (finding,) = project.check({"queue_load": 0.95}).all_findings
    assert (finding.code, finding.severity) == ("queue_load_critical", "error")
    assert finding.message == "queue_load is 0.95 (TELE-7 Critical): Means {this}"
    for value, level in ((0.2, "green"), (0.6, "amber"), (0.95, "red")):
        assert project.health("queue_load", {"queue_load": value}) == (value, level)
    below = project.check({"queue_load": -0.1})
    assert (below.counts.accepted, codes(below)) == (1, ["out_of_range"])


def test_null_is_not_the_default_and_nan_passes_only_where_documented(project):
    rows = [("Healthy", "`value > 0.1`"), ("Critical", "`value <= 0.1`")]
    project.load(page(rows), page(rows, 8, "`tail_skew`", Default="`NaN`"))
    assert project.codes({"queue_load": None, "tail_skew": math.nan}) == []
    assert project.health("queue_load", {"queue_load": None}) == (None, "unknown")
    assert project.codes({"queue_load": math.nan}) == ["non_finite"]
    assert project.check({"tail_skew": "x"}).counts.rejected == 1


def test_rows_that_cannot_be_meant_are_listed(project):
    rows = [
        ("Healthy", "`0.2 < value < 0.5`"),
        ("Good", "`0.95 < value`"),
        ("Warning (High)", "`value > 0.5 or value <= 0.8`"),
        ("Critical", "`value < 0.1` or `value > 0.8`"),
    ]
    found = remarks(project.record(page(rows)))
    assert set(found) == {"always_true", "hidden", "gap", "flags_default"}
    assert found["gap"] == "no row covers 0.1 <= queue_load <= 0.2 or 0.5 <= queue_load <= 0.8"
    assert project.health("queue_load", {"queue_load": 0.3}) == (0.3, "green")
    assert project.health("queue_load", {"queue_load": 0.6}) == (0.6, "amber")


def test_whole_numbers_leave_no_gap_between_neighbours(project):
    rows = [("Healthy", "`value == 0`"), ("Warning", "`1 <= value <= 2`"), ("Critical", "`> 5`")]
    record = project.record(page(rows, Type="`int`", Range="`[0, inf)`"))
    assert remarks(record) == {"gap": "no row covers 3 <= queue_load <= 5"}


def test_a_context_row_applies_in_its_stage_alone(project):
    project.load(page([("WARM/HOT", "load > 0.5")], first="Context"))
    messages = [{"queue_load": 0.6, "stage": stage} for stage in ("HOT", "COLD")]
    levels = [each.values["queue_load_level"] for each in project.check(*messages).verdicts]
    assert levels == ["means_this", "unrated"]


def test_several_fields_share_the_rows(project):
    project.load(page([("Critical", "`load > 0.5`")], field="`a_load`, `Stats.b_load`"))
    assert project.codes({"a_load": 0.1, "b_load": 0.6}) == ["b_load_critical"]


def test_a_grouped_record_judges_its_members_together(project):
    members = "| Field | Type | Range |\n|-|-|-|\n| `wins` | `int` | `[0, 9]` |\n| `ties` | `int` |"
    text = page([("Critical", "`wins < 1` OR `ties > 5`")], field="`score`", Type="Grouped")
    text = text.replace("\n### Health", f"\n{members}\n\n### Health")
    project.load(text, arguments=["--map", "TELE-7=STEP:data.totals"])
    for message in ({"ties": 6}, {"score": {"wins": 0}}, event(totals={"ties": 6})):
        assert project.codes(message) == ["score_critical"]
    assert project.health("score", {"wins": 3}) == ("unrated", "green")


def test_names_that_repeat_or_are_reserved_stay_apart(project):
    keys = ["status", "status", "first", "class", "event_type", "data"]
    project.load(*(page(number=number, field=key) for number, key in enumerate(keys)))
    assert project.codes({"status": 1}) == ["status_0_critical", "status_1_critical"]
    assert len(project.codes({"first": 1, "class": 1, "data": 1})) == 3
    with pytest.raises(WirevetError, match="ambiguous; write TELE-0 or TELE-1"):
        project.load(arguments=["--map", "status=STEP:data.status"])


def test_a_page_reads_the_same_however_it_was_saved(project):
    text = page([*LOAD_ROWS, ("Note", "|value| \u2264 0.1")])
    expected = project.record(text)
    for variant in (
        text.encode("utf-16"),
        text.encode("utf-8-sig"),
        text.replace("\n", "\r\r\n"),
        text.replace(" | ", "\u00a0|\t"),
        text.replace("**", ""),
        text + "\n```\n| Level | Condition |\n|-|-|\n| Critical | value > 0 |\n```\n",
    ):
        assert project.record(variant) == expected


def test_mapped_events_are_judged_in_their_own_type_and_kind_alone(project):
    places = ["STEP:data.load", "STEP:data.old-load", "SNAP/last:data.inner.load"]
    project.load(page(), arguments=[f"--map=queue_load={place}" for place in places])
    for message in (
        event(load=0.6, other=math.nan),
        event(**{"old-load": 0.6}),
        event("SNAP", kind="last", inner={"load": 0.6}),
        {"queue_load": 0.6},
    ):
        assert project.codes(message) == ["queue_load_warning"]
    others = project.check(event(), event("SNAP", inner={"load": 1}), event("END", load=1))
    assert (others.counts.ignored, codes(others)) == (2, [])
    assert project.codes(event(load="high")) == ["wrong_type"]


def test_samples_suggest_places_and_only_the_same_name_is_accepted(project):
    new = project.log(event(queue_load=0.1, queue_load_max=1), name="new.jsonl")
    old = project.log(event(approx_load=0.1, queue="a"), b"{", name="old.jsonl")
    samples = ["--sample", new, "--sample", old]
    report = project.load(page(), arguments=samples)
    places = [each["place"] for each in report["suggestions"]]
    assert places == ["STEP:data.queue_load", "STEP:data.approx_load"]
    assert report["summary"]["mapped"] == 0
    mapping = project.mapping.read_text()
    project.load(arguments=samples)
    assert project.mapping.read_text() == mapping
    report = project.load(arguments=[*samples, "--accept", "--map", "TELE-7=STEP:data.typo"])
    assert report["warnings"] == ["queue_load is mapped to STEP:data.typo, which no sample has"]
    project.mapping.write_text(mapping)
    report = project.load(arguments=[*samples, "--accept"])
    assert report["records"][0]["fields"][0]["places"] == places[:1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_mapping_only_grows(project, encoding):
    project.load(page())
    mine = "# mine\r\nTELE-7 = STEP:data.a\r\nTELE-99 = STEP:data.b".encode(encoding)
    project.mapping.write_bytes(mine)
    for _ in range(2):
        report = project.load(arguments=["--map", "TELE-7=STEP:data.c", "--force"])
    assert project.mapping.read_bytes().startswith(mine)
    assert project.mapping.read_text(encoding).count("data.c") == 1
    assert report["records"][0]["fields"][0]["places"] == ["STEP:data.a", "STEP:data.c"]
    assert "TELE-99" in report["warnings"][0]


@pytest.mark.parametrize("name", ["contract.toml", "v1.schema.json"])
def test_an_edit_is_overwritten_only_by_force(project, name):
    project.load(page())
    project.load(page(Units="jobs"))
    edited = (project.out / name).read_text() + " \n"
    (project.out / name).write_text(edited)
    with pytest.raises(WirevetError, match="--force"):
        project.load(arguments=["--map", "TELE-7=STEP:data.load"])
    assert (project.out / name).read_text() == edited
    assert "data.load" not in project.mapping.read_text()
    project.load(arguments=["--force"])
    assert (project.out / name).read_text() != edited


@pytest.mark.parametrize(
    ("pages", "arguments", "cause"),
    [
        (["# Notes"], [], "holds no TELE record"),
        ([page(), page()], [], "are both TELE-7"),
        ([page(Units="\xb5s").encode("latin-1")], [], "not UTF-8"),
        ([page()], ["missing.md"], "cannot read missing.md"),
        ([page()], ["--map", "TELE-7"], "in the form"),
        ([page()], ["--map", "queue_lod=data.x"], 'did you mean "queue_load"'),
    ],
)
def test_bad_input_is_explained_and_nothing_is_written(project, pages, arguments, cause):
    with pytest.raises(WirevetError, match=cause):
        project.load(*pages, arguments=arguments)
    assert not project.out.exists()


def test_the_command_lists_what_it_left_out(project):
    (project.records / "a.md").write_text(page([("Warning", "Rising \x1b[2J")]))
    (project.records / "README.md").write_text("# The catalogue")
    done = run("contract", "import-tele", project.records, "--out", project.out)
    assert done.returncode == 0
    assert "Warning, Rising \\x1b[2J\n      not read" in done.out
    assert "README.md, which is not a TELE record" in done.err


def test_times_are_scaled_to_the_unit_of_the_field(project):
    rows = [("Warning", "`500ms - 2s`"), ("Unhealthy", "`> 2.5 s`")]
    project.load(page(rows, Units="milliseconds", Range="`[0, inf)`"))
    found = [project.codes({"queue_load": x}) for x in (499, 500, 2001, 2501)]
    assert found == [[], ["queue_load_warning"], [], ["queue_load_unhealthy"]]


def test_an_overridden_bound_moves_both_rows_that_meet_at_it(project, tmp_path):
    project.load(page())
    settings = tmp_path / "settings.toml"
    settings.write_text("[override.tele]\nthresholds.queue_load_warning_above = 0.8\n")
    log = project.log({"queue_load": 0.7}, {"queue_load": 0.85})
    done = run("check", "--config", settings, "--contracts", project.out, "--format", "jsonl", log)
    verdicts = map(json.loads, done.out.splitlines())
    assert [each["values"]["queue_load_level"] for each in verdicts] == ["healthy", "warning"]


def test_a_finding_points_to_the_place_that_gave_the_value(project):
    places = ["STEP:data.new", "STEP:data.old", "STEP/last:data.last", "metrics.load"]
    project.load(page(), arguments=[f"--map=TELE-7={each}" for each in places])
    anywhere = {"metrics": {"load": 0.6}}
    expected = [
        ({"queue_load": 0.6} | anywhere, "/queue_load"),
        (anywhere, "/metrics/load"),
        (event("OTHER") | anywhere, "/metrics/load"),
        (event(new=0.6, old=0.6), "/data/new"),
        (event(old=0.6, last=0.6), "/data/old"),
        (event(kind="last", last=0.6), "/data/last"),
        (event(kind="last", last=0.6, new=0.6), "/data/new"),
    ]
    verdicts = project.check(*(message for message, _ in expected)).verdicts
    assert [[x.path for x in each.findings] for each in verdicts] == [[x] for _, x in expected]


SPREAD = [("Healthy", "`value >= 0`"), ("Warning", "`P90 - P10 > 50`")]


def test_a_condition_reads_the_field_of_a_sibling_record(project):
    pages = [
        page(SPREAD, number, f"`{name}`", Range="`[0, inf)`")
        for number, name in enumerate(["lag_p10", "lag_p90", "size_p90"], 1)
    ]
    project.load(
        *pages, arguments=["--map", "TELE-1=STEP:data.low", "--map", "TELE-2=STEP:data.high"]
    )
    for wide in ({"lag_p10": 0, "lag_p90": 80}, event(low=0, high=80)):
        assert project.codes(wide) == ["lag_p10_warning", "lag_p90_warning"]
    assert project.health("lag_p10", {"lag_p10": 40, "lag_p90": 80}) == (40, "green")
    assert project.health("lag_p10", {"lag_p10": 40}) == (None, "unknown")
    assert project.codes({"size_p90": 99, "lag_p10": 0})[-1] == "size_p90_unverified"


def test_a_metric_whose_warning_was_not_read_is_never_healthy(project):
    project.load(page([LOAD_ROWS[0], ("Warning", "Rising for three batches"), LOAD_ROWS[2]]))
    assert project.health("queue_load", {"queue_load": 0.1}) == (None, "unknown")
    assert project.codes({"queue_load": 0.1}, {"queue_load": 0.2}) == ["queue_load_unverified"]
    assert project.health("queue_load", {"queue_load": 0.7}) == (0.7, "amber")
    assert project.health("queue_load", {"queue_load": 0.95}) == (0.95, "red")


def test_an_alarm_that_the_value_alone_rules_out_needs_no_other_field(project):
    project.load(page([("Healthy", "`value >= 0`"), ("Warning", "`value > 0.5 AND retries > 3`")]))
    assert project.health("queue_load", {"queue_load": 0.1}) == (0.1, "green")
    assert project.health("queue_load", {"queue_load": 0.6}) == (None, "unknown")
    assert project.health("queue_load", {"queue_load": 0.6, "retries": 0}) == (0.6, "green")
