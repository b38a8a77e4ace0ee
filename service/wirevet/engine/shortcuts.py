"""Deciding when a contract's shortcut is tried, and handing all else to the plain path."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from wirevet.contracts.compiled import CompiledContract
from wirevet.engine.state import StreamState
from wirevet.inputs.frames import Frame, Parsed
from wirevet.inputs.json.parsing import hides_nothing, parse_each
from wirevet.model.records import PendingRecords

# Importing msgspec and building a shortcut cost about as much as it saves on this many.
MESSAGES_BEFORE_BUILDING = 3000
_FEWEST_FRAMES = 8
_FREE_MISSES = 8


def not_accepted(
    frames: Sequence[Frame], run: StreamState, seen: set[int], records: PendingRecords | None
) -> Iterator[Parsed]:
    """The JSON messages that the shortcut leaves. Check each before asking for the next."""
    versions = _expected(run.contract, seen)
    shortcut = _shortcut(run.contract, versions, len(frames), keeps=records is not None)
    if shortcut is None or not hides_nothing(frames):
        return parse_each(frames)
    return _misses(shortcut, iter(frames), run, versions, records)


def _expected(contract: CompiledContract, seen: set[int]) -> tuple[int, ...]:
    """Telling versions apart costs a little, so it is done only where they may come mixed."""
    versioning = contract.versioning
    if not seen and not contract.routes and versioning.default in versioning.schemas:
        return (versioning.default,)
    versions = seen if len(seen) == 1 else versioning.schemas
    return tuple(each for each in versions if each not in versioning.deprecated)


def _misses(
    shortcut: Callable[..., Any],
    frames: Iterator[Frame],
    run: StreamState,
    versions: tuple[int, ...],
    records: PendingRecords | None,
) -> Iterator[Parsed]:
    rows = None if records is None else records.rows
    credit = _FREE_MISSES
    while credit > 0:  # a miss is parsed twice, so a batch with many is better off without
        counts, frame = shortcut(frames, run, rows)
        if accepted := sum(counts):
            run.counts.accepted += accepted
            run.truncated = False
            if records is not None:
                records.versions.update({v: n for v, n in zip(versions, counts, strict=True) if n})
        if frame is None:
            return
        credit += accepted - 1
        yield from parse_each([frame])
    yield from parse_each(list(frames))


def _shortcut(
    contract: CompiledContract, versions: tuple[int, ...], frames: int, *, keeps: bool
) -> Callable[..., Any] | None:
    shortcuts = contract.shortcuts
    if contract.follows_order or frames < _FEWEST_FRAMES:
        return None
    if shortcuts.messages < MESSAGES_BEFORE_BUILDING:
        shortcuts.messages += frames
        return None
    if (versions, keeps) not in shortcuts.built:
        from wirevet.contracts.shortcut import write_shortcut

        function = write_shortcut(contract, versions, keeps=keeps)
        shortcuts.built[versions, keeps] = function.compile() if function else None
    return shortcuts.built[versions, keeps]
