"""Server-sent events: the standard's framing, detection, and each way in."""

import json
import tracemalloc

import pytest

import wirevet
from support import run_json, solve
from wirevet.contracts.catalog import Catalog
from wirevet.inputs.base import ReadOptions
from wirevet.inputs.frames import Payload
from wirevet.inputs.reader import Reader, read_json

SELECTOR = Catalog().choose(None)
GOOD, BAD = json.dumps(solve()), json.dumps(solve(terminationReason="goal"))
SOLVES = f": hello\n\nevent: solved\ndata: {GOOD}\n\ndata: {BAD}\n\n".encode()


def read(data, size, limit, format):
    reader = Reader(ReadOptions(SELECTOR, limit, format=format))
    frames = [f for at in range(0, len(data), size) for f in reader.feed(data[at : at + size])]
    return frames + reader.finish(), reader.format.findings


def frames(data, limit=1000, format="sse"):
    """The frames, having checked that the cuts do not matter."""
    whole = read(data, len(data), limit, format)
    for size in (1, 2, 3, 7) if len(data) < 1000 else (4099,):
        assert read(data, size, limit, format) == whole
    return whole[0]


def bodies(data, **options):
    found = frames(data, **options)
    return [(line, body.raw if type(body) is Payload else body.code) for line, body in found]


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"data: a\ndata: b\n\ndata: c\n\n", [(1, b"a\nb"), (4, b"c")]),
        (b"data:a\n\ndata:  b \n\n", [(1, b"a"), (3, b" b ")]),
        (b"data\n\ndata\ndata\n\n", [(1, b""), (3, b"\n")]),
        (b": note\nevent: e\n: note\ndata: a:b\n\n", [(2, b"a:b")]),
        (b"event: e\nid: 1\n\nretry: 5\n\n\n\ndata: a\n\n", [(8, b"a")]),
        (b"Data: x\n data: x\ndata : x\nother: x\ndata: a\n \ndata: b\n\n", [(5, b"a\nb")]),
        (b"\xef\xbb\xbfdata: a\n\n\xef\xbb\xbfdata: b\n\n", [(1, b"a")]),
        ("data: a\u2028\x85\f\vb\n\n".encode(), [(1, "a\u2028\x85\f\vb".encode())]),
        (b"data: a\n\ndata: b\n", [(1, b"a"), (3, b"b")]),
        (b"data: a\n\ndata: [DONE]", [(1, b"a"), (3, b"[DONE]")]),
        (b"data: a\n\ndata: [DO", [(1, b"a"), (3, "truncated_json")]),
        (b"data: a\n\nevent: e\ndata: ", [(1, b"a"), (3, "truncated_json")]),
    ],
)
def test_framing(text, expected, end):
    assert bodies(text.replace(b"\n", end)) == expected


def test_a_name_lasts_for_one_event_and_an_id_until_the_next():
    text = b"event: a\nid: 1\ndata: 1\n\nevent: b\n\nid: 2\0\ndata: 2\n\nid\ndata: 3\n\n"
    assert [body.metadata for _, body in frames(text)] == [
        {"event": "a", "id": "1"},
        {"event": "message", "id": "1"},
        {"event": "message", "id": ""},
    ]


def test_an_event_past_the_limit_is_one_finding_and_the_stream_goes_on():
    text = b"data: 0123456789\n\ndata:0123456789a\n\ndata: 01234\ndata: 56789\n\n"
    text += b":" + b"x" * 50 + b"\ndata: " + b"x" * 50 + b"\n\ndata: a\n\n"
    large = [(line, "too_large") for line in (3, 5, 9)]
    assert bodies(text, limit=10) == [(1, b"0123456789"), *large, (11, b"a")]


@pytest.mark.parametrize("piece", [b"x" * 65536, b"\ndata: " + b"x" * 65536])
def test_an_endless_event_is_not_held(piece):
    reader = Reader(ReadOptions(SELECTOR, 100_000))
    reader.feed(b"data: {\ndata: ")
    tracemalloc.start()
    assert not any(reader.feed(piece) for _ in range(200))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000
    assert reader.finish()[0][1].code == "too_large"


@pytest.mark.parametrize(
    "before",
    [b"", b": wait\n\n" * 100, b"event: e\nid: 1\n", b"HTTP/1.1 200 OK\r\nserver: x\r\n\r\n"],
)
@pytest.mark.parametrize("size", [1, 300_000])
def test_detection(before, size):
    data = b'{"a": "' + b"x" * size + b'"}'
    [(_, raw)] = bodies(before + b"data: " + data + b"\n\n", limit=10**6, format=None)
    assert raw == data


@pytest.mark.parametrize("body", [b"data: {}\n\n", b"{}", b"{}\n{}\n"])
@pytest.mark.parametrize(
    "header",
    [
        b"HTTP/1.1 429 Too Many Requests\r\nretry-after: 1\r\n\r\n",
        b"HTTP/1.1 100 Continue\n\nHTTP/2 200 \n" + b"x-a: b, c\n" * 50 + b"\n",
    ],
)
def test_the_header_that_curl_saves_is_skipped(header, body):
    blank = b"\n" * header.count(b"\n")
    assert frames(header + body, format=None) == frames(blank + body, format=None) != []


@pytest.mark.parametrize(
    "text", [b"HTT", b"HTTP/1.1 502 Bad Gateway\n{}\n", b"HTTP/2 200\n" + b"a: b\n" * 7000 + b"\n"]
)
def test_what_only_begins_like_a_header_is_kept(text):
    assert frames(text, format="json")[0] == (1, text.split(b"\n")[0])


def test_a_banner_that_looks_like_a_field_does_not_swallow_json_lines():
    report = wirevet.check_stream(f"data: loaded\n{GOOD}\n{GOOD}\n")
    assert (report.counts.accepted, report.counts.rejected) == (2, 1)


def test_a_line_that_is_no_field_gets_its_verdict_at_once():
    reader = Reader(ReadOptions(Catalog().choose("llm.codex"), 1000))
    assert reader.feed(b"oops\n") == [(1, b"oops")]


def test_json_outside_an_event_is_pointed_out():
    report = wirevet.check_stream(f'data: {GOOD}\n\n{{"error": "gone"}}\n{{}}\n')
    assert [(each.code, each.line) for each in report.findings] == [("data_outside_event", 3)]


@pytest.mark.parametrize("stream", [SOLVES, SOLVES.decode().split("\n"), SOLVES.splitlines(True)])
def test_python_takes_text_or_lines(stream):
    report = wirevet.check_stream(stream)
    assert [(v.line, v.status) for v in report.verdicts] == [(3, "accepted"), (6, "rejected")]


def test_tools_without_a_contract_read_events():
    assert next(read_json([SOLVES], 10_000))[2] == solve()


def test_check_send_and_http_agree(start_service):
    service = start_service("--http", "127.0.0.1:0")
    checked = run_json("check", stdin=SOLVES)
    assert {each["line"] for each in checked["findings"]} == {6}
    sent = run_json("send", "--server", service.address, stdin=SOLVES)
    assert sent["findings"] == checked["findings"]
    assert service.post(SOLVES).json["summary"] == checked["summary"] == sent["summary"]
