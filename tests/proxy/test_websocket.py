import json
import socket
import threading
from contextlib import contextmanager

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect
from websockets.sync.server import serve

import versions_support
from proxy_support import levels, responses
from support import eventually, solve
from wirevet_client import Client


@contextmanager
def upstream(handler, **options):
    with serve(handler, "127.0.0.1", 0, max_size=None, **options) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


def echo(connection):
    for message in connection:
        if message == "close":
            connection.close(4001, "all done")
        elif message == "break":
            connection.socket.shutdown(socket.SHUT_RDWR)
        else:
            connection.send(message)


@pytest.fixture
def echoing():
    with upstream(echo) as url:
        yield url


def bounce(proxy, frames):
    """The frames as they come back from an upstream that echoes."""
    with connect(f"ws://{proxy.address}") as client:
        for frame in frames:
            client.send(frame)
        return [client.recv(30) for _ in frames]


def test_a_client_gets_the_same_through_the_proxy_as_without_it(start_proxy):
    def converse(url, last):
        headers = {"X-Mine": "1"}
        with connect(
            f"{url}/ws?a=%2F", subprotocols=["a", "b"], additional_headers=headers, max_size=None
        ) as client:
            got = [client.subprotocol, client.response.headers["Server"], client.recv(30)]
            for frame in (
                "é\n",
                b"\xff\x00",
                "",
                iter(["in ", "pieces"]),
                json.dumps("x" * 4_200_000),
            ):
                client.send(frame)
                got.append(client.recv(30))
            assert client.ping(b"there?").wait(30)
            if last:
                client.send(last)
                with pytest.raises(ConnectionClosed):
                    client.recv(30)
            else:
                client.close(4002, "leaving")
        eventually(lambda: closes)
        return got, client.close_code, client.close_reason, closes.pop()

    def greet(connection):
        connection.send(connection.request.path + connection.request.headers["X-Mine"])
        try:
            echo(connection)
        except ConnectionClosed as closed:
            closes.append(closed.rcvd and (closed.rcvd.code, closed.rcvd.reason))

    closes = []
    with upstream(greet, subprotocols=["b"]) as url:
        proxy = start_proxy(url)
        for last, code in (("close", 4001), (None, 4002), ("break", 1006)):
            direct = converse(url, last)
            assert converse(f"ws://{proxy.address}", last) == direct and direct[1] == code
    assert proxy.stop()["api_connectivity"] == ("WARN", "amber")


def test_a_refused_handshake_passes_with_its_body(start_proxy, closed_address):
    with upstream(echo, process_request=lambda each, _: each.respond(401, "Who?")) as url:
        for to, status, body in ((url, 401, b"Who?"), (f"ws://{closed_address}", 502, b"refused")):
            proxy = start_proxy(to)
            with pytest.raises(InvalidStatus) as caught:
                bounce(proxy, [])
            response = caught.value.response
            assert (response.status_code, body in response.body) == (status, True)
            assert proxy.stop() == {"api_connectivity": ("ERROR", "red")}


def test_frames_count_while_the_connection_is_open_and_only_the_upstreams(start_proxy):
    def solver(connection):
        for _ in connection:
            connection.send(json.dumps(solve(), indent=2))

    with upstream(solver) as url:
        proxy = start_proxy(url)
        with connect(f"ws://{proxy.address}") as client:
            client.send(json.dumps(solve(pctSameH="high")))
            assert proxy.shows("search_conformance", 1)["samples"] == 1
    assert proxy.stop()["api_connectivity"] == ("OK", "green") and proxy.log == ""


def test_a_service_gets_the_health_that_a_sink_does(start_proxy, echoing, service):
    messages = [{"type": "pong"}, solve(), {"type": "novel"}, solve(terminationReason="goal")]
    frames = [*map(json.dumps, [*messages, {"type": "error", "message": "no"}]), '{"type": "comp']
    proxies = [start_proxy(echoing), start_proxy(echoing, "--server", service.address)]
    assert [bounce(each, frames) for each in proxies] == [frames, frames]
    expected, _ = (each.stop() for each in proxies)
    assert expected["search_conformance"] == (pytest.approx(1 / 3), "red")
    assert expected["search_success"] == (0.5, "red")
    assert "connection 1:4: error invalid_enum" in proxies[0].log
    with Client(service.address) as client:
        eventually(lambda: levels(client.health()["indicators"]) == expected)


def test_under_a_contract_with_a_grammar_the_connection_is_a_stream(start_proxy, echoing):
    events = [json.loads(each.partition(b"data: ")[2]) for each in responses("{broken")]
    proxy = start_proxy(echoing)
    bounce(proxy, [json.dumps(each, indent=1) for each in events])
    assert proxy.stop()["stream_output_tokens"] == (3, "green")
    assert "connection 1:2: error tool_arguments_invalid" in proxy.log


def test_an_old_consumer_goes_on_reading_a_new_solver(start_proxy, echoing, tmp_path):
    versions_support.write_solver_v2(tmp_path / "contracts" / "solver.complete")
    new = solve(searchHealthVersion=2, elapsedMs=9, terminationReason="timeout")
    health = new["metrics"]["searchHealth"]
    health["modalHShare"] = health.pop("pctSameH")
    broken = {"type": "complete", "metrics": {"searchHealth": {"searchHealthVersion": 2}}}
    others = [json.dumps(each, indent=1) for each in (solve(), {"type": "pong"}, broken)] + ["?"]
    proxy = start_proxy(echoing, "--contracts", "contracts", "--convert-to", 1)
    converted, *rest = bounce(proxy, [json.dumps(new), *others])
    assert (json.loads(converted), rest) == (solve(terminationReason="max_nodes"), others)
    assert proxy.stop()["proxy_conversion"] == (1, "green")


def test_a_frame_that_cannot_be_converted_passes_and_turns_health_red(
    start_proxy, echoing, tmp_path
):
    schemas = [versions_support.fields(n=each) for each in ({"maximum": 9}, {})]
    versions_support.write_versions(tmp_path / "mine", "[[migration]]\nfrom = 1\nto = 2", *schemas)
    proxy = start_proxy(echoing, "--contracts", "mine", "--contract", "mine", "--convert-to", 1)
    fits, too_large = bounce(proxy, ['{"v": 2, "n": 9}', '{"v": 2, "n": 10}'])
    assert (json.loads(fits), too_large) == ({"v": 1, "n": 9}, '{"v": 2, "n": 10}')
    assert proxy.stop()["proxy_conversion"] == (0.5, "red")
    assert "error not_convertible: /n: version 2 cannot become version 1" in proxy.log
