"""The user's settings for sources, and the limits on keeping sources."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

DEFAULT_SOURCE = "default"
SHARED_SOURCE = "(other sources)"
MAX_SOURCES = 1000
MAX_SOURCE_NAME = 200
RETIRE_AFTER_SECONDS = 24 * 3600
CLOCK_SKEW_SECONDS = 60
"""How far in the future a recorded time may lie before a clock counts as wrong."""


@dataclass(frozen=True)
class SourcePolicy:
    weight: float = 1.0
    expected_within: float | None = None
    """Seconds of absence after which the source turns red."""
    drift: bool = True
    drift_kinds: Sequence[str] = ()
    """The kinds of change that turn `schema_drift` amber, besides a loss."""


@dataclass(frozen=True)
class Policy:
    sources: dict[str, SourcePolicy] = field(default_factory=dict)
    """By a source's name, or by a pattern such as a token has."""

    def of(self, source: str) -> SourcePolicy:
        """The table under the source's own name, else that of the longest pattern to match."""
        if source in self.sources:
            return self.sources[source]
        found = (self.sources[each] for each in self._patterns if matches(source, each))
        return next(found, _ORDINARY)

    def retired(self, source: str, last_seen: float, now: float) -> bool:
        """A pattern's sources come and go, so one that stays absent retires like any other."""
        limit = self.of(source).expected_within
        if limit is not None and source in self.sources:
            return False
        return now - last_seen > RETIRE_AFTER_SECONDS + (limit or 0)

    def has_returned(self, source: str, judged_at: float, now: float) -> bool:
        """Whether a message at `now` is its first, or ends an absence."""
        limit = self.of(source).expected_within
        return not judged_at or (limit is not None and now - judged_at > limit)

    @cached_property
    def _patterns(self) -> list[str]:
        patterns = (name for name in self.sources if not set("*?[,").isdisjoint(name))
        return sorted(patterns, key=len, reverse=True)


def matches(source: str, pattern: str) -> bool:
    return source == pattern or any(fnmatchcase(source, each) for each in pattern.split(","))


_ORDINARY = SourcePolicy()
