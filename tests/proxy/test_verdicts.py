"""What the proxy makes of a reply."""

import gzip
import json
import threading
import zlib
from contextlib import closing, suppress
from http.client import HTTPConnection, IncompleteRead

import brotli
import pytest

from proxy_support import BREAK, CHAT, JSON, SSE, TOOLS, chat, levels, messages
from support import eventually, lines
from wirevet.model.errors import InputError
from wirevet.taps.proxy.codings import ContentDecoder, zstd
from wirevet_client import Client

MODELS = b'{"object": "list", "data": [{"id": "m", "object": "model"}]}'
HTML = [("Content-Type", "text/html")]
LIMITED = b'{"error": {"message": "Slow down", "type": "requests"}}'
NO_CREDIT = b"""{"type": "error", "error":
    {"type": "invalid_request_error", "message": "Your credit balance is too low."}}"""
WHOLE = {
    "object": "chat.completion",
    "choices": [{"index": 0, "message": {"content": "Hi"}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 7, "completion_tokens": 3},
}
CODINGS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "Deflate": lambda data: zlib.compress(data, wbits=-15),
    "br": lambda data: brotli.compress(data, quality=4),
    "zstd": lambda data: zstd.compress(data[:99]) + zstd.compress(data[99:]),
    "deflate, gzip": lambda data: gzip.compress(zlib.compress(data)),
}


@pytest.mark.parametrize("coding", CODINGS)
def test_a_coding_is_undone_in_bounded_pieces_wherever_it_is_cut(coding):
    body = b"".join(chat()) + b"\n" * 3_000_000
    packed = CODINGS[coding](body)
    for size in (1, 100, len(packed)):
        decoder = ContentDecoder(coding)
        cuts = (packed[start : start + size] for start in range(0, len(packed), size))
        pieces = [piece for each in cuts for piece in decoder.feed(each)]
        assert b"".join(pieces) == body and max(map(len, pieces)) < 1_000_000
    with pytest.raises(InputError, match="damaged"):
        list(ContentDecoder(coding).feed(packed[:2] + b"\xff" * 500))


def test_compressed_replies_and_requests_pass_as_they_are_and_are_vetted(mock, proxy):
    request = json.dumps({"tools": TOOLS}).encode()
    for coding, compress in CODINGS.items():
        packed, asked = compress(b"".join(chat("{}    "))), compress(request)
        mock.reply(packed, [*SSE, ("Content-Encoding", coding)])
        assert proxy.call(CHAT, asked, {"Content-Encoding": coding}).body == packed
        assert mock.requests[-1].body == asked
    assert proxy.stop()["stream_validity"] == (1, "green")
    assert proxy.log.count("tool_arguments_invalid") == len(CODINGS) == proxy.log.count("\n")


@pytest.mark.parametrize("named", [[], ["--contract", "llm"], ["--contract", "llm.openai-chat"]])
def test_replies_that_are_no_streams_raise_no_alarm(mock, start_proxy, named):
    proxy = start_proxy(mock.url, *named)
    for path, asked, *reply in (
        ("/v1/models", None, MODELS, JSON),
        ("/v1/models/none", None, LIMITED, JSON, 404),
        ("/v1/embeddings", b"{}", MODELS, JSON),
        ("/v1/embeddings", b"{}", LIMITED, JSON, 400),
        ("/v1/messages/count_tokens", b"{}", b'{"input_tokens": 3}', JSON),
        ("/v1beta/cachedContents", b"{}", b'{"name": "c", "usageMetadata": {}}', JSON),
        ("/v1/audio/speech", {"stream": True}, b"\xff\xfb" * 99, [("Content-Type", "audio/mpeg")]),
        ("/v1/audio/transcriptions", b"x", b"One, two.\nThree, four.\n", []),
        ("/v1/files/f/content", None, lines(WHOLE, WHOLE), JSON),
        ("/", None, b"<p>Running</p>", HTML),
    ):
        mock.reply(*reply)
        assert proxy.call(path, asked).body == reply[0]
    assert (proxy.stop(), proxy.log) == ({"api_connectivity": ("OK", "green")}, "")


def test_whole_replies_and_mislabelled_streams_are_vetted(mock, proxy):
    whole = json.dumps(WHOLE).encode()
    mock.reply(whole, [*JSON, ("Content-Length", str(len(whole)))])
    for path in (CHAT, "/gateway/invoke"):
        proxy.call(path)
    assert proxy.shows("stream_output_tokens", 3)
    assert proxy.indicators()["stream_first_chunk_p50"]["level"] == "unknown"
    mock.reply(messages(), [("Content-Type", "text/plain")])
    proxy.call("/gateway/invoke")
    proxy.stop()
    assert proxy.indicators()["stream_completion"]["level"] == "green"
    assert proxy.indicators()["stream_output_tokens"]["level"] == "green" and proxy.log == ""


@pytest.mark.parametrize(
    "reply",
    [
        (b"<p>Sign in to this network</p>", HTML),
        ([], SSE),
        (b": waiting\n\n", SSE),
        (b'data: {"novel": 1}\n\n', SSE),
        (b"\x1f\x8b" + b"\xff" * 99, [*SSE, ("Content-Encoding", "gzip")]),
    ],
)
def test_a_success_that_holds_no_reply_does_not_pass_in_silence(mock, proxy, reply):
    mock.reply(*reply)
    proxy.call()
    last = proxy.stop()
    assert last["stream_completion"] == (0, "red") and last["api_connectivity"][1] != "green"
    assert "reply 1: error stream_failed" in proxy.log and "input is empty" not in proxy.log


def test_the_newest_status_decides_connectivity_but_a_poll_hides_no_outage(mock, proxy):
    for path, asked, reply, value in (
        ("/v1/models", None, (LIMITED, JSON, 401), "ERROR"),
        ("/v1/models", None, (MODELS, JSON), "OK"),
        (CHAT, b"{}", (LIMITED, JSON, 429), "WARN"),
        (CHAT, b"{}", (chat(),), "OK"),
        (CHAT, b"{}", (b"<p>Bad gateway</p>\n" * 9, HTML, 502), "WARN"),
    ):
        mock.reply(*reply)
        proxy.call(path, asked)
        proxy.shows("api_connectivity", value)
    mock.reply(MODELS, JSON)
    proxy.call("/v1/models", None)
    last = proxy.stop()
    assert last["api_connectivity"][0] == "WARN" and "stream_parse_fail" not in proxy.log
    assert proxy.indicators()["stream_completion"]["reason"].startswith("1 of 3 ")


@pytest.mark.parametrize("sent", [0, 10, 400])
def test_a_caller_that_hangs_up_stops_the_upstream_and_is_not_its_fault(mock, proxy, sent):
    start = b"".join(chat())[:sent]
    mock.reply([start] * bool(sent) + [mock.until_hung_up])
    reply = proxy.send()
    assert not sent or reply.read(sent) == start
    reply.connection.close()
    assert mock.hung_up.wait(30)
    assert {level for _, level in proxy.stop().values()} <= {"green"} and proxy.log == ""


def test_a_caller_that_gives_up_waiting_stops_the_upstream_too(mock, proxy):
    mock.reply([], status=None)
    with closing(HTTPConnection(proxy.address)) as connection:
        connection.request("POST", CHAT, b"{}")
        eventually(lambda: mock.requests)
    assert mock.hung_up.wait(30)
    assert (proxy.stop(), proxy.log) == ({}, "")


def test_an_upstream_that_never_answers_shows_while_the_caller_waits(mock, start_proxy):
    proxy = start_proxy(mock.url, "--idle-limit", 0.2)
    mock.reply([], status=None)
    with closing(HTTPConnection(proxy.address)) as connection:
        connection.request("POST", CHAT, b'{"stream": true}')
        assert "nothing came for" in proxy.shows("api_connectivity", "WARN")["causes"][0]["message"]
    mock.reply(chat())
    proxy.call()
    assert proxy.stop()["api_connectivity"] == ("OK", "green")


def test_an_empty_balance_is_no_fault_of_the_request(mock, proxy):
    mock.reply(NO_CREDIT, JSON, 400)
    proxy.call("/v1/messages")
    assert proxy.stop()["api_connectivity"] == ("ERROR", "red")


def test_a_poll_does_not_end_the_failure_of_a_post(mock, proxy):
    mock.reply(LIMITED, JSON, 500)
    proxy.call("/v1/embeddings")
    mock.reply(MODELS, JSON)
    proxy.call("/v1/models", None)
    assert proxy.stop()["api_connectivity"] == ("WARN", "amber")


def test_a_stall_shows_while_it_lasts(mock, start_proxy):
    proxy, go_on = start_proxy(mock.url, "--idle-limit", 0.2), threading.Event()
    mock.reply([chat()[0], lambda _: go_on.wait(30), *chat()[1:]])
    reply = proxy.send()
    proxy.shows("stream_liveness", "STALLED")
    go_on.set()
    assert reply.read() == b"".join(chat())
    assert proxy.stop()["stream_liveness"] == ("RESUMED", "amber")


def test_an_event_past_the_limit_passes_whole_and_the_rest_is_vetted(mock, start_proxy):
    proxy = start_proxy(mock.url, "--max-message-bytes", 1000)
    pieces = [chat()[0], b"data: " + b"9" * 300_000 + b"\n\n", *chat()[1:]]
    mock.reply(pieces)
    assert proxy.call().body == b"".join(pieces)
    assert proxy.stop()["stream_output_tokens"] == (3, "green")
    assert "reply 1:3: error too_large" in proxy.log


def test_a_service_gets_the_health_that_a_sink_does(mock, start_proxy, service):
    proxies = [start_proxy(mock.url), start_proxy(mock.url, "--server", service.address)]
    for path, asked, *reply in (
        (CHAT, {"tools": TOOLS}, chat()),
        (CHAT, {"tools": TOOLS}, chat('{"city": 5}')),
        (CHAT, b"{}", chat('{"city": 5}')),
        ("/v1/models", None, MODELS, JSON),
        ("/v1/embeddings", b"{}", MODELS, JSON),
        ("/v1/embeddings", b"{}", LIMITED, JSON, 429),
        (CHAT, b"{}", [*chat()[:2], BREAK]),
        (CHAT, {"stream": True}, json.dumps(WHOLE).encode(), JSON),
        (CHAT, b"{}", LIMITED, JSON, 429),
        (CHAT, b"{}", b"<p>No</p>", HTML, 403),
    ):
        mock.reply(*reply)
        for proxy in proxies:
            with suppress(IncompleteRead):
                proxy.call(path, asked)
    expected, _ = (each.stop() for each in proxies)
    assert expected["stream_completion"] == (pytest.approx(2 / 7), "red")
    assert expected["api_connectivity"] == ("ERROR", "red")
    with Client(service.address) as client:
        eventually(lambda: client.health()["indicators"]["stream_completion"]["samples"] == 7)
        assert levels(client.health()["indicators"]) == expected
    assert proxies[0].log == proxies[1].log


def test_a_call_to_a_tool_that_the_request_lacks(mock, proxy):
    mock.reply(chat())
    for tools in (TOOLS, [{"function": {"name": "weather"}}], [{"function": {"name": "clock"}}]):
        proxy.call(CHAT, {"tools": tools})
    assert proxy.stop()["stream_findings"][1] == "amber"
    (line,) = proxy.log.splitlines()
    assert "reply 3:3: warning tool_not_offered: the model calls weather," in line


@pytest.mark.parametrize("path", [CHAT, "/v1/embeddings"])
def test_an_exhausted_quota_is_no_rate_limit(mock, proxy, path):
    error = {"code": "insufficient_quota", "message": "You exceeded your current quota."}
    mock.reply(json.dumps({"error": error}).encode(), JSON, 429)
    proxy.call(path)
    assert proxy.stop()["api_connectivity"] == ("ERROR", "red")
    assert "account cannot be used" in proxy.indicators()["api_connectivity"]["reason"]
    (line,) = proxy.log.splitlines()
    assert "429" in line and "run failed" not in line and "rate_limited" not in line


def test_embeddings_show_connectivity_but_hide_no_failure_of_the_model(mock, proxy):
    mock.reply(MODELS, JSON)
    proxy.call("/v1/embeddings")
    proxy.shows("api_connectivity", "OK")
    mock.reply(LIMITED, JSON, 500)
    proxy.call(CHAT)
    proxy.shows("api_connectivity", "WARN")
    mock.reply(MODELS, JSON)
    proxy.call("/v1/embeddings")
    assert proxy.stop()["api_connectivity"] == ("WARN", "amber")
