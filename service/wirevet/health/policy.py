"""The user's settings for sources, and the limits on keeping sources."""

from dataclasses import dataclass, field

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


@dataclass(frozen=True)
class Policy:
    sources: dict[str, SourcePolicy] = field(default_factory=dict)

    def of(self, source: str) -> SourcePolicy:
        return self.sources.get(source, _ORDINARY)

    def retired(self, source: str, last_seen: float, now: float) -> bool:
        expected = self.of(source).expected_within is not None
        return not expected and now - last_seen > RETIRE_AFTER_SECONDS


_ORDINARY = SourcePolicy()
