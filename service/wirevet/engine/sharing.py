"""Parts of one stream, judged elsewhere. Summaries merge, so the outcome is the same."""

from typing import Any, NamedTuple

from wirevet.contracts.model import CompiledContract
from wirevet.engine.judge import Judge
from wirevet.engine.lines import LineSplitter
from wirevet.engine.options import Options
from wirevet.engine.parsing import parse_each
from wirevet.engine.run import Run
from wirevet.engine.summary import Summary
from wirevet_client._verdicts import Counts, Finding, Verdict

_BYTES_A_FOLD = 128 * 1024


class Share(NamedTuple):
    verdicts: list[tuple[Any, ...]]
    """Plain tuples, which cross between processes several times faster than objects."""
    counts: Counts
    summary: Summary
    codes: set[str]
    truncated: bool


def judge_lines(
    contract: CompiledContract, options: Options, lines: bytes, first_line: int, now: float
) -> Share:
    """`lines` are whole JSON lines, and the contract does not follow their order."""
    judge = Judge(contract, options, in_stream=True)
    splitter, verdicts = LineSplitter(first_line, options.max_bytes), []
    for start in range(0, len(lines), _BYTES_A_FOLD):
        frames = splitter.feed(lines[start : start + _BYTES_A_FOLD])
        verdicts += pack(judge.verdicts(parse_each(frames), now))
        judge.run.fold()
    run = judge.run
    return Share(verdicts, run.counts, run.evidence().news, run.codes, run.truncated)


def absorb(run: Run, share: Share) -> list[Verdict]:
    """Shares must come in the order of their lines."""
    run.absorb(share.counts, share.summary)
    run.codes |= share.codes
    if share.counts.messages:
        run.truncated = share.truncated
    return unpack(share.verdicts)


def pack(verdicts: list[Verdict]) -> list[tuple[Any, ...]]:
    return [
        (v.status, [*map(tuple, v.findings)], v.values, v.contract, v.version, v.line)
        for v in verdicts
    ]


def unpack(packed: list[tuple[Any, ...]]) -> list[Verdict]:
    return [
        Verdict(status, [*map(Finding._make, findings)], values, contract, version, line)
        for status, findings, values, contract, version, line in packed
    ]
