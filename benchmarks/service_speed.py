"""The service's cost: `send` beside the last release's, and a unary call beside an empty one."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import grpc
import peers
import release
from logs import write_solves
from processes import WIREVET, Case, interleaved, meets, running, running_service

from wirevet_client.v1 import validation_pb2 as pb
from wirevet_client.v1.validation_pb2_grpc import ValidationServiceStub

CALLS, TURN = 10_000, 100


def sending(log: Path, address: str, lines: int, runs: int) -> bool:
    bad, arguments = write_solves(log, lines), [log, "--format", "json"]
    released = release.command()
    with running(*released, "serve", "--listen", "127.0.0.1:0") as released_address:
        cases = {
            "check": Case([*WIREVET, "check", *arguments], bad),
            "send": Case([*WIREVET, "send", *arguments, "--server", address], bad),
            "released": Case([*released, "send", *arguments, "--server", released_address], bad),
        }
        walls = {name: usage.wall for name, usage in interleaved(cases, runs).items()}
    for name, wall in walls.items():
        print(f"{name}: {wall:.2f} s, {lines / wall:,.0f} messages a second, median of {runs}")
    print(f"send / check: {walls['send'] / walls['check']:.2f}")
    return meets("send to SQLite / the release's", walls["send"] / walls["released"], at_most=0.7)


def calling(log: Path, address: str) -> bool:
    write_solves(log, 1, bad_share=0)
    fields = {"contract": "solver.complete", "raw_messages": [log.read_bytes()]}
    with running(sys.executable, peers.HERE / "empty_service.py") as empty:
        cases = {
            "empty": (_stub(empty), pb.ValidateRequest(**fields, dry_run=True), 0),
            "dry run": (_stub(address), pb.ValidateRequest(**fields, dry_run=True), 1),
        }
        medians = _median_microseconds(cases, CALLS)
    recorded = {"recorded": (_stub(address), pb.ValidateRequest(**fields), 1)}
    for name, median in (medians | _median_microseconds(recorded, CALLS // 10)).items():
        print(f"unary call, {name}: median {median:.0f} µs")
    return meets("a dry run / an empty call", medians["dry run"] / medians["empty"], at_most=1.5)


def _stub(address: str) -> ValidationServiceStub:
    return ValidationServiceStub(grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]))


def _median_microseconds(
    cases: dict[str, tuple[ValidationServiceStub, pb.ValidateRequest, int]], calls: int
) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(calls // TURN):
        for name, (stub, request, accepted) in cases.items():
            for _ in range(TURN):
                started = time.perf_counter()
                response = stub.Validate(request)
                times[name].append(time.perf_counter() - started)
                assert response.counts.accepted == accepted
    return {name: 1e6 * statistics.median(each) for name, each in times.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=500_000)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, running_service() as address:
        log = Path(folder, "solves.jsonl")
        met = [calling(log, address), sending(log, address, arguments.lines, arguments.runs)]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
