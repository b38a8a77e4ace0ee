"""What many messages amount to, in bounded memory."""

from dataclasses import dataclass, field
from typing import Any

from wirevet.model.accumulators import Accumulator
from wirevet.model.causes import NO_FINDINGS, FindingCounts
from wirevet.model.records import PendingRecords


def failure_key(key: str) -> str:
    """Where a summary notes that an aggregate's expression failed on some message."""
    return f"failure of {key}"


@dataclass(frozen=True, slots=True)
class Summary:
    accepted: int = 0
    rejected: int = 0
    at: float = 0.0
    """When the newest of those messages arrived."""
    aggregates: dict[str, Accumulator] = field(default_factory=dict)
    findings: FindingCounts = field(default_factory=lambda: NO_FINDINGS)

    def __bool__(self) -> bool:
        return bool(self.accepted or self.rejected or self.aggregates or self.findings)

    def __add__(self, later: "Summary") -> "Summary":
        aggregates = dict(self.aggregates)
        for key, accumulator in later.aggregates.items():
            earlier = aggregates.get(key)
            aggregates[key] = earlier.merged(accumulator) if earlier else accumulator
        return Summary(
            self.accepted + later.accepted,
            self.rejected + later.rejected,
            max(self.at, later.at),
            aggregates,
            self.findings + later.findings,
        )

    def result(self, key: str, function: str) -> Any:
        if key not in self.aggregates:
            return 0 if function == "count" else None
        return self.aggregates[key].result(function)


@dataclass(frozen=True, slots=True)
class SummaryUpdate:
    """What a session has counted under one contract since its last update.

    It is plain data, so it can be stored, pickled and merged.
    """

    contract: str
    """Its name. Empty for the count of messages that did or did not find a contract."""
    delta: Summary
    stream: Summary | None = None
    """The whole stream so far. None for messages that came outside a stream."""
    ended: bool = False
    without_data: bool = False
    """A run has ended, and held nothing to check."""
    records: PendingRecords | None = None
