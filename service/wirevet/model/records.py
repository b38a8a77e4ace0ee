"""What a store keeps of messages, beyond their summaries."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from wirevet.model.verdicts import Counts, Finding, Verdict

if TYPE_CHECKING:
    from wirevet.model.profile import Field


class Rejection(NamedTuple):
    verdict: Verdict
    raw: bytes | None
    """None if it cannot or may not be kept."""
    metadata: Mapping[str, Any] | None = None
    is_redacted: bool = False
    """Whether `raw` is a copy in JSON, without the private fields."""


@dataclass
class PendingRecords:
    counts: Counts = field(default_factory=Counts)
    names: tuple[str, ...] = ()
    """Of the contract's values."""
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    """For each accepted message: its line, its version, then the contract's values."""
    versions: Counter[int] = field(default_factory=Counter)
    """The accepted messages by version."""
    profiles: list[Field] = field(default_factory=list)
    """Of a sample of the accepted messages, oldest first."""
    rejections: list[Rejection] = field(default_factory=list)
    findings: Counter[str] = field(default_factory=Counter)
    """By code."""
    paths: dict[tuple[str, str], tuple[int, Finding]] = field(default_factory=dict)
    """By code and path: how many findings, and the newest."""
    table: dict[str, Any] | None = None
    """What it takes to read a rejected row again."""

    def __bool__(self) -> bool:
        return bool(self.counts.messages or self.findings)

    def note_findings(self, findings: list[Finding]) -> None:
        for finding in findings:
            self.findings[finding.code] += 1
            key = finding.code, finding.path
            self.paths[key] = self.paths.pop(key, (0,))[0] + 1, finding
