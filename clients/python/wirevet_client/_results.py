"""What the client's calls return, besides verdicts."""

from dataclasses import dataclass, field
from typing import Any

from .verdicts import Counts, StreamVerdict, Verdict


@dataclass(frozen=True, slots=True)
class Result:
    """The outcome of a batch or a stream."""

    counts: Counts
    verdicts: list[Verdict]
    """Those with findings, unless all were asked for."""
    stream: StreamVerdict | None = None
    health: dict[str, Any] | None = None
    """The health that this stream amounts to, alone or with those in the `group_state` it got."""
    duplicate: bool = False
    """The batch id or stream id was recorded before, so this was not."""
    group_state: bytes = field(default=b"", repr=False)
    """For the next stream of the same group."""


@dataclass(frozen=True, slots=True)
class ContractInfo:
    """A contract that the service has in force."""

    name: str
    description: str
    versions: list[int]
    indicators: list[str]
    files: dict[str, str] = field(default_factory=dict)
    """Text by file name. Empty in a listing."""


@dataclass(frozen=True, slots=True)
class Stats:
    """What became of the posted messages. Each is in one of the next five counts, or spooled."""

    posted: int
    accepted: int
    rejected: int
    ignored: int
    dropped: int
    queued: int
    """Waiting, or sent and not yet answered."""
    drop_reasons: dict[str, int]
    spooled: int = 0
    """Written to the spool, and not since delivered by this client."""
    recovered: int = 0
    """Posted by other clients, and delivered from the spool by this one."""
