"""What each record becomes. The two encodings must agree."""

import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from otlp_support import as_protobuf, log, logs, metric, metrics, pairs, span, spans
from wirevet.inputs.otlp import json_requests, protobuf
from wirevet.inputs.otlp.records import UndecodableError

SIGNALS = {key: signal for signal, key in json_requests.KEYS.items()}
TRACE = "5b8efff798038103d269b633813fc60c"


def from_json(request):
    [key] = request
    parsed = json_requests.parse_request(json.dumps(request).encode())
    return [x for each in json_requests.resources(parsed, SIGNALS[key]) for x in each.records]


def decoded(request):
    [key] = request
    resources = list(protobuf.resources(as_protobuf(request), SIGNALS[key]))
    records = [record for each in resources for record in each.records]
    assert sum(each.size for each in resources) == len(records)
    assert repr(records) == repr(from_json(request))  # NaN is not equal to itself
    return [(json.loads(each.raw), each.metadata) for each in records]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=40)
@given(st.dictionaries(st.text(), VALUES, max_size=4))
def test_any_value_arrives_as_it_was_sent(message):
    [(body, _)] = decoded(logs(log(message)))
    [(attributes, _)] = decoded(spans(span(message)))
    assert repr(body) == repr(attributes) == repr(message)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"a": 1}, {"a": 1}),
        ({}, {}),
        (' {"a": 12345678901234567890123}\n', {"a": 12345678901234567890123}),
        ('{"a": Infinity}', {"a": math.inf}),
        ("{user} signed in as {role}", {"from": "attributes"}),
        ("{'a': 1}", {"from": "attributes"}),
        ("[1]", {"from": "attributes"}),
        ([1], {"from": "attributes"}),
        (b"\xff", {"from": "attributes"}),
        (None, {"from": "attributes"}),
    ],
)
def test_a_log_is_its_body_if_that_is_an_object(body, expected):
    [(message, metadata)] = decoded(logs(log(body, {"from": "attributes"})))
    assert message == expected
    assert ("attributes" in metadata) == ("from" not in expected) == ("body" not in metadata)


def test_the_rest_is_metadata():
    times = {"timeUnixNano": "0", "observedTimeUnixNano": "2500000000"}
    event = log("hi", {"event.name": "greeting"}, severityNumber=14, traceId=TRACE.upper(), **times)
    [(_, old), (_, new)] = decoded(logs(event, log(eventName="wave"), version="1.2"))
    assert old == {
        "signal": "log",
        "service": "solver",
        "scope": "tests",
        "resource": {"service.name": "solver", "service.version": "1.2"},
        "name": "greeting",
        "time": 2.5,
        "severity": "warn",
        "trace_id": TRACE,
        "span_id": None,
        "body": "hi",
    }
    assert new["name"] == "wave"
    [(_, found)] = decoded(spans(span(status={"code": "STATUS_CODE_ERROR", "message": "no"})))
    names = ("signal", "name", "kind", "duration", "status", "status_message")
    assert [found[each] for each in names] == ["span", "chat small", "client", 1.5, "error", "no"]


def test_a_point_has_its_value_under_the_name_of_its_metric():
    counter = metric("steps", 0, 10, kind="sum", attributes={"env": 2})
    counter["sum"]["aggregationTemporality"] = 2
    stale = metric("loss", 0.5)
    stale["gauge"]["dataPoints"][0]["flags"] = 1
    histogram = {"name": "loss", "histogram": {"dataPoints": [{"count": "4", "sum": 2.0}]}}
    found = decoded(metrics(metric("loss", 0.0), counter, stale, histogram, {"name": "bare"}))
    messages = [{"loss": 0.0}, {"env": 2, "steps": 0}, {"env": 2, "steps": 10}, {}, {}]
    assert [message for message, _ in found] == messages
    assert (found[1][1]["kind"], found[1][1]["temporality"]) == ("sum", "cumulative")
    assert (found[4][1]["count"], found[4][1]["sum"]) == (4, 2.0)


@pytest.mark.parametrize(
    ("written", "raw"),
    [
        ({"intValue": 3}, b"3"),
        ({"intValue": 1e21}, b"1e+21"),
        ({"doubleValue": 2}, b"2.0"),
        ({"doubleValue": None}, b"NaN"),
        ({"doubleValue": math.inf}, b"Infinity"),
        ({"stringValue": "cut \ud83d"}, '"cut \ufffd"'.encode()),
        ({"futureValue": 1}, b"null"),
    ],
)
def test_json_as_exporters_write_it(written, raw):
    [record] = from_json(spans({"attributes": [{"key": "a", "value": written}], "future": []}))
    assert repr(json.loads(record.raw)["a"]) == repr(json.loads(raw))


def nested(depth):
    return {"arrayValue": {"values": [nested(depth - 1)]}} if depth else {}


@pytest.mark.parametrize(
    ("record", "problem"),
    [
        ("secret", "it must be an object"),
        ({"attributes": {"a": "secret"}}, "attributes must be an array"),
        ({"attributes": [{"key": "a", "value": "secret"}]}, 'in "a", a value must be an object'),
        ({"attributes": [{"key": "a", "value": {"intValue": "secret"}}]}, "a 64-bit integer"),
        ({"attributes": [{"key": "a", "value": {"stringValue": 5}}]}, "must be a string"),
        ({"body": {"boolValue": "secret"}}, "must be true or false"),
        ({"body": nested(95)}, "nested over 90 deep"),
        ({"timeUnixNano": "9" * 5000}, "timeUnixNano must be a 64-bit integer"),
    ],
)
def test_a_malformed_record_is_a_finding_that_quotes_no_value(record, problem):
    before, finding, after = from_json(logs(log({"n": 1}), record, log({"n": 2})))
    assert (before.raw, after.raw) == (b'{"n":1}', b'{"n":2}')
    assert finding.code == "invalid_record"
    assert problem in finding.message and "secret" not in finding.message


def test_a_record_that_protobuf_refuses_leaves_its_neighbours_alone():
    deep = ExportLogsServiceRequest.FromString(as_protobuf(logs(log({"n": 1}), log(), log())))
    for record, depth in zip(
        deep.resource_logs[0].scope_logs[0].log_records[1:], (20, 40), strict=True
    ):
        value = record.body
        for _ in range(depth):
            value = value.kvlist_value.values.add(key="a").value
        value.int_value = 1
    spoilt = as_protobuf(logs(log("spoil"), log(None, {"a": "spoil"}), log({"n": 2})))
    body = deep.SerializeToString() + spoilt.replace(b"spoil", b"sp\xffil")
    found = [x for each in protobuf.resources(body, "log") for x in each.records]
    assert [getattr(each, "code", None) for each in found] == [
        None,
        None,
        *["invalid_record"] * 3,
        None,
    ]
    assert "over 30 deep" in found[2].message and "not UTF-8" in found[3].message


@pytest.mark.parametrize(
    "resources", [{}, [5], [{"scopeLogs": [{"logRecords": {}}]}], [{"resource": pairs({"a": 1})}]]
)
def test_a_malformed_envelope_cannot_be_decoded(resources):
    with pytest.raises(UndecodableError, match="not OTLP"):
        from_json({"resourceLogs": resources})


def test_endless_empty_groups_are_refused():
    with pytest.raises(UndecodableError, match="at most 30,000"):
        next(protobuf.resources(b"\x0a\x00" * 30_001, "span"))
    with pytest.raises(UndecodableError, match="at most 30,000"):
        from_json(metrics(*[{}] * 30_000))
