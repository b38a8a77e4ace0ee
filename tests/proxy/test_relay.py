"""What passes through, and who may call."""

import http.client
import shutil
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from proxy_support import BREAK, CHAT, Mock, chat
from support import run
from wirevet.taps.proxy.upstream import Upstream


def test_status_headers_and_bytes_pass_untouched(mock, proxy):
    body = bytes(range(256)) * 4000
    headers = [
        ("set-cookie", "a=1"),
        ("x-ODD-case", "é".encode().decode("latin-1")),
        ("Set-Cookie", "b=2"),
        ("X-Long", "x" * 20_000),
        ("Content-Length", str(len(body))),
    ]
    mock.reply(body, headers, 207)
    path = "/a%2Fb/../c%20d?x=%7e&x=+&y"
    for _ in range(2):
        reply = proxy.call(path, body, {"x-Mine": "1"})
    assert (reply.status, reply.reason, reply.body == body) == (207, "As Scripted", True)
    assert reply.getheaders() == headers
    seen = mock.requests[-1]
    assert (seen.path, seen.body == body) == (path, True)
    assert dict(seen.headers) == {  # and no cookie from the first reply
        "Host": mock.url.removeprefix("http://"),
        "Accept-Encoding": "identity",
        "Content-Length": str(len(body)),
        "x-Mine": "1",
    }
    proxy.call("/upload", iter([b"in ", b"pieces"]))
    assert mock.requests[-1].body == b"in pieces"
    mock.reply([], [("Content-Length", "12")])
    assert proxy.call("/", None, method="HEAD").getheaders() == [("Content-Length", "12")]
    assert (proxy.stop(), proxy.log) == ({"api_connectivity": ("OK", "green")}, "")


def test_a_piece_arrives_before_the_next_is_sent(mock, proxy):
    turn = threading.Semaphore(0)
    pieces = [b"data: {", b'"choi', b"\r", b"\n"]
    mock.reply([step for each in pieces for step in (lambda _: turn.acquire(), each)])
    reply = proxy.send()  # so the headers came on their own
    for each in pieces:
        turn.release()
        assert reply.read(len(each)) == each


def test_all_that_came_before_a_break_arrives_and_then_the_break(mock, proxy):
    body = b": " + b"x" * 3_000_000 + b"\n\n"
    mock.reply([body, BREAK])
    with pytest.raises(http.client.IncompleteRead) as caught:
        proxy.call()
    assert caught.value.partial == body


def test_many_replies_at_once_do_not_wait_for_each_other(mock, proxy):
    all_open = threading.Barrier(120)  # more than a connection pool's usual 100
    mock.reply([*chat()[:2], lambda _: all_open.wait(30), *chat()[2:]])
    with ThreadPoolExecutor(120) as pool:
        bodies = set(pool.map(lambda _: proxy.call().body, range(120)))
    assert bodies == {b"".join(chat())}
    proxy.stop()
    assert proxy.indicators()["stream_completion"]["reason"] == "120 of 120 streams ended well"


def test_it_talks_to_its_upstream_only(mock, start_proxy, monkeypatch):
    with Mock() as other:
        monkeypatch.setenv("HTTP_PROXY", other.url)
        proxy = start_proxy(mock.url)
        mock.reply([], [("Location", other.url), ("Content-Length", "0")], 307)
        upgrade = {"Upgrade": "websocket", "Connection": "Upgrade"}
        for reply in (proxy.call(), proxy.call("/", None, upgrade)):
            assert (reply.status, reply.getheader("Location")) == (307, other.url)
        own, elsewhere = {"Host": proxy.address}, other.url.removeprefix("http://")
        assert proxy.call(f"{other.url}/x", headers=own).status == 403
        assert proxy.send(elsewhere, None, own, "CONNECT").status == 403
        assert proxy.call(f"//{elsewhere}/x").status == 307
        assert (other.requests, mock.requests[-1].path.lstrip("/")) == ([], f"{elsewhere}/x")


def test_foreign_hosts_and_origins_are_refused(mock, start_proxy):
    proxy = start_proxy(mock.url, "--allow-origin", "http://localhost:3000/")
    upgrade = {"Upgrade": "websocket", "Connection": "Upgrade"}
    for headers in (
        {"Host": "site.example"},
        {"Origin": "https://site.example"},
        {"Origin": "null"},
        {"Origin": "http://localhost:3001"},
        {"Origin": "https://site.example"} | upgrade,
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert [proxy.call(CHAT, body, headers).status for body in (None, b"{}")] == [403, 403]
    assert mock.requests == []
    for headers in (
        {"Host": "localhost:1"},
        {"Origin": proxy.url},
        {"Origin": "http://localhost:3000"},
    ):
        assert proxy.call(headers=headers).status == 200


def test_a_broken_request_is_neither_logged_nor_blamed_on_the_upstream(mock, proxy):
    host, port = proxy.address.split(":")
    for request in (
        b"POST /?key=hidden HTTP/1.1\r\nAuthorization hidden\r\n\r\n",
        b"POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\nhidden",
    ):
        with socket.create_connection((host, int(port))) as connection:
            connection.sendall(request)
            connection.shutdown(socket.SHUT_WR)
            connection.recv(1000)
    assert (proxy.stop(), proxy.log) == ({}, "")


def test_the_upstreams_certificate_is_verified(start_proxy):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=up"
    command += " -addext subjectAltName=IP:127.0.0.1 -out up.crt -keyout up.key"
    subprocess.run(command.split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("up.crt", "up.key")
    with Mock(tls) as mock:
        by_name = mock.url.replace("127.0.0.1", "localhost")
        for arguments in ([mock.url], [by_name, "--upstream-ca", "up.crt"]):
            reply = start_proxy(*arguments).call()
            assert (reply.status, b"certificate is not trusted" in reply.body) == (502, True)
        assert mock.requests == []
        assert start_proxy(mock.url, "--upstream-ca", "up.crt").call().body == b"".join(chat())


def test_a_sink_or_a_service_that_fails_harms_no_reply(mock, start_proxy, closed_address, tmp_path):
    (tmp_path / "file").touch()
    for arguments in (["--sink", "file/health.md"], ["--server", closed_address]):
        proxy = start_proxy(mock.url, *arguments)
        assert {proxy.call().body for _ in range(3)} == {b"".join(chat())}
        proxy.stop()
        assert proxy.log.count("\n") == 1 and arguments[1].split("/")[0] in proxy.log


@pytest.mark.parametrize(
    ("upstream", "asked", "sent"),
    [
        ("http://h", "/v1/models?a=1", "http://h/v1/models?a=1"),
        ("https://h/openai/v1/", "/models", "https://h/openai/v1/models"),
        ("https://h/v1", "/v1/models", "https://h/v1/models"),
        ("https://h/v1", "/v1beta/models", "https://h/v1/v1beta/models"),
        ("wss://h:8/ws?v=2", "/?a=1", "https://h:8/ws?v=2&a=1"),
        ("ws://[::1]:8/ws", "/ws", "http://[::1]:8/ws"),
    ],
)
def test_the_upstreams_path_comes_once(upstream, asked, sent):
    assert str(Upstream(upstream, None).target(asked)) == sent


def test_what_cannot_work_is_refused_at_the_start(closed_address):
    url, free = f"http://{closed_address}", ["--listen", "127.0.0.1:0"]
    for arguments, problem in (
        ([closed_address, *free], "starts with http://"),
        ([f"http://me:hidden@{closed_address}", *free], "leave the user and password out"),
        ([url, "--listen", "0.0.0.0:0"], "loopback only"),
        ([url, "--listen", closed_address], "own address"),
        ([url, *free, "--upstream-ca", "none.pem"], "cannot read none.pem"),
        ([url, *free, "--convert-to", "7"], "no contract has a version 7"),
    ):
        done = run("proxy", *arguments)
        assert (done.returncode, problem in done.err, "hidden" in done.err) == (2, True, False)
