"""The OTLP receiver, which checks and records, beside one that only decodes the same requests."""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import grpc
import peers
import psutil
from logs import write_solves
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2
from processes import WIREVET, meets, running_process

BATCH = 512
"""The SDKs' default."""
BAD = 5
"""In each batch that a contract checks."""

_serial = count()


class Workload(NamedTuple):
    method: str
    request: Any
    resource: Any
    response: Any
    rejections: int

    def next_body(self) -> bytes:
        """The same bytes would be a retry, which is not recorded."""
        self.resource.schema_url = str(next(_serial))
        return self.request.SerializeToString()


def fill(target: Any, value: Any) -> None:
    if isinstance(value, dict):
        add(target.kvlist_value.values, value)
    elif isinstance(value, list):
        for each in value:
            fill(target.array_value.values.add(), each)
    else:
        kind = {str: "string", int: "int", float: "double"}[type(value)]
        setattr(target, f"{kind}_value", value)


def add(pairs: Any, attributes: dict[str, Any]) -> None:
    for key, value in attributes.items():
        fill(pairs.add(key=key).value, value)


def workload(module: Any, plural: str, source: str, rejections: int) -> tuple[Workload, Any]:
    """With the scope that is to hold its records."""
    [service] = module.DESCRIPTOR.services_by_name.values()
    [method] = service.methods
    request = getattr(module, method.input_type.name)()
    resource = getattr(request, f"resource_{plural}").add()
    add(resource.resource.attributes, {"service.name": source, "service.version": "1.0"})
    response, path = getattr(module, method.output_type.name), f"/{service.full_name}/Export"
    scope = getattr(resource, f"scope_{plural}").add()
    return Workload(path, request, resource, response, rejections), scope


def solves(read: Callable[[str], Any]) -> Workload:
    with tempfile.TemporaryDirectory() as folder:
        bad = write_solves(log := Path(folder, "solves.jsonl"), BATCH, cuts=False)
        lines = log.read_text().splitlines()
    load, scope = workload(logs_service_pb2, "logs", "solver", bad)
    for number, line in enumerate(lines):
        record = scope.log_records.add(time_unix_nano=number + 1, severity_number=9)
        fill(record.body, read(line))
        # What the SDK's handler for `logging` adds.
        place = {"code.file.path": "solver.py", "code.function.name": "solve"}
        add(record.attributes, place | {"code.line.number": 120})
    return load


def spans(attributes: Callable[[int], dict[str, Any]], rejections: int) -> Workload:
    (load, scope), chance = (
        workload(trace_service_pb2, "spans", "app", rejections),
        random.Random(1),
    )
    for number in range(BATCH):
        ids = {"trace_id": chance.randbytes(16), "span_id": chance.randbytes(8)}
        times = {"start_time_unix_nano": 1, "end_time_unix_nano": chance.randint(10**8, 10**10)}
        add(scope.spans.add(name="call", kind=3, **ids, **times).attributes, attributes(number))
    return load


def model_call(number: int) -> dict[str, Any]:
    attributes = {
        "operation.name": "chat",
        "provider.name": "openai",
        "request.model": "small",
        "request.temperature": 0.2,
        "request.max_tokens": 1000,
        "response.model": "small-2",
        "response.id": f"reply-{number}",
        "response.finish_reasons": ["stop"],
        "usage.input_tokens": -1 if number < BAD else 200 + number,
        "usage.output_tokens": number,
        "input.messages": "a question " * 40,
    }
    return {f"gen_ai.{key}": value for key, value in attributes.items()} | {"server.port": 443}


def web_request(number: int) -> dict[str, Any]:
    return {f"http.attribute.{each}": f"v{number}" if each % 3 else number for each in range(12)}


def gauges() -> Workload:
    load, scope = workload(metrics_service_pb2, "metrics", "trainer", BAD)
    points = scope.metrics.add(name="hindsight_credit").gauge.data_points
    for number in range(BATCH):
        point = points.add(time_unix_nano=1, as_double=-1 if number < BAD else number % 10 / 100)
        add(point.attributes, {"env_id": number, "run": "run-7", "phase": "train"})
    return load


class Receiver:
    def __init__(self, address: str, pid: int) -> None:
        self.process = psutil.Process(pid)
        self._channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])

    def export(self, load: Workload, requests: int, *, checks: bool) -> float:
        """Returns the CPU seconds that it took the receiver, in all of its threads."""
        call = self._channel.unary_unary(load.method, None, load.response.FromString)
        before = sum(self.process.cpu_times()[:4])
        for _ in range(requests):
            partial = call(load.next_body()).partial_success
            rejected = getattr(partial, partial.DESCRIPTOR.fields[0].name)
            assert rejected == load.rejections * checks, partial
        return sum(self.process.cpu_times()[:4]) - before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--requests", type=int, default=20, help="of each kind, in a round")
    arguments = parser.parse_args()
    loads = {
        "solves as maps": solves(json.loads),
        "solves as JSON text": solves(str),
        "GenAI spans": spans(model_call, BAD),
        "other spans": spans(web_request, 0),
        "gauge points": gauges(),
    }
    seconds, mebibytes = {name: [0.0, 0.0] for name in loads}, []
    with (
        running_process(*WIREVET, "serve", "--listen", "127.0.0.1:0") as service,
        running_process(sys.executable, peers.HERE / "decoding_receiver.py") as peer,
    ):
        ours, decoder = Receiver(*service), Receiver(*peer)
        for load in loads.values():  # contracts are compiled on first use
            ours.export(load, 10, checks=True)
        for _ in range(arguments.rounds):
            for name, load in loads.items():
                seconds[name][0] += ours.export(load, arguments.requests, checks=True)
                seconds[name][1] += decoder.export(load, arguments.requests, checks=False)
            mebibytes.append(ours.process.memory_info().rss / 2**20)
    records = arguments.rounds * arguments.requests * BATCH
    for name, (own, bare) in seconds.items():
        rates = f"{records / own:,.0f} records a CPU second, against {records / bare:,.0f}"
        print(f"{name}: {rates} ({bare / own:.2f} of the rate)")
    print("memory after each round, in MiB:", ", ".join(f"{each:.0f}" for each in mebibytes))
    own, bare = map(sum, zip(*seconds.values(), strict=True))
    met = [
        meets("CPU for all five / only decoding them", own / bare, at_most=2),
        meets("memory, last round / first", mebibytes[-1] / mebibytes[0], at_most=1.1),
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
