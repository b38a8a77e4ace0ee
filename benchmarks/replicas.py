"""Replicas on one PostgreSQL at full load: how long their writers wait, and what a message costs.

A small machine cannot show replicas adding up, so the ceiling is computed from CPU time.
"""

import argparse
import asyncio
import secrets
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import grpc
import psutil
import psycopg
from logs import write_solves
from processes import WIREVET, meets, running_process

from wirevet_client.v1 import validation_pb2 as pb
from wirevet_client.v1.validation_pb2_grpc import ValidationServiceStub

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

from postgres_cluster import Cluster

LOADS = {"single messages": (1, 64), "batches of 500": (500, 8)}
"""Messages in a call, and callers."""
WARM_UP_SECONDS = 5
"""Drift profiles all of a new source's first messages, which costs more than the rest."""
SOURCES = 4
"""Every replica gets calls from each, so that they would contend for a lock on a source."""
WAITING_WRITERS = """SELECT count(*) FILTER (WHERE wait_event_type IN ('Lock', 'LWLock'))
                     FROM pg_stat_activity WHERE application_name = 'wirevet'"""
DATABASE_PROCESSES = """SELECT pid FROM pg_stat_activity
                        WHERE application_name = 'wirevet' OR backend_type != 'client backend'"""
STORED = "SELECT sum(count) FROM wirevet.tallies WHERE what IN ('accepted', 'rejected')"


class Figures(NamedTuple):
    rate: float
    replica_cpu: float
    """Seconds for each message."""
    database_cpu: float
    waiting: float
    """The share of a writer's time that it waits for any lock, the database's own included."""


def cpu(processes: Iterable[psutil.Process]) -> float:
    return float(sum(sum(each.cpu_times()[:4]) for each in processes if each.is_running()))


async def load(
    url: str, addresses: Sequence[str], messages: list[bytes], callers: int, seconds: float
) -> tuple[int, float]:
    """Returns how many messages were acknowledged, and the waiting share."""
    channels = [grpc.aio.insecure_channel(x, [("grpc.enable_http_proxy", 0)]) for x in addresses]
    end = time.monotonic() + seconds

    async def call(number: int) -> int:
        stub, acknowledged = ValidationServiceStub(channels[number % len(channels)]), 0
        source = f"solver-{number // len(channels) % SOURCES}"
        request = pb.ValidateRequest(source=source, contract="solver.complete")
        request.raw_messages.extend(messages)
        while time.monotonic() < end:
            request.batch_id = secrets.token_hex(8)
            acknowledged += (await stub.Validate(request)).counts.messages
        return acknowledged

    def sample() -> float:
        waiting = []
        with psycopg.connect(url, autocommit=True) as connection:
            while time.monotonic() < end:
                waiting += connection.execute(WAITING_WRITERS).fetchall()[0]
                time.sleep(0.02)
        return float(sum(waiting) / len(waiting) / len(addresses))

    waiting = asyncio.create_task(asyncio.to_thread(sample))
    counts = await asyncio.gather(*map(call, range(callers)))
    for channel in channels:
        await channel.close()
    return sum(counts), await waiting


def measure(
    url: str, replicas: int, messages: list[bytes], callers: int, seconds: float
) -> Figures:
    with ExitStack() as stack:
        command = [*WIREVET, "serve", "--listen", "127.0.0.1:0", "--store", url]
        started = [stack.enter_context(running_process(*command)) for _ in range(replicas)]
        addresses, services = [x for x, _ in started], [psutil.Process(x) for _, x in started]
        warm_up, _ = asyncio.run(load(url, addresses, messages, callers, WARM_UP_SECONDS))
        connection = stack.enter_context(psycopg.connect(url, autocommit=True))
        database = [psutil.Process(pid) for (pid,) in connection.execute(DATABASE_PROCESSES)]
        before = cpu(services), cpu(database)
        count, waiting = asyncio.run(load(url, addresses, messages, callers, seconds))
        spent = cpu(services) - before[0], cpu(database) - before[1]
        [(stored,)] = connection.execute(STORED)
        assert stored == warm_up + count, (stored, warm_up + count)
    return Figures(count / seconds, spent[0] / count, spent[1] / count, waiting)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=6)
    seconds, met = parser.parse_args().seconds, []
    with Cluster() as cluster, tempfile.TemporaryDirectory() as folder:
        for name, (size, callers) in LOADS.items():
            write_solves(log := Path(folder, "solves.jsonl"), size)
            for replicas in (1, 2):
                messages, url = log.read_bytes().splitlines(), cluster.new_database()
                rate, replica, database, waiting = measure(
                    url, replicas, messages, callers, seconds
                )
                print(
                    f"{name}, replicas {replicas}: {rate:,.0f} a second; each costs a replica "
                    f"{1e6 * replica:.1f} µs of CPU and the database {1e6 * database:.1f} µs"
                )
            print(
                f"  ceiling: {1 / replica:,.0f} a second for each replica, and {1 / database:,.0f} "
                f"for each core of the database, which so serves {replica / database:.1f} replicas"
            )
            met.append(meets(f"share of waiting, {name}", waiting, at_most=0.1))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
