"""How long a quiet caller waits beside the heaviest legal calls, and what an idle service costs.

Arguments choose cases by a word of their name.
"""

import json
import multiprocessing
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import grpc
import psutil
from processes import WIREVET, meets

from wirevet_client import Client
from wirevet_client.v1 import validation_pb2 as pb
from wirevet_client.v1.validation_pb2_grpc import ValidationServiceStub

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

from postgres_cluster import Cluster

SIZE = 16 * 1024 * 1024 - 200
REWARD = {"hindsight_credit": 0.1}
INIT = b'{"type":"system","subtype":"init","tools":[%b]}'
SAY = b'{"type":"assistant","message":{"content":[{"type":"text","text":"Hello."}]},"x":[%b]}'
OWN_CONTRACT = """format_version = 1
name = "wide"
schema = "schema.json"
[values.items]
from = "items"
[[rule]]
code = "same_again"
severity = "info"
when = "prev.items == items"
message = "the same as before"
"""
OWN_SCHEMA = {
    "properties": {"items": {"uniqueItems": True}},
    "additionalProperties": {"type": "string"},
}


def many(item: bytes, size: int = SIZE) -> bytes:
    return b",".join([item] * (size // (len(item) + 1)))


def reward(credit: bytes, item: bytes) -> bytes:
    return b'{"hindsight_credit":%b,"observation":[%b]}' % (credit, many(item))


def incompressible() -> bytes:
    """Rejected, and with pieces that are worth searching for secrets."""
    words = (b'"key","%b"' % secrets.token_urlsafe(60).encode() for _ in range(SIZE // 95))
    return b'{"hindsight_credit":-1,"observation":[%b]}' % b",".join(words)


def unique() -> bytes:
    return b'{"items":[%b]}' % b",".join(b'{"k":%d}' % n for n in range(SIZE // 14))


def wide(faults: int) -> bytes:
    """About 6 KB, whatever the number of faults."""
    padding = {"note": "sensor " * 21 * (40 - faults)}
    return json.dumps({f"{'sensor_' * 20}{n}": 1 for n in range(faults)} | padding).encode()


def batch(address: dict[str, str], contract: str, messages: list[bytes], **more: Any) -> None:
    with Client(address["grpc"], source="noisy", timeout=300) as client:
        assert client.validate_batch(messages, contract, **more).counts.messages == len(messages)


def stream(address: dict[str, str], contract: str | None, data: bytes) -> None:
    client = Client(address["grpc"], source="noisy", timeout=300)
    with client, client.stream(contract) as run:
        run.write(data)
        assert run.end().counts.messages


def http(address: dict[str, str], path: str, body: bytes | None = None) -> None:
    with closing(HTTPConnection(address["http"], timeout=300)) as connection:
        connection.request("POST" if body else "GET", path, body)
        response = connection.getresponse()
        assert response.read() and response.status == 200


def channel_to(address: dict[str, str]) -> grpc.Channel:
    return grpc.insecure_channel(address["grpc"], [("grpc.enable_http_proxy", 0)])


def watchers(address: dict[str, str]) -> None:
    with channel_to(address) as channel:
        watch = channel.unary_stream("/wirevet.v1.ValidationService/WatchHealth")
        calls = [watch(b"") for _ in range(200)]
        for _ in range(5):
            assert all(next(call) for call in calls)


def readers(address: dict[str, str]) -> None:
    with Client(address["grpc"]) as client:
        for _ in range(3):
            assert client.health() and client.history()
            for path in ("/health.json", "/metrics", "/status.json"):
                http(address, path)


Case = Callable[[dict[str, str]], None]
CALLS: dict[str, Case] = {
    "100 messages of 15,000 faults": lambda at: batch(
        at, "llm.claude-code", [INIT % many(b"1", 30_000)] * 100
    ),
    "10,000 messages of 40 faults": lambda at: batch(at, "wide", [wide(40)] * 10_000),
    "10,000 messages of 4 faults": lambda at: batch(at, "wide", [wide(4)] * 10_000),
    "16 MiB of faults": lambda at: batch(at, "llm.claude-code", [INIT % many(b"1")]),
    "16 MiB of NaN": lambda at: batch(at, "telemetry.reward", [reward(b"0.1", b"NaN")]),
    "16 MiB of unique items, stored": lambda at: batch(at, "wide", [unique()], all_verdicts=True),
    "four of 15 MiB, rejected": lambda at: batch(at, "telemetry.reward", [incompressible()] * 4),
    "16 MiB as a whole stream": lambda at: batch(at, "llm", [SAY % many(b"[]")], whole_stream=True),
    "a stream that remembers 16 MiB": lambda at: stream(at, "wide", (unique() + b"\n") * 2),
    "a stream of 16 MiB, detected": lambda at: stream(at, None, SAY % many(b"{}") + b"\n"),
    "a stream of tiny bad lines": lambda at: stream(at, "solver.complete", b"1\n" * 40_000),
    "a stream of lines with 100 faults": lambda at: stream(
        at, "llm.claude-code", (INIT % many(b"1", 200) + b"\n") * 1500
    ),
    "a stream that turns bad": lambda at: stream(
        at, "llm.claude-code", (SAY % b"" + b"\n") * 3000 + (INIT % many(b"1", 200) + b"\n") * 500
    ),
    "HTTP: an indented document": lambda at: http(
        at, "/v1/validate", b"{\n" + reward(b"0.1", b"[]")[1:]
    ),
    "HTTP: 10,000 verdicts": lambda at: http(
        at, "/v1/validate?contract=wide&all_verdicts&batch_id=b", (wide(10) + b"\n") * 10_000
    ),
}
ALSO_ON_POSTGRES = ("four of 15 MiB, rejected", "10,000 messages of 4 faults")
WITH_MANY_SOURCES: dict[str, Case] = {
    "1,000 sources, 200 watchers": watchers,
    "1,000 sources, health and pages": readers,
}


@contextmanager
def service(*options: str) -> Iterator[tuple[dict[str, str], psutil.Process]]:
    with tempfile.TemporaryDirectory() as folder:
        (own := Path(folder, "wide")).mkdir()
        (own / "contract.toml").write_text(OWN_CONTRACT)
        (own / "schema.json").write_text(json.dumps(OWN_SCHEMA))
        command = [*WIREVET, "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
        with subprocess.Popen(
            [*command, "--contracts", own, *options],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            try:
                yield json.loads(process.stdout.readline()), psutil.Process(process.pid)
            finally:
                process.terminate()


def run_case(name: str, address: dict[str, str]) -> None:
    (CALLS | WITH_MANY_SOURCES)[name](address)


def longest_wait(name: str, address: dict[str, str]) -> float:
    """Of a recorded single message and of /healthz. The heavy caller is another process."""
    noisy = multiprocessing.get_context("spawn").Process(target=run_case, args=[name, address])

    def poll(ask: Callable[[], object]) -> float:
        longest = 0.0
        while not done:
            started = time.monotonic()
            ask()
            longest = max(longest, time.monotonic() - started)
            time.sleep(0.02)
        return longest

    with Client(address["grpc"], source="quiet") as quiet, ThreadPoolExecutor(2) as threads:
        quiet.validate(REWARD)
        done = False
        asks = (lambda: quiet.validate(REWARD), lambda: http(address, "/healthz"))
        waits = [threads.submit(poll, ask) for ask in asks]
        noisy.start()
        noisy.join()
        done = True
        assert noisy.exitcode == 0, name
        return max(each.result() for each in waits)


def add_sources(address: dict[str, str]) -> None:
    run = {"contract": "llm.mind-gemini", "raw_messages": [SAY % b""], "whole_stream": True}
    with channel_to(address) as channel:
        validate = ValidationServiceStub(channel).Validate
        requests = [pb.ValidateRequest(source=f"agent-{n}", **run) for n in range(999)]
        for start in range(0, len(requests), 100):
            for call in [validate.future(each) for each in requests[start : start + 100]]:
                assert call.result().counts.accepted


def idle_share(process: psutil.Process, seconds: float = 60) -> float:
    time.sleep(20)  # until drift has worked through the new sources
    before = sum(process.cpu_times()[:2])
    time.sleep(seconds)
    return float(sum(process.cpu_times()[:2]) - before) / seconds


def main(words: list[str]) -> int:
    def is_chosen(name: str) -> bool:
        return not words or any(word in name for word in words)

    def run(names: Iterable[str], address: dict[str, str], where: str = "") -> list[bool]:
        return [
            meets(f"s beside {name}{where}", longest_wait(name, address), at_most=0.5)
            for name in filter(is_chosen, names)
        ]

    met, idling = [], None
    with ExitStack() as stack:
        if any(map(is_chosen, [*WITH_MANY_SOURCES, "idle"])):
            address, process = stack.enter_context(service())
            add_sources(address)
            met += run(WITH_MANY_SOURCES, address)
            if is_chosen("idle"):  # it idles while other services take the remaining cases
                idling = stack.enter_context(ThreadPoolExecutor(1)).submit(idle_share, process)
        with service() as (address, _):
            met += run(CALLS, address)
        if Cluster.programs() and any(map(is_chosen, ALSO_ON_POSTGRES)):
            with Cluster() as cluster, service("--store", cluster.new_database()) as (address, _):
                met += run(ALSO_ON_POSTGRES, address, ", on PostgreSQL")
        if idling:
            percent = 100 * idling.result()
            met.append(meets("% of a core, idle with 1,000 sources", percent, at_most=2))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
