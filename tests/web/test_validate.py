import gzip
import json
import re
import socket
from contextlib import closing

import pytest

from support import ROOT, WITH_HTTP, eventually, lines, run, say, solve

MIXED = lines(solve(), b"", b"{", solve(hMin="0"), {"type": "pong"})
TABLE = (ROOT / "schemas/telemetry.mines-trial/examples/trial-rows.csv").read_bytes()


def timeless(text):
    return json.loads(re.sub(r"\d{4}-\d\d-\d\dT[\d:]+Z|<stdin>|<body>", "", text))


def counts(service, source):
    rows = service.fetch("/metrics").text
    found = re.findall(rf'messages_total\{{.*source="{source}",status="(\w+)"\}} (\S+)', rows)
    return {status: float(count) for status, count in found if float(count)}


def level(service, indicator, source):
    indicators = service.fetch("/health.json").json["indicators"]
    return indicators.get(indicator, {"sources": {}})["sources"].get(source, {}).get("level")


def begin_upload(service, query, start):
    connection = service.connection()
    connection.putrequest("POST", f"/v1/validate?{query}")
    connection.putheader("Content-Length", len(start) + 100)
    connection.endheaders(start)
    return closing(connection)


@pytest.mark.parametrize(
    "body",
    [MIXED, json.dumps([solve(), solve(hVariance=0)], indent=2).encode(), TABLE, b""],
    ids=["lines", "document", "table", "empty"],
)
def test_the_answer_is_that_of_check(shared, body):
    expected = timeless(run("check", "--format", "json", stdin=body).out)
    form = {"Content-Type": "application/x-www-form-urlencoded"}  # what curl says
    joined = gzip.compress(body[:50]) + gzip.compress(body[50:]) + b"\0\0"
    for response in (
        shared.post(body, form),
        shared.post(gzip.compress(body), {"Content-Encoding": "gzip"}, dry_run="true"),
        shared.post(iter([joined[:1], joined[1:]])),
    ):
        assert (response.status, timeless(response.text)) == (200, expected)
    assert timeless(shared.post(body, batch_id="1").text) == expected | {"duplicate": False}


def test_a_retry_counts_once_and_a_dry_run_not_at_all(shared):
    assert shared.post(MIXED, source="retry", dry_run="", batch_id="a").status == 200
    assert counts(shared, "retry") == {}
    assert not shared.post(MIXED, source="retry", batch_id="a").json["duplicate"]
    assert shared.post(gzip.compress(MIXED), {"Idempotency-Key": "a"}, source="retry").json[
        "duplicate"
    ]
    assert counts(shared, "retry") == {"accepted": 1, "rejected": 2, "ignored": 1}
    assert not shared.post(lines(solve()), source="retry", batch_id="a").json["duplicate"]


def test_a_large_body_has_exact_counts_and_a_bounded_answer(shared):
    body = gzip.compress(lines(solve(), solve(hMin=None)) * 5001)
    answer = shared.post(body, dry_run=1, all_verdicts=1).json
    assert answer["summary"]["accepted"] == answer["summary"]["rejected"] == 5001
    assert answer["findings_capped"] and len(answer["findings"]) == 1000
    assert (answer["verdicts"][0]["values"]["hMax"], answer["verdicts_omitted"]) == (9, 2)


@pytest.mark.parametrize("piece", [lines(solve()) * 5001, b" " * 33 * 2**20], ids=["many", "large"])
def test_a_batch_over_a_limit_is_refused_whole(shared, piece):
    response = shared.post(gzip.compress(piece, 1) * 2, source="big", batch_id="a")
    assert (response.status, response.headers["Retry-After"]) == (413, None)
    assert counts(shared, "big") == {}


@pytest.mark.parametrize(
    ("query", "headers", "body", "status", "problem"),
    [
        ("contract=solver.complet", {}, b"{}", 404, 'did you mean "solver.complete"'),
        ("dryrun=1", {}, b"{}", 400, 'did you mean "dry_run"'),
        ("dry_run=maybe", {}, b"{}", 400, "true or false"),
        ("source=a&source=b", {}, b"{}", 400, "more than once"),
        ("source=a%00", {}, b"{}", 400, "no NUL"),
        ("batch_id=" + "x" * 201, {}, b"{}", 400, "at most 200"),
        ("", {"Content-Type": "multipart/form-data; boundary=x"}, b"--x", 400, "--data-binary"),
        ("", {"Content-Encoding": "br"}, b"{}", 400, "gzip"),
        ("", {}, gzip.compress(MIXED, mtime=0)[:-9], 400, "cut short"),
        ("", {}, b"\x1f\x8b and no more of it", 400, "damaged"),
        ("", {}, None, 405, "POST"),
    ],
    ids=range(11),
)
def test_a_bad_request_gets_one_sentence(shared, query, headers, body, status, problem):
    response = shared.fetch(f"/v1/validate?{query}", body, headers)
    assert response.status == status and problem in response.json["error"]


def test_an_upload_that_breaks_off_is_an_unfinished_run_unless_it_is_a_batch(shared):
    with (
        begin_upload(shared, "source=whole&batch_id=a", lines(say()) * 3),
        begin_upload(shared, "source=cut", lines(say()) * 3),
    ):
        eventually(lambda: counts(shared, "cut") == {"accepted": 3})
        assert shared.post(MIXED).status == 200
    eventually(lambda: level(shared, "stream_completion", "cut") == "red")
    eventually(lambda: "wirevet_open_streams 0" in shared.fetch("/metrics").text)
    assert counts(shared, "whole") == {}


def test_a_caller_who_does_not_read_holds_up_nobody(shared):
    body = lines(solve()) * 10_000
    with closing(shared.connection()) as deaf:
        deaf.request("POST", "/v1/validate?all_verdicts&dry_run", body)
        deaf.sock.recv(1, socket.MSG_PEEK)
        assert shared.post(MIXED).status == 200
        assert "wirevet_open_streams 0" in shared.fetch("/metrics").text


def test_a_silent_upload_times_out(start_service):
    service = start_service(*WITH_HTTP, "--idle-limit", 0.2)
    with begin_upload(service, "", lines(say())) as upload:
        assert upload.getresponse().status == 408
    assert level(service, "stream_completion", "default") == "red"


def test_an_open_upload_neither_keeps_the_service_from_stopping_nor_is_blamed(service):
    with begin_upload(service, "", lines(say()) * 3):
        eventually(lambda: counts(service, "default"))
        assert service.stop() == 0
    assert not re.search("Traceback|stream_unfinished", service.log.read_text())
