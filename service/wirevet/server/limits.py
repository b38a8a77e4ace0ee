"""How much callers may ask of one service."""

import time
from collections.abc import Hashable

from wirevet.server.refusals import RefusedError

MAX_REQUEST_BYTES = 64 * 1024 * 1024
MAX_BATCH_MESSAGES = 10_000
MAX_BATCH_ID = 200

_BURST_SECONDS = 1
_FEW_CALLERS = 1000


def require_batch(batch_id: str, messages: int = 0, size: int = 0) -> None:
    if len(batch_id) > MAX_BATCH_ID:
        raise RefusedError("INVALID_ARGUMENT", f"batch_id has at most {MAX_BATCH_ID} characters")
    if messages > MAX_BATCH_MESSAGES or size > MAX_REQUEST_BYTES:
        most = f"{MAX_BATCH_MESSAGES} messages and {MAX_REQUEST_BYTES >> 20} MiB"
        raise RefusedError(
            "RESOURCE_EXHAUSTED",
            f"a batch holds at most {most}; use a stream, which has no batch id",
        )


class Limits:
    def __init__(
        self, max_message_bytes: int, idle_seconds: float, max_streams: int, max_rate: float
    ) -> None:
        self.max_message_bytes = max_message_bytes
        self.idle_seconds = idle_seconds
        self.streams = Slots(max_streams, "streams")
        self.watchers = Slots(max_streams, "health watchers")
        self.rate = Rate(max_rate)


class Slots:
    """Entering takes one, or refuses at once."""

    def __init__(self, most: int, what: str) -> None:
        self.taken = 0
        self._most = most
        self._what = what

    def __enter__(self) -> None:
        if self.taken >= self._most:
            problem = f"the service is at its limit of {self._most:,} open {self._what}"
            raise RefusedError("RESOURCE_EXHAUSTED", f"{problem} (--max-streams)", retry_after=1)
        self.taken += 1

    def __exit__(self, *_: object) -> None:
        self.taken -= 1


class Rate:
    """Messages a second for each caller. They are paid for afterwards, so any batch can pass."""

    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._paid_at: dict[Hashable, float] = {}
        self._prune_at = _FEW_CALLERS

    def wait(self, caller: Hashable) -> float:
        return max(self._paid_at.get(caller, 0) - time.monotonic() - _BURST_SECONDS, 0)

    def admit(self, caller: Hashable) -> None:
        if seconds := self.wait(caller):
            problem = f"over the limit of {self._per_second:,.10g} messages a second (--max-rate)"
            raise RefusedError("RESOURCE_EXHAUSTED", problem, retry_after=seconds)

    def charge(self, caller: Hashable, messages: int) -> None:
        now = time.monotonic()
        self._paid_at[caller] = max(self._paid_at.get(caller, 0), now) + messages / self._per_second
        if len(self._paid_at) > self._prune_at:
            self._paid_at = {each: at for each, at in self._paid_at.items() if at > now}
            self._prune_at = 2 * len(self._paid_at) + _FEW_CALLERS
