"""The bounded queue of background mode: batches, and an account of every message. No I/O."""

import time
import uuid
from array import array
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise, takewhile

from ._results import Stats
from .verdicts import Counts

MAX_BATCH_MESSAGES = 500
MAX_BATCH_BYTES = 1024 * 1024
MAX_BATCH_DELAY_SECONDS = 0.05


@dataclass(slots=True, eq=False)
class Batch:
    contract: str
    serial: int
    id: str
    due_at: float
    content: bytearray = field(default_factory=bytearray)
    """Copied in, as orjson's bytes hold on to 4 KiB however short they are."""
    sizes: list[int] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    packed_numbers: Sequence[int] = ()
    """Once it is in the spool, this is all that memory holds of its messages."""

    @property
    def post_numbers(self) -> Sequence[int]:
        return self.numbers or self.packed_numbers

    def messages(self) -> list[bytes]:
        content = bytes(self.content)
        return [content[start:end] for start, end in pairwise(accumulate(self.sizes, initial=0))]


class Outbox:
    """The bounded queue of posted messages, in batches, and the counts behind `Stats`.

    Not thread-safe. A batch counts as queued until it is settled or spooled.
    """

    def __init__(self, max_messages: int, max_bytes: int) -> None:
        self.batches: deque[Batch] = deque()
        self.newest_serial = 0
        self.recovered = 0
        self._max_messages = max_messages
        self._max_bytes = max_bytes
        self._id_prefix = uuid.uuid4().hex
        self._filling: dict[str, Batch] = {}
        self._on_disk: dict[str, Batch] = {}
        self._posted = 0
        self._queued = 0
        self._queued_bytes = 0
        self._spooled = 0
        self._answered = Counts()
        self._drops: Counter[str] = Counter()

    @property
    def is_half_full(self) -> bool:
        return 2 * self._queued > self._max_messages or 2 * self._queued_bytes > self._max_bytes

    def add_to_open_batch(self, data: bytes, contract: str) -> bool:
        """The fast path of `add`. False unless an open batch and the queue both have room."""
        batch, size = self._filling.get(contract), len(data)
        if (
            batch is None
            or self._queued >= self._max_messages
            or self._queued_bytes + size > self._max_bytes
            or (len(batch.content) + size > MAX_BATCH_BYTES and batch.sizes)
            or len(batch.sizes) == MAX_BATCH_MESSAGES
        ):
            return False
        self._posted += 1
        self._queued += 1
        self._queued_bytes += size
        batch.content += data
        batch.sizes.append(size)
        batch.numbers.append(self._posted)
        return True

    def add(self, data: bytes, contract: str) -> bool:
        """Begins a batch if need be. False if the queue has no room."""
        if self._queued >= self._max_messages or self._queued_bytes + len(data) > self._max_bytes:
            return False
        if not self.add_to_open_batch(data, contract):
            self._begin_batch(contract)
            self.add_to_open_batch(data, contract)
        return True

    def count_dropped(self, reason: str) -> None:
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

    def seal_due(self, now: float) -> list[Batch]:
        """The oldest batches, up to the first that is not due."""
        due = list(takewhile(lambda batch: batch.due_at <= now, self.batches))
        for batch in due:
            self.seal(batch)
        return due

    def note_spooled(self, batch: Batch) -> None:
        self._dequeue(batch)
        self._spooled += len(batch.numbers)
        self._on_disk[batch.id] = batch
        first, last = batch.numbers[0], batch.numbers[-1]
        in_a_row = last - first + 1 == len(batch.numbers)
        batch.packed_numbers = range(first, last + 1) if in_a_row else array("Q", batch.numbers)
        batch.content, batch.sizes, batch.numbers = bytearray(), [], []

    def find(self, batch_id: str) -> Batch | None:
        """The batch being delivered, unless it is another process's."""
        if self.batches and self.batches[0].id == batch_id:
            return self.batches[0]
        return self._on_disk.get(batch_id)

    def release(self, batch_id: str) -> Batch | None:
        """Leaves a spooled batch to other processes. It goes on counting as spooled."""
        return self._on_disk.pop(batch_id, None)

    def settle(self, batch: Batch, answered: Counts, reason_for_the_rest: str) -> int:
        """Record a batch's final result. Returns how many of its messages count as dropped."""
        if self._on_disk.pop(batch.id, None):
            self._spooled -= len(batch.post_numbers)
        else:
            self._dequeue(batch)
        self._answered += answered
        if dropped := len(batch.post_numbers) - answered.messages:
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
            spooled=self._spooled,
            recovered=self.recovered,
        )

    def _begin_batch(self, contract: str) -> None:
        if full := self._filling.get(contract):
            self.seal(full)
        serial = self.newest_serial = self.newest_serial + 1
        due_at = time.monotonic() + MAX_BATCH_DELAY_SECONDS
        batch = Batch(contract, serial, f"{self._id_prefix}-{serial}", due_at)
        self._filling[contract] = batch
        self.batches.append(batch)

    def _dequeue(self, batch: Batch) -> None:
        self.batches.remove(batch)
        self.seal(batch)
        self._queued -= len(batch.sizes)
        self._queued_bytes -= len(batch.content)
