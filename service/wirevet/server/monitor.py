"""The service's health: where evidence goes in, and whom a change wakes."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Hashable
from contextlib import suppress

from wirevet.engine.summary import Evidence
from wirevet.health.ledger import Ledger
from wirevet.health.overview import SourceFigures, overview, presence
from wirevet.health.policy import Policy
from wirevet.health.sink import Stored

MAX_BATCH_IDS = 100_000


class Monitor:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.stopping = False
        self._ledger = Ledger(policy)
        self._started = time.time()
        self._batch_ids: OrderedDict[tuple[str, Hashable], None] = OrderedDict()
        self._changed = asyncio.Event()
        self._snapshot: Stored | None = None
        self._snapshot_at = 0.0

    def record(self, source: str, evidence: list[Evidence], stream: Hashable = None) -> None:
        if evidence:
            self._ledger.record(source, evidence, time.time(), stream)
            self._snapshot = None
            self._wake()

    def record_batch(self, source: str, batch: Hashable, evidence: list[Evidence]) -> bool:
        """False, and nothing recorded, when a batch of this identity was recorded before."""
        if batch:
            if (source, batch) in self._batch_ids:
                return False
            self._batch_ids[source, batch] = None
            if len(self._batch_ids) > MAX_BATCH_IDS:
                self._batch_ids.popitem(last=False)
        self.record(source, evidence)
        return True

    def snapshot(self) -> Stored:
        now = time.time()
        # Time alone changes health too: sources go absent, and retire.
        if self._snapshot is None or not 0 <= now - self._snapshot_at < 0.25:
            self._snapshot, self._snapshot_at = self.describe(self._ledger.figures(now), now), now
        return self._snapshot

    def describe(self, figures: dict[str, SourceFigures], now: float) -> Stored:
        health = overview(figures, presence(figures, self.policy, self._started, now))
        return Stored(health, figures, self._started, None)

    async def pause(self, at_least: float, at_most: float) -> None:
        """Wait for new evidence, or for the service to stop."""
        changed = self._changed
        await asyncio.sleep(at_least)
        with suppress(TimeoutError):
            async with asyncio.timeout(0 if self.stopping else at_most - at_least):
                await changed.wait()

    def stop(self) -> None:
        self.stopping = True
        self._wake()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
