"""What `post` costs the producer's thread, while a real service takes the messages."""

import json
import logging
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from logs import write_solves
from processes import running_service

from wirevet_client import Client

MESSAGES = 20_000
ROUNDS = 7
TARGET_MICROSECONDS = 5


def solver_messages() -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        write_solves(path := Path(folder, "log.jsonl"), MESSAGES, bad_share=0)
        return [json.loads(line) for line in path.read_text().splitlines()]


def microseconds(client: Client, messages: list[Any]) -> tuple[float, float]:
    """A message's median CPU time in this thread, and wall time, which includes GIL waits."""
    cpu, wall = [], []
    for _ in range(ROUNDS):
        cpu_before, wall_before = time.thread_time(), time.perf_counter()
        for message in messages:
            client.post(message)
        cpu.append(time.thread_time() - cpu_before)
        wall.append(time.perf_counter() - wall_before)
        assert client.flush(120) and client.stats.accepted == client.stats.posted
    return statistics.median(cpu) * 1e6 / MESSAGES, statistics.median(wall) * 1e6 / MESSAGES


def main() -> int:
    logging.getLogger("wirevet_client").setLevel(logging.ERROR)
    plain = solver_messages()
    kinds = {
        "a solver message": plain,
        "one that holds nulls": [each | {"error": None, "steps": [None, 2]} for each in plain],
        "one as bytes": [json.dumps(each).encode() for each in plain],
    }
    worst = 0.0
    with running_service() as address, Client(address, contract="solver.complete") as client:
        for kind, messages in kinds.items():
            cpu, wall = microseconds(client, messages)
            worst = max(worst, cpu)
            print(f"post, {kind}: {cpu:.2f} µs of CPU, {wall:.2f} µs by the clock")
    print(f"target: {TARGET_MICROSECONDS} µs of CPU")
    return int(worst >= TARGET_MICROSECONDS)


if __name__ == "__main__":
    sys.exit(main())
