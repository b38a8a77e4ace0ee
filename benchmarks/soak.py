"""Ten million messages through a service: memory must stay flat, and the store within bounds."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import psutil
from logs import write_solves
from processes import WIREVET

from wirevet_client import Client

MIB = 1024 * 1024
BATCH = 1000
SOURCES = 8
STAGES = 10
WARM_STAGES = 2
MAX_GROWTH = 0.1


def store_bytes(folder: Path) -> int:
    total = 0
    for path in folder.glob("store.db*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def soak(folder: Path, address: str, service: psutil.Process, messages: int) -> tuple[float, int]:
    """Returns the share by which memory grew once warm, and the store's largest size."""
    write_solves(folder / "log.jsonl", 50 * BATCH)
    log = (folder / "log.jsonl").read_bytes().splitlines()
    batches = cycle([log[start : start + BATCH] for start in range(0, len(log), BATCH)])
    clients = [Client(address, source=f"solver-{n}", timeout=60) for n in range(SOURCES)]
    turns, answered, memory, largest = cycle(clients), 0, [], 0
    print("  messages  seconds  memory MiB  largest store MiB")
    started = time.monotonic()
    for stage in range(1, STAGES + 1):
        while answered < messages * stage / STAGES:
            answered += next(turns).validate_batch(next(batches), "solver.complete").counts.messages
            largest = max(largest, store_bytes(folder))
        memory.append(service.memory_info().rss)
        seconds = time.monotonic() - started
        print(
            f"{answered:10,} {seconds:8.0f} {memory[-1] / MIB:11.1f} {largest / MIB:18.1f}",
            flush=True,
        )
    for client in clients:
        client.close()
    query = [*WIREVET, "query", "SELECT sum(count) n FROM traffic", "--format", "json"]
    rows = subprocess.check_output([*query, "--store", "store.db"], cwd=folder)
    assert json.loads(rows) == [{"n": answered}], rows
    print(f"the service used {sum(service.cpu_times()[:2]):.0f} s of CPU, and counted every one")
    return max(memory[WARM_STAGES:]) / memory[WARM_STAGES - 1] - 1, largest


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000_000)
    parser.add_argument("--retention-mib", type=int, default=32)
    arguments = parser.parse_args()
    command = [*WIREVET, "serve", "--listen", "127.0.0.1:0", "--store", "store.db"]
    command += ["--retention-mib", str(arguments.retention_mib)]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as service,
    ):
        try:
            address = json.loads(service.stdout.readline())["grpc"]
            process = psutil.Process(service.pid)
            growth, largest = soak(Path(folder), address, process, arguments.messages)
        finally:
            service.terminate()
    print(f"memory grew by {growth:.1%} after the first fifth (limit: {MAX_GROWTH:.0%})")
    print(f"the store peaked at {largest / MIB:.1f} MiB (limit: {arguments.retention_mib})")
    return int(growth > MAX_GROWTH or largest > arguments.retention_mib * MIB)


if __name__ == "__main__":
    sys.exit(main())
