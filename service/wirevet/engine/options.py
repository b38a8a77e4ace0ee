"""What a caller asks of the engine."""

from dataclasses import dataclass

from wirevet.engine.frames import DEFAULT_MAX_BYTES


@dataclass(frozen=True)
class Options:
    max_bytes: int = DEFAULT_MAX_BYTES
    all_verdicts: bool = False
    """Otherwise a message with no finding is counted and gets no object."""
    values: bool = True
    """Otherwise a verdict returned only for its findings may lack its values."""
    split_arrays: bool = True
