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
    frames: Sequence[Frame], run: StreamState, version: int, records: PendingRecords | None
) -> Iterator[Parsed]:
    """The JSON messages that the shortcut leaves. Check each before asking for the next."""
    shortcut = _shortcut(run.contract, version, len(frames), keeps=records is not None)
    if shortcut is None or not hides_nothing(frames):
        return parse_each(frames)
    return _misses(shortcut, iter(frames), run, version, records)


def _misses(
    shortcut: Callable[..., Any],
    frames: Iterator[Frame],
    run: StreamState,
    version: int,
    records: PendingRecords | None,
) -> Iterator[Parsed]:
    rows = None if records is None else records.rows
    credit = _FREE_MISSES
    while credit > 0:  # a miss is parsed twice, so a batch with many is better off without
        accepted, frame = shortcut(frames, run, rows)
        if accepted:
            run.counts.accepted += accepted
            run.truncated = False
            if records is not None:
                records.versions[version] += accepted
        if frame is None:
            return
        credit += accepted - 1
        yield from parse_each([frame])
    yield from parse_each(list(frames))


def _shortcut(
    contract: CompiledContract, version: int, frames: int, *, keeps: bool
) -> Callable[..., Any] | None:
    shortcuts = contract.shortcuts
    if contract.follows_order or frames < _FEWEST_FRAMES:
        return None
    if shortcuts.messages < MESSAGES_BEFORE_BUILDING:
        shortcuts.messages += frames
        return None
    if (version, keeps) not in shortcuts.built:
        from wirevet.contracts.shortcut import write_shortcut

        function = write_shortcut(contract, version, keeps=keeps)
        shortcuts.built[version, keeps] = function.compile() if function else None
    return shortcuts.built[version, keeps]
