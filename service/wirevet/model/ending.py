"""The facts about the end of a stream that its transport reports."""

from dataclasses import dataclass
from typing import Literal

STDERR_TAIL_BYTES = 16 * 1024


@dataclass(frozen=True)
class Ending:
    """How a stream ended, as far as anyone knows."""

    ending: Literal["finished", "disconnected", "idle"] = "finished"
    exit_code: int | None = None
    signal: int | None = None
    stderr: str | None = None
    first_chunk_seconds: float | None = None
    duration_seconds: float | None = None
    silent_seconds: float | None = None
    one_shot: bool = False
    """At a stall: the producer awaits no further input, so it should exit once its work is done."""
    credential: str | None = None
    """Where the producer's key was found: empty if nowhere, None if nobody looked."""
    http_status: int | None = None
    connection_error: str | None = None
    """Why the producer could not be reached, or why its connection broke."""
    caller_left: bool = False
    """The consumer hung up first, so the producer is not to blame for what is missing."""
    stream_requested: bool = False

    @property
    def explains_silence(self) -> bool:
        """Whether it tells why no message came."""
        is_refusal = self.http_status is not None and self.http_status >= 400
        return is_refusal or self.caller_left or self.connection_error is not None
