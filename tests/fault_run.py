"""Four producers send numbered messages while their service is killed. Then the store is audited.

Each producer keeps at it until every message is acknowledged, so the store must end up with
exactly the numbers that were sent. They share one source, whose health every replica then writes.
"""

import json
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count

from support import Service, eventually, run_json, solve
from wirevet_client import Client, ClientError

PRODUCERS = 4
BURST = 50
"""The last message of each is a bad one, so that the quarantine is audited too."""

_PATIENCE = 120
_PROSE = "# Notes\n\nThese lines are not wirevet's.\n"


@dataclass
class Audit:
    acknowledged: int = 0
    lost: int = 0
    counted_twice: int = 0
    never_sent: int = 0
    counted: dict[str, int] = field(default_factory=dict)
    """By each replica's health, and by the traffic view."""
    retried: int = 0
    spooled: int = 0
    sink_reads: int = 0
    torn_sink_reads: int = 0

    @property
    def clean(self):
        faults = self.lost + self.counted_twice + self.never_sent + self.torn_sink_reads
        return not faults and set(self.counted.values()) == {self.acknowledged}


class Producer:
    def __init__(self, index, addresses, spool, pause):
        self.sent = []
        self.retried = self.spooled = self.acknowledged = 0
        self._numbers = count(index + 1, PRODUCERS)
        self._addresses = addresses
        self._spool = spool
        self._pause = pause

    def posting(self, stop):
        with self._client(max_queued_messages=10**7) as client:
            while not stop.wait(self._pause):
                for message in self._burst():
                    client.post(message)
                self.acknowledged = _answered(client)
            assert client.flush(_PATIENCE)
        self.acknowledged = _answered(client)

    def spooling(self, stop):
        """A run of short-lived clients, each of which leaves its remainder to the next."""
        while not stop.is_set():
            client = self._client(spool=self._spool)
            for _ in range(10):
                for message in self._burst():
                    client.post(message)
                stop.wait(self._pause)
            client.close(0)
            assert not client.stats.dropped
            self.spooled += client.stats.spooled
        with self._client(spool=self._spool) as client:
            assert client.flush(_PATIENCE)
        self.acknowledged = len(self.sent)

    def calling(self, stop):
        with self._client() as client:
            while not stop.wait(self._pause):
                messages, deadline = self._burst(), time.monotonic() + _PATIENCE
                while True:
                    try:
                        result = client.validate_batch(messages, batch_id=str(self.sent[-1]))
                        break
                    except ClientError as error:
                        assert error.retryable and time.monotonic() < deadline, error
                        time.sleep(0.05)
                self.acknowledged += result.counts.messages
                self.retried += result.duplicate

    def _client(self, **settings):
        return Client(self._addresses, source="solvers", contract="solver.complete", **settings)

    def _burst(self):
        numbers = [next(self._numbers) for _ in range(BURST)]
        self.sent += numbers
        good = [solve(nodesExpanded=number) for number in numbers[:-1]]
        return [*good, solve(nodesExpanded=numbers[-1], terminationReason="goal")]


def _answered(client):
    stats = client.stats
    return stats.accepted + stats.rejected


class Replica:
    def __init__(self, folder, store, cleanup):
        # Bound but not listening: the service can take this port, and nobody else is given it.
        holder = cleanup.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{holder.getsockname()[1]}"
        self._folder, self._store = folder, store
        folder.mkdir()
        (folder / "health.md").write_text(_PROSE)
        self.start()
        cleanup.callback(lambda: self.service.kill())

    def start(self):
        self.service = Service(self._folder, "--listen", self.address, "--store", self._store)

    def sink_is_whole(self):
        try:
            text, record = self.service.sink.read_text(), self.service.published()
        except (OSError, ValueError):
            return False
        ended = text.rstrip().endswith("<!-- wirevet:end -->")
        return text.startswith(_PROSE) and ended and "indicators" in record

    def samples(self):
        with Client(self.address) as client:
            return client.health()["indicators"]["search_conformance"]["samples"]


def run_with_faults(folder, store, *, kills, cluster=None, pause=0.02, seed=1):
    """With a PostgreSQL `cluster`, there are two replicas, and it is crashed once too."""
    audit, chance, stop = Audit(), random.Random(seed), threading.Event()
    with ExitStack() as cleanup:
        replicas = [
            Replica(folder / f"replica{n}", store, cleanup) for n in range(2 if cluster else 1)
        ]
        addresses = [each.address for each in replicas]
        producers = [
            Producer(n, addresses[:: (-1) ** n], folder / "spool", pause) for n in range(PRODUCERS)
        ]
        ways = [Producer.calling, Producer.calling, Producer.posting, Producer.spooling]
        with ThreadPoolExecutor(PRODUCERS + 1) as pool:
            tasks = [
                pool.submit(way, each, stop) for way, each in zip(ways, producers, strict=True)
            ]
            tasks.append(pool.submit(_read_sinks, replicas, stop, audit))
            try:
                for kill in range(kills):
                    _await_traffic(producers[0], chance)
                    if cluster and kill == kills // 2:
                        cluster.stop()
                        cluster.start()
                        _await_traffic(producers[0], chance)
                    victim = replicas[kill % len(replicas)]
                    victim.service.kill()
                    victim.start()
                _await_traffic(producers[0], chance)
            finally:
                stop.set()
        for task in tasks:
            task.result()
        _count(audit, producers, replicas, store)
    return audit


def _await_traffic(producer, chance):
    before = producer.acknowledged
    eventually(lambda: producer.acknowledged > before, _PATIENCE)
    time.sleep(chance.uniform(0, 0.5))


def _read_sinks(replicas, stop, audit):
    while not stop.wait(0.002):
        for replica in replicas:
            audit.sink_reads += 1
            audit.torn_sink_reads += not replica.sink_is_whole()


def _count(audit, producers, replicas, store):
    def query(sql):
        return run_json("query", sql, "--store", store)

    stored = [row["n"] for row in query("SELECT nodesExpanded n FROM solver_complete")]
    for row in query("SELECT message FROM quarantine"):
        stored.append(json.loads(row["message"])["metrics"]["searchHealth"]["nodesExpanded"])
    sent = {number for each in producers for number in each.sent}
    audit.acknowledged = sum(each.acknowledged for each in producers)
    assert audit.acknowledged == len(sent)
    audit.lost = len(sent - set(stored))
    audit.never_sent = len(set(stored) - sent)
    audit.counted_twice = len(stored) - len(set(stored))
    audit.counted = {f"health of replica {n}": each.samples() for n, each in enumerate(replicas, 1)}
    audit.counted["traffic"] = query("SELECT sum(count) n FROM traffic")[0]["n"]
    audit.retried = sum(each.retried for each in producers)
    audit.spooled = sum(each.spooled for each in producers)
