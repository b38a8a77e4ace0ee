"""The bounded queue of background mode: batches, and an account of every message. No I/O."""

import time
from collections import Counter, deque
from dataclasses import dataclass, field

from ._results import Stats
from ._verdicts import Counts

MAX_BATCH_MESSAGES = 500
MAX_BATCH_BYTES = 1024 * 1024
MAX_BATCH_DELAY_SECONDS = 0.05


@dataclass(slots=True)
class Batch:
    contract: str
    serial: int
    due_at: float
    messages: list[bytes] = field(default_factory=list)
    post_numbers: list[int] = field(default_factory=list)
    size: int = 0


class Outbox:
    """Not thread-safe. A batch counts as queued until it is settled or dropped."""

    def __init__(self, max_messages: int, max_bytes: int) -> None:
        self.batches: deque[Batch] = deque()
        self.newest_serial = 0
        self._max_messages = max_messages
        self._max_bytes = max_bytes
        self._filling: dict[str, Batch] = {}
        self._posted = 0
        self._queued = 0
        self._queued_bytes = 0
        self._answered = Counts()
        self._drops: Counter[str] = Counter()

    def has_room_for(self, data: bytes) -> bool:
        return (
            self._queued < self._max_messages and self._queued_bytes + len(data) <= self._max_bytes
        )

    def add(self, data: bytes, contract: str) -> bool:
        """Queues a message. True if that changed when the next batch is due."""
        batch = self._filling.get(contract)
        if batch is not None and batch.size + len(data) > MAX_BATCH_BYTES:
            self.seal(batch)
            batch = None
        if batch is None:
            self.newest_serial += 1
            batch = Batch(contract, self.newest_serial, time.monotonic() + MAX_BATCH_DELAY_SECONDS)
            self._filling[contract] = batch
            self.batches.append(batch)
        self._posted += 1
        self._queued += 1
        self._queued_bytes += len(data)
        batch.messages.append(data)
        batch.post_numbers.append(self._posted)
        batch.size += len(data)
        if len(batch.messages) == MAX_BATCH_MESSAGES:
            self.seal(batch)
        return len(batch.messages) in (1, MAX_BATCH_MESSAGES)

    def turn_away(self, reason: str) -> None:
        """Counts a message that never entered the queue."""
        self._posted += 1
        self._drops[reason] += 1

    def seal(self, batch: Batch) -> None:
        """Makes a batch due now, and final: a retry must carry the same messages."""
        batch.due_at = 0.0
        if self._filling.get(batch.contract) is batch:
            del self._filling[batch.contract]

    def seal_all(self) -> None:
        for batch in list(self._filling.values()):
            self.seal(batch)

    def settle_oldest(self, answered: Counts, reason_for_the_rest: str) -> int:
        """Removes the oldest batch. Returns how many of its messages count as dropped."""
        batch = self.batches.popleft()
        self.seal(batch)
        self._queued -= len(batch.messages)
        self._queued_bytes -= batch.size
        self._answered += answered
        if dropped := len(batch.messages) - answered.messages:
            self._drops[reason_for_the_rest] += dropped
        return dropped

    def stats(self) -> Stats:
        return Stats(
            posted=self._posted,
            accepted=self._answered.accepted,
            rejected=self._answered.rejected,
            ignored=self._answered.ignored,
            dropped=self._drops.total(),
            queued=self._queued,
            drop_reasons=dict(self._drops),
        )
