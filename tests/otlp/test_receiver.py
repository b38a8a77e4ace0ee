"""The receiver, on each of its three transports."""

import json
import resource

import pytest
from google.rpc.error_details_pb2 import RetryInfo

from otlp_support import (
    TRANSPORTS,
    ExportError,
    as_protobuf,
    chat,
    counts_of,
    export,
    export_bytes,
    health_of,
    joined,
    log,
    logs,
    metric,
    metrics,
    span,
    spans,
)
from support import WITH_HTTP, eventually, lines, run_json, run_jsonl, solve, write_contract

SOLVES = [solve(), solve(pctSameH=0.9), solve(terminationReason="goal"), solve(hMin=float("nan"))]
CREDITS = [0.0, -0.5, 0.25]

each_transport = pytest.mark.parametrize("transport", TRANSPORTS)


def refusal(*arguments, send=export, **options):
    with pytest.raises(ExportError) as caught:
        send(*arguments, **options)
    return caught.value


def quarantined(service, source):
    return run_jsonl("quarantine", "list", "--store", service.store, "--source", source)


@each_transport
def test_verdicts_and_health_are_those_of_our_own_api(shared, transport):
    own, source = f"own-{transport}", f"otlp-{transport}"
    credits = [{"hindsight_credit": each} for each in CREDITS]
    shared.post(lines(*SOLVES, *credits), source=own, whole_stream="false")
    bodies = [log(SOLVES[0]), log(json.dumps(SOLVES[1])), *map(log, SOLVES[2:]), log("hello")]
    rejected, message = export(shared, logs(*bodies, service=source), transport, compress=True)
    assert rejected == 2
    assert 'invalid_enum at /metrics/searchHealth/terminationReason: "goal" was retired' in message
    gauges = metrics(metric("hindsight_credit", *CREDITS), metric("cpu", 1), service=source)
    assert export(shared, gauges, transport)[0] == 1

    assert health_of(shared, source) == health_of(shared, own)
    assert health_of(shared, source)["search_conformance"] == (0.5, "red")
    assert counts_of(shared, source) == counts_of(shared, own) | {("", "ignored"): 2}
    ours, theirs = quarantined(shared, own), quarantined(shared, source)
    assert [each["findings"] for each in theirs] == [each["findings"] for each in ours]
    assert json.loads(theirs[0]["message"]) == SOLVES[2]


@each_transport
def test_a_retry_counts_once_for_each_producer(shared, transport):
    first, second = f"a-{transport}", f"b-{transport}"
    request = joined(
        logs(log(solve()), service=first, version="1"),
        logs(log(SOLVES[2]), service=second),
        logs(log(solve()), service=first, version="2"),
        logs(log(solve()), service=first, version="1"),
    )
    assert export(shared, request, transport) == export(shared, request, transport, compress=True)
    assert export(shared, logs(log(solve()), service=first, version="1"), transport) == (0, "")
    assert counts_of(shared, first) == {("solver.complete", "accepted"): 4}
    assert counts_of(shared, second) == {("solver.complete", "rejected"): 1}


def test_an_answered_export_survives_a_kill(start_service, tmp_path):
    store_location = tmp_path / "store.db"
    service = start_service(*WITH_HTTP, "--store", store_location)
    request = logs(log(solve()), log(SOLVES[2]), version="2.1")
    export(service, request, "grpc")
    service.kill()
    service = start_service(*WITH_HTTP, "--store", store_location)
    export(service, request, "protobuf")
    assert service.fetch("/health.json").json["indicators"]["search_conformance"]["samples"] == 2
    assert len(quarantined(service, "solver")) == 1
    [used] = service.fetch("/v1/versions").json["versions"]
    assert (used["source"], used["release"]) == ("solver", "2.1")


def test_a_full_disk_asks_for_a_retry_which_then_counts_once(start_service):
    def limit(size):
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    service = start_service(*WITH_HTTP)
    limit(1_000_000)
    request = logs(*[log(SOLVES[2] | {"padding": "x" * 100_000})] * 20)
    over_grpc, over_http = (refusal(service, request, each) for each in ("grpc", "protobuf"))
    assert over_grpc.code == "UNAVAILABLE" and "google.rpc.retryinfo-bin" in over_grpc.metadata
    assert over_http.code == 503 and over_http.metadata["Retry-After"]
    limit(resource.RLIM_INFINITY)
    eventually(lambda: service.fetch("/healthz").status == 200)
    assert export(service, request, "grpc")[0] == export(service, request, "protobuf")[0] == 20
    assert counts_of(service, "solver") == {("solver.complete", "rejected"): 20}


def test_other_traffic_is_neither_green_nor_red(shared):
    failure = {"type": "error", "message": "out of memory"}
    assert export(shared, logs(log("hello"), log(failure), service="shop"), "grpc") == (0, "")
    assert (health_of(shared, "shop"), counts_of(shared, "shop")) == ({}, {("", "ignored"): 2})
    export(shared, logs(log(solve()), service="failing"), "grpc")
    assert health_of(shared, "failing")["search_success"] == (1, "green")
    export(shared, logs(log(failure), service="failing"), "grpc")
    assert health_of(shared, "failing")["search_success"] == (0.5, "red")


def test_a_malformed_record_is_quarantined_and_leaves_its_neighbours_alone(shared):
    request = logs(log(solve()), {"attributes": 5}, log(solve()), service="sloppy")
    rejected, message = export(shared, request, "json")
    assert rejected == 1 and "attributes must be an array" in message
    assert counts_of(shared, "sloppy") == {("solver.complete", "accepted"): 2, ("", "rejected"): 1}
    assert health_of(shared, "sloppy")["input_validity"][1] != "green"
    [record] = quarantined(shared, "sloppy")
    assert (record["line"], record["findings"][0]["code"]) == (2, "invalid_record")


def test_an_impossible_name_costs_only_its_own_records(shared):
    bad = logs(log(solve()), log(solve()), service="x" * 1000)
    assert refusal(shared, bad, "grpc").code == "INVALID_ARGUMENT"
    rejected, message = export(shared, joined(bad, logs(log(solve()), service="sane")), "grpc")
    assert rejected == 2 and "a source's name" in message
    assert counts_of(shared, "sane") == {("solver.complete", "accepted"): 1}


@each_transport
def test_an_empty_request_succeeds_and_an_undecodable_one_is_refused(shared, transport):
    empty = b"{}" if transport == "json" else b""
    assert export_bytes(shared, "resourceSpans", empty, transport) == (0, "")
    for size in (10, 1_100_000):  # the larger is decoded in a worker process
        error = refusal(shared, "resourceLogs", b"\xff" * size, transport, send=export_bytes)
        assert error.code == ("INVALID_ARGUMENT" if transport == "grpc" else 400)
        assert error.status.code == 3 and not error.status.details and error.status.message


def test_a_request_for_another_signal_gets_a_warning(shared):
    body = json.dumps(spans(span(chat()))).encode()
    rejected, message = export_bytes(shared, "resourceLogs", body, "json")
    assert rejected == 0 and "has no resourceLogs" in message


def test_http_refuses_what_it_cannot_read(shared):
    as_json = {"Content-Type": "application/json"}
    assert shared.fetch("/v1/logs", b"{}", {"Content-Type": "text/plain"}).status == 415
    assert shared.fetch("/v1/logs", b"{}", as_json | {"Content-Encoding": "zstd"}).status == 415
    assert shared.fetch("/v1/logs", b"\x1f\x8bbroken gzip", as_json).json["code"] == 3
    assert shared.fetch("/v1/logs", b"{}", as_json | {"Host": "elsewhere"}).json["code"] == 7


@pytest.mark.parametrize(("transport", "code"), [("grpc", "RESOURCE_EXHAUSTED"), ("protobuf", 413)])
def test_a_request_past_a_limit_is_not_to_be_retried(shared, transport, code):
    bomb = bytes(64 * 2**20 + 1)
    expanding = refusal(shared, "resourceLogs", bomb, transport, send=export_bytes, compress=True)
    crowded = refusal(shared, logs(*[{}] * 10_001, service="crowd"), transport)
    assert expanding.code == crowded.code == code
    assert not crowded.status.details and "10,000 records" in crowded.status.message
    assert counts_of(shared, "crowd") == {}


@each_transport
def test_a_large_request_is_checked_like_a_small_one(shared, transport):
    heavy = log(solve() | {"padding": "x" * 1_100_000})
    request = logs(log(solve()), heavy, log(SOLVES[2]), service=f"large-{transport}")
    assert export(shared, request, transport)[0] == 1
    assert counts_of(shared, f"large-{transport}")["solver.complete", "accepted"] == 2


def test_tokens_and_the_rate_apply(start_service, tmp_path):
    tokens = tmp_path / "tokens"
    tokens.write_text("".join(f"{each} write:solver*\n" for each in TRANSPORTS) + "eye read\n")
    service = start_service(*WITH_HTTP, "--token-file", tokens, "--max-rate", 1)
    fleet = joined(*(logs(log(solve()), service=f"solver-{number}") for number in range(60)))
    for transport in TRANSPORTS:
        over_grpc = transport == "grpc"
        assert refusal(service, fleet, transport).code == ("UNAUTHENTICATED" if over_grpc else 401)
        foreign = joined(fleet, logs(log(solve()), service="other"))
        denied = refusal(service, foreign, transport, token=transport)
        assert denied.code == ("PERMISSION_DENIED" if over_grpc else 403)

        assert export(service, fleet, transport, token=transport) == (0, "")
        slowed = refusal(service, logs(log(solve())), transport, token=transport)
        assert slowed.status.details[0].Unpack(delay := RetryInfo())
        assert 0 < delay.retry_delay.seconds < 60
        if over_grpc:
            assert slowed.code == "UNAVAILABLE"
            assert RetryInfo.FromString(slowed.metadata["google.rpc.retryinfo-bin"]) == delay
        else:
            assert slowed.code == 429 and 0 < int(slowed.metadata["Retry-After"]) < 61


def test_a_replay_sees_the_metadata(start_service, tmp_path):
    test = "\"meta('name') == 'job.done'\""
    toml = f'detect = {test}\nselect = {test}\nschema = "v1.schema.json"'
    jobs = write_contract(tmp_path / "jobs", toml, v1={"required": ["id"]})
    service = start_service(*WITH_HTTP, "--contracts", jobs)
    key = "sk-" + "a" * 30
    event = log({"n": 1}, {"note": f"key {key}"}, eventName="job.done", traceId="ab" * 16)
    assert export_bytes(service, "resourceLogs", as_protobuf(logs(event)), "grpc")[0] == 1
    [record] = quarantined(service, "solver")
    assert record["metadata"]["trace_id"] == "ab" * 16 and key not in json.dumps(record)
    write_contract(jobs, toml, v1={})
    replayed = run_json("quarantine", "replay", "--store", service.store, "--contracts", jobs)
    assert replayed["summary"]["accepted"] == 1
