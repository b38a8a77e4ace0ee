"""Parts of one stream, checked in other processes. Summaries merge, so the result is equal."""

from typing import Any, NamedTuple

from wirevet.contracts.compiled import CompiledContract
from wirevet.engine.options import Options
from wirevet.engine.state import StreamState
from wirevet.engine.validator import Validator
from wirevet.inputs.json.parsing import parse_each
from wirevet.inputs.lines import LineSplitter
from wirevet.model.summary import Summary
from wirevet.model.verdicts import Counts, Finding, Verdict

_BYTES_A_FOLD = 128 * 1024


class PartialResult(NamedTuple):
    verdicts: list[tuple[Any, ...]]
    """Plain tuples, which cross between processes several times faster than objects."""
    counts: Counts
    summary: Summary
    codes: set[str]
    truncated: bool


def check_lines(
    contract: CompiledContract, options: Options, lines: bytes, first_line: int, now: float
) -> PartialResult:
    """`lines` are whole JSON lines, and the contract does not follow their order."""
    validator = Validator(contract, options, in_stream=True)
    splitter, verdicts = LineSplitter(first_line, options.max_bytes), []
    for start in range(0, len(lines), _BYTES_A_FOLD):
        frames = splitter.feed(lines[start : start + _BYTES_A_FOLD])
        verdicts += pack(validator.feed(frames, parse_each, now))
        validator.run.fold()
    run = validator.run
    return PartialResult(verdicts, run.counts, run.take_update().delta, run.codes, run.truncated)


def merge(run: StreamState, result: PartialResult) -> list[Verdict]:
    """Results must come in the order of their lines."""
    run.merge(result.counts, result.summary)
    run.codes |= result.codes
    if result.counts.messages:
        run.truncated = result.truncated
    return unpack(result.verdicts)


def pack(verdicts: list[Verdict]) -> list[tuple[Any, ...]]:
    return [
        (v.status, [*map(tuple, v.findings)], v.values, v.contract, v.version, v.line, v.converted)
        for v in verdicts
    ]


def unpack(packed: list[tuple[Any, ...]]) -> list[Verdict]:
    return [
        Verdict(status, [*map(Finding._make, findings)], *rest)
        for status, findings, *rest in packed
    ]
