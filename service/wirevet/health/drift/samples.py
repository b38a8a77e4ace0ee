"""Samples on their way to a tracker."""

from dataclasses import dataclass, field

from wirevet.model.profile import BLOCK_SAMPLES, Field


@dataclass
class Samples:
    """Profiles of a release's messages, oldest first."""

    release: str
    began: float
    at: float
    blocks: list[Field] = field(default_factory=list)
    has_phases: bool = False
    """They are from a stream whose order matters, so its start is no guide to its end."""
    ended: bool = False
    versions: set[int] = field(default_factory=set)

    def add(self, blocks: list[Field]) -> None:
        for block in blocks:
            if self.blocks and self.blocks[-1].count < BLOCK_SAMPLES:
                self.blocks[-1].add(block)
            else:
                self.blocks.append(block)
