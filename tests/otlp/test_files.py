"""OTLP JSON files, and which contract a record in a feed goes to."""

import json
import random

import pytest

from otlp_support import chat, log, logs, metric, metrics, span, spans
from support import figures, lines, run, run_json, solve, write_contract
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.detection_cache import DetectionCache
from wirevet.contracts.expressions.functions import Origin
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.ending import Ending

FAILED_SOLVE = {"type": "error", "message": "out of memory"}
MIXED = [
    logs(log(solve()), log("starting"), log(json.dumps(solve(hMin="0")))),
    metrics(metric("hindsight_credit", 0.1, -1.0), metric("cpu.load", 3)),
    spans(span({"http.route": "/"}), span(chat())),
]


def check(data, *folders, contract=None, size=None, **options):
    session = Session(Catalog(folders).choose(contract), Options(all_verdicts=True, **options))
    size = size or len(data)
    pieces = [data[start : start + size] for start in range(0, len(data), size)]
    verdicts = [each for piece in pieces for each in session.feed(piece, 0)]
    rest, whole = session.finish(Ending(), 0)
    return verdicts + rest, whole


def outcomes(data, *folders, **options):
    return [(each.contract, each.status) for each in check(data, *folders, **options)[0]]


@pytest.mark.parametrize("size", [None, 1])
@pytest.mark.parametrize(
    "data",
    [
        lines(*MIXED),
        b"\xef\xbb\xbf\r\n" + lines(*MIXED).replace(b"\n", b"\r\n"),
        "\n".join(json.dumps(each, indent=1) for each in MIXED).encode(),
        json.dumps(MIXED).encode(),
    ],
    ids=["lines", "windows", "indented", "array"],
)
def test_each_record_finds_its_own_contract_or_is_ignored(data, size):
    assert outcomes(data, size=size) == [
        *[("solver.complete", "accepted"), (None, "ignored"), ("solver.complete", "rejected")],
        *[("telemetry.reward", "accepted"), ("telemetry.reward", "rejected"), (None, "ignored")],
        *[(None, "ignored"), ("otel.genai", "accepted")],
    ]


def test_check_gives_the_health_of_the_same_messages_in_a_plain_file():
    messages = [solve(), solve(pctSameH=0.9), solve(hMin="0"), FAILED_SOLVE]
    plain = run_json("check", stdin=lines(*messages))
    wrapped = run_json("check", stdin=lines(logs(log("hello"), *map(log, messages))))
    of_messages = figures(wrapped["health"])
    assert of_messages == figures(plain["health"]) | {"search_completion": (None, "unknown")}
    assert of_messages["search_success"][0] == pytest.approx(2 / 3)


def test_coverage_is_of_each_contract_in_the_file():
    done = run("check", "--coverage", stdin=lines(*MIXED))
    assert "(mixed): 8 messages" in done.out
    assert "solver.complete" in done.out and "otel.genai" in done.out


def test_a_guess_counts_only_for_a_service_that_has_shown_the_contract():
    shop = logs(log(FAILED_SOLVE), service="shop")
    found = outcomes(lines(logs(log(solve())), shop, logs(log(FAILED_SOLVE))))
    assert [contract for contract, _ in found] == ["solver.complete", None, "solver.complete"]


NAMES = [
    "type",
    "metrics",
    "hindsight_credit",
    "scaffold_count",
    "gen_ai.system",
    "error",
    "a",
    "b",
]
VALUES = [None, "complete", "assistant", "x" * 100, 1, True, {}, {"searchHealth": {}}, ["a"]]
TESTS = ["root == b", "root[a] == 1", "len(root) == 3 and a == 1", "a in root", "line() == 7"]
TESTS += ["any(x == 'a' for x in b)", "root.a == 'complete'", "meta('name') == 'x' and b != null"]


def test_cached_detection_agrees_with_the_plain_one(tmp_path):
    for number, test in enumerate(TESTS):
        write_contract(tmp_path / f"own{number}", f'detect = "{test}"')
    selector, chance = Catalog([tmp_path]).choose(None), random.Random(1)
    cache, found = DetectionCache(selector), set()
    for _ in range(8000):
        names = sorted(chance.sample(NAMES, chance.randrange(4)))
        message = {name: chance.choice([*VALUES, "b"]) for name in names}
        metadata = {"signal": chance.choice(["span", "metric"]), "name": chance.choice("xy")}
        line = chance.randrange(50)
        expected = selector.detect(message, Origin(line, metadata))
        assert cache.detect(message, line, metadata) is expected, (message, metadata)
        found.add(expected and expected.name)
    assert {"otel.genai", "solver.complete", "telemetry.reward", "own1", "own7", None} <= found


def test_the_gauges_beside_the_credit_are_no_fault():
    request = metrics(metric("scaffold_count", 2), metric("hindsight_credit", 0.1))
    assert outcomes(lines(request)) == [(None, "ignored"), ("telemetry.reward", "accepted")]


def test_a_contract_selects_by_signal_and_name(tmp_path):
    test = "\"meta('signal') == 'log' and meta('name') == 'job.done'\""
    schema = {"required": ["id"], "properties": {"id": {}}, "additionalProperties": False}
    toml = f'detect = {test}\nselect = {test}\nschema = "v1.schema.json"'
    jobs = write_contract(tmp_path / "jobs", toml, v1=schema)
    events = [log(None, {"id": 1}, eventName="job.done"), log(None, eventName="job.done"), log()]
    data = lines(logs(*events), spans(span({"id": 1}, name="job.done")))
    statuses = ["accepted", "rejected", "ignored", "ignored"]
    assert [status for _, status in outcomes(data, jobs)] == statuses
    assert [status for _, status in outcomes(data, jobs, contract="jobs")] == statuses


@pytest.mark.parametrize(
    ("request_", "problem"),
    [(logs(log("hello")), "no contract recognises the record"), (logs(), "hold no log")],
)
def test_a_file_of_which_nothing_was_checked_does_not_pass(request_, problem):
    [finding] = check(lines(request_))[1].findings
    assert finding.code == "no_contract" and problem in finding.message


def test_a_file_of_malformed_records_is_not_told_to_name_a_contract():
    malformed = {"attributes": [{"key": "n", "value": {"intValue": "x"}}]}
    [verdict], whole = check(lines(spans(malformed)))
    assert verdict.status == "rejected" and not whole.findings


def test_a_broken_request_is_one_rejection_and_is_not_quoted():
    request = lines(spans(span(chat(input__messages="my diary"))))
    cut = request[: request.index(b"diary") + 5]
    done = run("check", stdin=request + cut + b"\n" + lines(solve()) + request)
    assert done.returncode == 1 and "diary" not in done.out
    assert ":2: error invalid_record" in done.out and "has none of resourceLogs" in done.out
    assert "4 messages, 2 accepted, 2 rejected" in done.out


def test_a_banner_costs_only_its_own_line():
    found = outcomes(b"# exported on Monday\n" + lines(MIXED[2]))
    assert found == [(None, "rejected"), (None, "ignored"), ("otel.genai", "accepted")]


def test_the_size_limit_is_each_records():
    request = logs(*[log(solve())] * 5, log(solve() | {"padding": "x" * 1000}))
    verdicts, _ = check(lines(request), max_bytes=1000)
    assert [[f.code for f in each.findings] for each in verdicts] == [[]] * 5 + [["too_large"]]


def test_a_schema_for_the_requests_themselves_still_gets_them(tmp_path):
    toml = 'detect = "resourceLogs != null"\nschema = "v1.schema.json"'
    folder = write_contract(tmp_path / "requests", toml, v1={"required": ["resourceLogs"]})
    data = lines(MIXED[0])
    assert outcomes(data, folder) == [("requests", "accepted")]
    assert outcomes(data, folder, contract="requests") == [("requests", "accepted")]
    summary = run_json("check", "--schema", folder / "v1.schema.json", stdin=data)["summary"]
    assert (summary["accepted"], summary["rejected"]) == (1, 0)
