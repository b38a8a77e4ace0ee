"""Whatever goes wrong reaches health, with its cause; and what is harmless does not."""

import json
from pathlib import Path

import pytest

import wirevet
from support import ABSENT, figures, lines, run, run_json, say, solve, write_contract
from wirevet.cli.main import _run
from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.health.aggregator import HealthAggregator
from wirevet.health.overview import overview, presence
from wirevet.health.policy import Policy, SourcePolicy
from wirevet.model.causes import MOST_PATHS
from wirevet.model.ending import Ending
from wirevet.model.errors import ContractError

CATALOG = Catalog()
NOON = 1_800_014_400  # 2027-01-15T12:00:00Z
MINUTE, DAY = 60, 86400
GOOD, RETIRED = solve(), solve(terminationReason="goal")
START, PONG = {"type": "search_start", "u": "n"}, {"type": "pong"}
REASON = "/metrics/searchHealth/terminationReason"
MISSPELT = GOOD | {"metrics": {"search_health": GOOD["metrics"]["searchHealth"]}}


class Service:
    """A service's health, without its store and its clock."""

    def __init__(self, policy=None, catalog=CATALOG):
        self.policy, self.catalog = policy or Policy(), catalog
        self.aggregator = HealthAggregator(catalog.find, self.policy)

    def send(self, messages, at=NOON, source="a", *, stream=False, ends=True, contract=None):
        session = Session(self.catalog.choose(contract), Options(), stream=stream)
        session.feed(lines(*messages), at)
        if ends:
            session.finish(Ending(), at)
        self.aggregator.record(source, session.take_updates(), at)
        return self.health(at)

    def health(self, at):
        sources = self.aggregator.readings(at)
        return overview(sources, presence(sources, self.policy, NOON, at))


def degraded(health):
    return {
        name: (each.level, [(cause.code, cause.path, cause.count) for cause in each.causes])
        for name, each in health.indicators.items()
        if each.level in ("amber", "red")
    }


@pytest.mark.parametrize(
    ("messages", "indicator", "level", "causes"),
    [
        (
            [GOOD | {"type": "Complete"}, GOOD | {"type": "done"}, {"type": "COMPLETE"}],
            *("search_conformance", "red", [("invalid_enum", "/type", 3)]),
        ),
        ([START, PONG] * 5, "search_completion", "amber", [("solve_unfinished", "", 5)]),
        ([START, PONG] * 30, "search_completion", "red", [("solve_unfinished", "", 30)]),
        (
            [GOOD] + [MISSPELT] * 999,
            *("search_measured", "amber", [("section_absent", "/metrics/searchHealth", 999)]),
        ),
        (
            [solve(terminationReason="max_nodes") | {"solved": False}] * 100,
            *("search_goal_reached", "amber", [("goal_not_reached", "/solved", 100)]),
        ),
        (
            [solve(nodesExpanded=-1, hMin=99)] * 10,
            "search_findings",
            "amber",
            [
                ("implausible_metrics", "/metrics/searchHealth/hMin", 10),
                ("implausible_metrics", "/metrics/searchHealth/nodesExpanded", 10),
            ],
        ),
        ([RETIRED] * 30, "search_conformance", "red", [("invalid_enum", REASON, 30)]),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_a_solvers_fault_shows_with_its_cause(messages, indicator, level, causes, stream):
    health = Service().send(messages, stream=stream, contract="solver.complete")
    assert degraded(health)[indicator] == (level, causes)


def test_a_misspelt_section_gets_a_suggestion():
    (cause,) = Service().send([MISSPELT]).indicators["search_health"].causes
    assert 'did you mean "searchHealth"?' in cause.message


@pytest.mark.parametrize(
    "messages",
    [
        [START, GOOD, START, START, PONG],
        [solve(terminationReason="max_nodes") | {"solved": False}],
        [GOOD] * 9 + [{"type": "complete", "solved": True}],
        [GOOD] * 99 + [solve(nodesExpanded=-1, frontierPeak=-1, hMin=99, hVariance=-1, fMin=99)],
        [GOOD, {"type": "metrics", "metrics": GOOD["metrics"]}, {"type": "new_frame"}],
    ],
)
def test_a_solvers_ordinary_day_is_green(messages):
    assert Service().send(messages, stream=True).level == "green"


@pytest.mark.parametrize(
    ("bad", "indicator", "level"),
    [
        (RETIRED, "search_conformance", "red"),
        (solve(hMin=99), "search_findings", "amber"),
        ({"hello": 1}, "input_validity", "red"),
    ],
)
@pytest.mark.parametrize(("stream", "later"), [(True, 1), (False, MINUTE)])
def test_an_average_hides_no_outage(bad, indicator, level, stream, later):
    service = Service()
    service.send([GOOD] * 2000, stream=stream)
    shown = service.send([bad] * 100, NOON + later, stream=stream).indicators[indicator]
    assert (shown.level, shown.value, shown.samples) == (level, 0, 100)
    assert shown.since == NOON + later and shown.reason.endswith("0.952 overall")

    few = service.send([GOOD] * 3, NOON + later + MINUTE, stream=stream)
    assert few.indicators[indicator].level == level
    assert service.send([GOOD] * 20, NOON + later + 2 * MINUTE, stream=stream).level == "green"


@pytest.mark.parametrize("newest", [[RETIRED] * 19, [RETIRED] * 4 + [GOOD] * 16])
@pytest.mark.parametrize("stream", [False, True])
def test_a_little_bad_luck_is_no_outage(newest, stream):
    service = Service()
    service.send([GOOD] * 1000)
    assert service.send(newest, NOON + MINUTE, stream=stream).level == "green"


def test_a_long_open_stream_hides_no_outage():
    aggregator = HealthAggregator(CATALOG.find)
    session = Session(CATALOG.choose("llm.codex"), Options())
    for at, chunks in ((NOON, [{"type": "turn.started"}] * 1000), (NOON + MINUTE, [b"x"] * 30)):
        session.feed(lines(*chunks), at)
        aggregator.record("a", session.take_updates(), at, "open")
    assert degraded(overview(aggregator.readings(at)))["stream_validity"] == (
        "red",
        [("invalid_json", "", 30)],
    )


def test_since_is_when_the_level_was_reached():
    service = Service()
    steps = [(0, [GOOD] * 18), (5, [RETIRED] * 2), (9, [GOOD]), (20, [RETIRED] * 9), (30, [GOOD])]
    shown = [service.send(each, NOON + at).indicators["search_conformance"] for at, each in steps]
    assert [(each.level, each.since - NOON) for each in shown] == [
        ("green", 0),
        ("amber", 5),
        ("amber", 5),
        ("red", 20),
        ("red", 20),
    ]


def test_of_sources_at_one_level_the_one_with_most_trouble_decides():
    service = Service()
    service.send([GOOD, RETIRED] * 50, source="busy")
    health = service.send([solve(hMin=ABSENT)], source="stray")
    shown = health.indicators["search_conformance"]
    assert (shown.source, shown.causes[0].count) == ("busy", 50)
    assert shown.sources["stray"].causes[0].code == "missing_field"


@pytest.mark.parametrize(("count", "level"), [(1, "amber"), (19, "amber"), (20, "red")])
def test_a_few_strays_are_amber_at_worst(count, level):
    assert degraded(Service().send([{"hello": 1}] * count)) == {
        "input_validity": (level, [("no_contract", "", count)])
    }


def test_ignored_messages_do_not_show_presence():
    service = Service(Policy({"a": SourcePolicy(expected_within=60)}))
    service.send([GOOD])
    shown = service.send([PONG], NOON + 61, contract="solver.complete").indicators
    absent = shown["source_presence"]
    assert (absent.level, absent.since) == ("red", NOON + 60)
    assert "only other traffic since 2027-01-15T12:00:00Z" in absent.reason
    service.send([GOOD], NOON + 70)
    present = service.send([GOOD], NOON + 80).indicators["source_presence"]
    assert (present.level, present.since) == ("green", NOON + 70)


def test_a_window_of_only_other_traffic_withdraws_green():
    service = Service()
    service.send([GOOD])
    assert service.send([PONG], NOON + 15 * MINUTE, contract="solver.complete").level == "green"
    assert service.send([PONG], NOON + 16 * MINUTE, contract="solver.complete").level == "unknown"


def test_a_pattern_stands_for_the_sources_that_match_it():
    tables = {"solver-*": SourcePolicy(expected_within=60), "solver-x*": SourcePolicy(weight=0.1)}
    service = Service(Policy(tables))

    def present(at):
        sources = service.health(at).indicators["source_presence"].sources
        return {name: each.level for name, each in sources.items()}

    assert present(NOON + 61) == {"solver-*": "red"}
    service.send([GOOD], NOON + 70, "solver-1")
    service.send([GOOD], NOON + 100, "solver-2")
    softened = service.send([RETIRED], NOON + 100, "solver-x1").indicators["search_conformance"]
    assert softened.value == 0.9
    assert present(NOON + 140) == {"solver-1": "red", "solver-2": "green"}
    assert present(NOON + 2 * DAY) == {"solver-*": "red"}


SLOW = """
detect = "seconds != null"
schema = "job.schema.json"
[[rule]]
code = "slow"
severity = "warning"
when = "seconds > 5"
message = "it took {seconds} s"
"""
JOB = {"properties": {"seconds": {"type": "number"}}, "additionalProperties": {"type": "number"}}


def own(text, version=2, **schemas):
    path = write_contract("contracts/jobs", text, job=JOB, **schemas) / "contract.toml"
    path.write_text(path.read_text().replace("format_version = 1", f"format_version = {version}"))
    return wirevet.Contract.load("jobs", contracts="contracts")


@pytest.mark.parametrize(
    ("text", "version", "findings"),
    [
        (SLOW, 2, (0.5, "amber")),
        (SLOW + "once = true", 2, (0.5, "amber")),
        (SLOW.replace("warning", "error"), 2, (0.5, "amber")),
        (SLOW + '[[indicator]]\nname = "jobs_findings"\ngreen = "value > 0.4"', 2, (0.5, "green")),
        (SLOW, 1, None),
        (SLOW.replace("warning", "info"), 2, None),
        ('exempt = ["slow"]' + SLOW, 2, None),
        (SLOW + '[severity]\nslow = "info"', 2, None),
        (SLOW + '[[indicator]]\nname = "jobs_conformance"\ncauses = ["slow"]', 2, None),
    ],
)
def test_the_automatic_indicator(text, version, findings):
    report = own(text, version).check_stream([{"seconds": 1}, {"seconds": 9}] * 20)
    assert figures(report.health).get("jobs_findings") == findings


def test_a_finding_about_a_whole_stream_counts_by_streams():
    own(SLOW.replace('"seconds > 5"', '"max(seconds) > 5"\nat = "end"').replace("{seconds}", "6"))
    service = Service(catalog=Catalog([Path("contracts")]))
    service.send([{"seconds": 1}] * 100, stream=True)
    shown = service.send([{"seconds": 9}] * 100, stream=True).indicators["jobs_findings"]
    assert (shown.value, shown.reason) == (0.5, "1 of 2 runs flagged")


def test_a_call_whose_result_was_rejected_counts_once():
    item = {"id": "i", "type": "command_execution", "command": "ls", "status": "in_progress"}
    call = {"type": "item.started", "item": item | {"aggregated_output": ""}}
    usage = {"input_tokens": 1, "cached_input_tokens": 0, "output_tokens": 1}
    end = {"type": "turn.completed", "usage": usage}
    for garbled, is_flagged in (([], True), ([b"x"], False)):
        health = Service().send([call, *garbled, end], stream=True, contract="llm.codex")
        assert ("stream_findings" in degraded(health)) == is_flagged


@pytest.mark.parametrize(("new_events", "level"), [(2, "green"), (3, "amber")])
def test_an_agent_may_print_a_new_event_now_and_then(new_events, level):
    events = [{"type": "turn.started"}, *[{"type": "turn.noted"}] * new_events]
    health = Service().send(events, stream=True, contract="llm.codex")
    assert health.indicators["stream_findings"].level == level


def test_calls_without_results_are_normal_for_the_adapter():
    call = {"type": "tool_code", "name": "read_file", "args": {}}
    assert Service().send([call, say()], stream=True).level == "green"


def test_a_format_1_contract_that_extends_a_built_in_keeps_its_level():
    child = own('extends = "solver.complete"', 1)
    assert child.check_stream([solve(hMin=99)]).health["level"] == "green"
    child = own('extends = "llm.codex"', 1)
    assert "stream_findings" not in child.check_stream([{"type": "new"}] * 9).health["indicators"]


@pytest.mark.parametrize(
    ("text", "version", "complaint"),
    [
        ('exempt = ["slwo"]' + SLOW, 2, '"slwo" is not a finding code'),
        ('exempt = ["slow"]' + SLOW, 1, "needs format_version = 2"),
        (SLOW + "[define]\nended_runs = '1'", 2, "reserved"),
    ],
)
def test_errors_in_accounting_are_refused(text, version, complaint):
    with pytest.raises(ContractError, match=complaint):
        own(text, version).check({"seconds": 1})


def test_endless_paths_take_bounded_room_and_all_count():
    own(SLOW)
    service = Service(catalog=Catalog([Path("contracts")]))
    for start in (0, 1500):
        health = service.send([{"seconds": 1, f"key{start + n}": "x"} for n in range(1500)])
    (bucket,) = service.aggregator.sources["a"].tracks["jobs"].everything.values()
    causes = bucket.findings.rejecting.values()
    assert len(causes) <= MOST_PATHS + 1 and sum(each.count for each in causes) == 3000
    assert health.indicators["jobs_conformance"].causes[0].path == ""


def test_doctor_and_the_sink_say_since_when_and_why(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    command = ("check", "--sink", "h.md", "--source", "solver-7")
    run(*command, stdin=lines(*[RETIRED] * 5, solve(hMin=99)))
    beside = json.loads(Path("h.wirevet.json").read_text())
    for each in beside["state"]["sources"]["solver-7"]["readings"]:
        each["since"] = NOON - DAY * 1000
    Path("h.wirevet.json").write_text(json.dumps(beside))
    run(*command, stdin=lines(*[RETIRED] * 30))

    cause = f"invalid_enum at {REASON} \N{MULTIPLICATION SIGN} 30"
    assert f"red since 2024-04-20 12:00, solver-7: {cause}" in run("doctor", "--sink", "h.md").out
    assert f"since 2024-04-20T12:00:00Z; {cause} |" in Path("h.md").read_text()
    assert "search_findings" not in run_json("doctor", "--sink", "h.md")["indicators"]


@pytest.mark.parametrize(
    ("value", "when", "said"),
    [
        ("job.name", "job.name == 'etl'", "error"),
        ("job.name", "is_etl", "error"),
        ("job.name", "job == 'etl'", "warning"),
        ("job.name", "field('job').name == 'etl'", None),
        ("coalesce(job, task)", "job.name == 'etl'", None),
    ],
)
def test_lint_faults_a_value_that_hides_a_field(value, when, said, capsys):
    define = "define.is_etl = \"job.name == 'etl'\""
    text = f"""
        detect = "job != null"
        schema = "s.schema.json"
        values.job.from = "{value}"
        {define if when == "is_etl" else ""}
        rule = [{{ code = "etl", severity = "error", when = "{when}", message = "hit" }}]"""
    schema = {"properties": {"job": {"properties": {"name": True}}, "task": True}}
    assert _run(["contract", "lint", str(write_contract("j", text, s=schema))]) == (said == "error")
    assert (
        f"{said}: values.job hides the field job" if said else "j: ok"
    ) in capsys.readouterr().out
