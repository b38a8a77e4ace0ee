"""What the engine remembers while one contract is applied to one stream, or to loose messages."""

import math
from collections import Counter, OrderedDict
from typing import Any

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.expressions.functions import report_once, rule_error
from wirevet.engine.blocks import BlockTracker
from wirevet.engine.finding_counter import FindingCounter
from wirevet.engine.options import Options
from wirevet.engine.pairing import MAX_OPEN, PairTracker, compact_key
from wirevet.inputs.frames import Metadata
from wirevet.model.accumulators import ACCUMULATE, Accumulator, Last
from wirevet.model.ending import Ending
from wirevet.model.summary import Summary, SummaryUpdate, failure_key
from wirevet.model.verdicts import Counts, Finding

MAX_REMEMBERED_KEYS = 100_000
MAX_STREAM_FINDINGS = 10_000


class StreamState:
    """Counts, samples and memory of earlier messages. Generated code sees it as `run`."""

    def __init__(self, contract: CompiledContract, options: Options, *, in_stream: bool) -> None:
        self.contract = contract
        self.in_stream = in_stream
        self.now = 0.0
        self.counts = Counts()
        self.samples: list[list[Any]] = [[] for _ in contract.aggregates]
        self.codes: set[str] = set()
        self.finding_counter = FindingCounter(contract)
        self.line: int | None = None
        self.metadata: Metadata | None = None
        """These two describe the current message, if the contract reads them."""
        self.prev: Any = None
        self.first: Any = None
        self.truncated = False
        self.state = {state.name: state.initial for state in contract.program.states}
        self.pairs = {pair.name: PairTracker(pair) for pair in contract.program.pairs}
        self.blocks = {
            each.name: BlockTracker(each, options.max_bytes, options.tools)
            for each in contract.program.blocks
        }
        self._seen: dict[str, dict[str, OrderedDict[Any, None]]] = {"segment": {}, "stream": {}}
        self.segment_key: Any = None
        self.last_line = 0
        self._findings: list[Finding] = []
        self._unlisted: Counter[Finding] = Counter()
        self._folded = (0, 0)
        self._delta = self._stream = self._segment = Summary()
        self._failures: dict[str, str] = {}
        self._ended = False
        self._on_segment = options.on_segment

    def repeated(self, site: str, per: str, value: Any) -> bool:
        if value is None:
            return False
        seen, key = self._seen[per].setdefault(site, OrderedDict()), compact_key(value)
        if key in seen:
            return True
        seen[key] = None
        if len(seen) > MAX_REMEMBERED_KEYS:
            seen.popitem(last=False)
        return False

    def aggregate_failed(self, out: list[Finding], key: str, label: str, error: Exception) -> None:
        self._failures[failure_key(key)] = rule_error(label, error).message
        report_once(out, label, error)

    def start_segment(self) -> None:
        """End the segment in progress, if there is one."""
        if self.first is None:
            return
        self._end_segment(self._facts(Ending()))
        self.finding_counter.end_run()
        self.prev = self.first = None
        self._seen["segment"] = {}
        self.state |= {s.name: s.initial for s in self.contract.program.states if s.per_segment}

    def update_state(self, name: str, value: Any, out: list[Finding]) -> None:
        if type(value) in (list, dict) or (type(value) is int and value.bit_length() > 1024):
            problem = TypeError("a state holds a string, a boolean or a number of normal size")
            out.append(rule_error(f"state.{name}.update", problem))
        else:
            self.state[name] = value

    def limit_pair(self, name: str, root: Any, part: Any, out: list[Finding]) -> None:
        if len(self.pairs[name].waiting) > MAX_OPEN:
            self._note(self.pairs[name].give_up((root, part, self, out), keep=MAX_OPEN))

    def change_blocks(self, changes: list[tuple[Any, ...]], line: int, out: list[Finding]) -> None:
        for change in changes:
            tracker = self.blocks[change[0]]
            tracker.apply(change, line, out)
            if tracker.is_full:
                self.fold()
                self._note(tracker.check_ended(self._facts(Ending()), self._segment, self))

    def stall(self, seconds: float, *, one_shot: bool = False) -> list[Finding]:
        """The producer has been silent past its limit, but may yet go on."""
        self.fold()
        out: list[Finding] = []
        facts = self._facts(Ending(silent_seconds=seconds, one_shot=one_shot))
        scope = (facts, self._stream, self, out)
        self.contract.program.routine("stall")(*scope)
        self._note(out)
        return out

    def end(self, ending: Ending) -> tuple[list[Finding], dict[str, Any]]:
        """The findings and values of the stream as a whole."""
        program, facts = self.contract.program, self._facts(ending)
        if self.first is not None or (not program.segments and self.counts.accepted):
            self._end_segment(facts)
        self.fold()
        out: list[Finding] = []
        scope = (facts, self._stream, self, out)
        for tracker in self.pairs.values():
            self._note(tracker.give_up(scope), excused=self.counts.rejected)
        program.routine("end")(*scope)
        row = program.routine("stream_values")(*scope)
        values = finite_values(self.contract.stream_value_names, row)
        program.routine("sample_stream")(*scope)
        self.finding_counter.count_run_findings(out)
        if self.counts.accepted or self.counts.rejected:
            self.finding_counter.end_run()
        self._ended = True
        unlisted = [
            finding._replace(message=f"and {count:,} more like these, which are not listed")
            for finding, count in self._unlisted.items()
        ]
        return self._findings + unlisted + out, values

    def take_update(self) -> SummaryUpdate:
        self.fold()
        delta, self._delta = self._delta, Summary()
        return SummaryUpdate(
            self.contract.name, delta, self._stream if self.in_stream else None, self._ended
        )

    def fold(self) -> None:
        """Turn the samples gathered so far into statistics, a column at a time."""
        accumulators: dict[str, Accumulator] = {
            key: Last(1, self.now, problem) for key, problem in self._failures.items()
        }
        self._failures = {}
        for aggregate, samples in zip(self.contract.aggregates, self.samples, strict=True):
            if samples and (accumulator := ACCUMULATE[aggregate.family](samples, self.now)):
                accumulators[aggregate.key] = accumulator
            samples.clear()
        accepted = self.counts.accepted - self._folded[0]
        rejected = self.counts.rejected - self._folded[1]
        self._folded = (self.counts.accepted, self.counts.rejected)
        at = self.now if accepted or rejected else 0
        self._add(Summary(accepted, rejected, at, accumulators, self.finding_counter.take()))

    def merge(self, counts: Counts, summary: Summary) -> None:
        """Take in messages that another process has checked."""
        self.fold()
        self.counts += counts
        self._folded = (self.counts.accepted, self.counts.rejected)
        self._add(summary)

    def _add(self, delta: Summary) -> None:
        if delta:
            # Often two of these are one summary, which need be added to only once.
            totals = (self._delta, self._stream, self._segment)
            sums = {key: each + delta for key, each in {id(e): e for e in totals}.items()}
            self._delta, self._stream, self._segment = (sums[id(each)] for each in totals)

    def _facts(self, ending: Ending) -> dict[str, Any]:
        return vars(ending) | {"truncated": self.truncated}

    def _end_segment(self, facts: dict[str, Any]) -> None:
        self.fold()
        for tracker in self.blocks.values():
            tracker.end_all()
            self._note(tracker.check_ended(facts, self._segment, self))
        out: list[Finding] = []
        self.contract.program.routine("segment_end")(facts, self._segment, self, out)
        if self._on_segment:
            row = self.contract.program.routine("stream_values")(facts, self._segment, self, out)
            self._on_segment(finite_values(self.contract.stream_value_names, row))
        self._note([finding._replace(line=self.last_line or None) for finding in out])
        self._segment = Summary()

    def _note(self, findings: list[Finding], excused: int = 0) -> None:
        """`excused` of them may follow from a rejected message, which health counts already."""
        self.finding_counter.count_run_findings(findings[excused:])
        for finding in findings:
            self.codes.add(finding.code)
            if len(self._findings) < MAX_STREAM_FINDINGS:
                self._findings.append(finding)
            else:
                self._unlisted[finding._replace(message="", line=None)] += 1


def finite_values(names: tuple[str, ...], row: tuple[Any, ...]) -> dict[str, Any]:
    """A missing value is left out, never 0."""
    pairs = zip(names, row, strict=True)
    return {name: value for name, value in pairs if value is not None and _finite(value)}


def _finite(value: Any) -> bool:
    if type(value) is list:
        return all(map(_finite, value))
    return type(value) is not float or math.isfinite(value)
