"""What a check returns. The engine and the client share these types."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Severity = Literal["error", "warning", "info"]
Status = Literal["accepted", "rejected", "ignored"]


class Finding(NamedTuple):
    """An error, warning or note about a message or a stream. Read it by attribute."""

    code: str
    severity: Severity
    path: str
    message: str
    line: int | None = None
    """The line that a stream's finding refers to, or the field's own in an indented message."""

    def to_dict(self) -> dict[str, Any]:
        record = self._asdict()
        if self.line is None:
            del record["line"]
        return record


@dataclass(slots=True)
class Verdict:
    """The verdict on one message. It is true when the message was accepted."""

    status: Status
    findings: list[Finding] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    contract: str | None = None
    version: int | None = None
    line: int = 1
    converted: bytes | None = None
    """One line of JSON in the version asked for. None if rejected, or `not_convertible`."""

    def __bool__(self) -> bool:
        # Otherwise `assert check(message)` could never fail.
        return self.status == "accepted"

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "message",
            "line": self.line,
            "contract": self.contract,
            "version": self.version,
            "status": self.status,
            "values": self.values,
            "findings": [finding.to_dict() for finding in self.findings],
        } | ({"converted": self.converted.decode()} if self.converted else {})


@dataclass(slots=True)
class Counts:
    """How many messages got each status."""

    accepted: int = 0
    rejected: int = 0
    ignored: int = 0

    @property
    def messages(self) -> int:
        return self.accepted + self.rejected + self.ignored

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.accepted + other.accepted,
            self.rejected + other.rejected,
            self.ignored + other.ignored,
        )

    def to_dict(self) -> dict[str, int]:
        return {
            "messages": self.messages,
            "accepted": self.accepted,
            "rejected": self.rejected,
            "ignored": self.ignored,
        }


@dataclass(slots=True)
class StreamVerdict:
    """The verdict on a stream as a whole."""

    counts: Counts
    findings: list[Finding] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    contract: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "stream",
            "contract": self.contract,
            "summary": self.counts.to_dict(),
            "values": self.values,
            "findings": [finding.to_dict() for finding in self.findings],
        }
