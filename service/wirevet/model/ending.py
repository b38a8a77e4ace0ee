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
    credential: str | None = None
    """Where the producer's key was found: empty if nowhere, None if nobody looked."""
