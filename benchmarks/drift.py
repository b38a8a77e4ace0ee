"""What drift costs a busy service: its CPU time a message, beside one with `drift = false`.

Drift's budgets are by the second, so the figure holds only while each service has a core to itself.
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import grpc
import psutil
from logs import write_agent_run, write_solves
from processes import WIREVET, meets, running_process

from wirevet_client.v1 import validation_pb2 as pb
from wirevet_client.v1.validation_pb2_grpc import ValidationServiceStub

BATCH, THREADS = 1000, 3
WARM_UP_CALLS = 200
"""A new source is sampled more densely, which costs once."""
CASES = {
    "solves, 1 source": (write_solves, "solver.complete", 1),
    "solves, 200 sources": (write_solves, "solver.complete", 200),
    "agent events, 1 source": (write_agent_run, "llm.claude-code", 1),
}


def microseconds(config: Path, requests: list[pb.ValidateRequest], seconds: float) -> float:
    """Of the service's CPU for a message, while callers keep it busy."""
    command = [*WIREVET, "serve", "--listen", "127.0.0.1:0", "--config", config]
    with (
        running_process(*command) as (address, pid),
        grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel,
        ThreadPoolExecutor(THREADS) as threads,
    ):
        stub, process, turns = ValidationServiceStub(channel), psutil.Process(pid), cycle(requests)

        def call(deadline: float) -> int:
            messages = 0
            while time.monotonic() < deadline:
                messages += stub.Validate(next(turns)).counts.messages
            return messages

        list(threads.map(stub.Validate, islice(turns, WARM_UP_CALLS)))
        before = sum(process.cpu_times()[:2])
        messages = sum(threads.map(call, [time.monotonic() + seconds] * THREADS))
        used = sum(process.cpu_times()[:2]) - before
        assert bool(stub.GetDrift(pb.GetDriftRequest()).watched) == (config.stem == "true")
    return 1e6 * used / messages


def cost(folder: Path, name: str, seconds: float) -> bool:
    """The two services run at the same time, so that a slow spell falls on both."""
    write, contract, sources = CASES[name]
    write(folder / "log", BATCH)
    fields = {"contract": contract, "raw_messages": (folder / "log").read_bytes().splitlines()}
    requests = [pb.ValidateRequest(source=f"s{each}", **fields) for each in range(sources)]
    configs = [folder / "true.toml", folder / "false.toml"]
    for each in configs:
        each.write_text(f'sources."*".drift = {each.stem}')
    with ThreadPoolExecutor(2) as both:
        on, off = both.map(lambda each: microseconds(each, requests, seconds), configs)
    print(f"{name}: {on:.2f} µs a message with drift, {off:.2f} without")
    return meets("the share of the rate that is lost", 1 - off / on, at_most=0.1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as folder:
        met = [cost(Path(folder), name, seconds) for name in CASES]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
