"""Checking one run of a producer, from its first byte to its end."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.selector import ContractSelector, unbound
from wirevet.engine import parallel
from wirevet.engine.options import Options
from wirevet.engine.validator import Validator
from wirevet.inputs.frames import DEFAULT_MAX_BYTES, Frame, Parsed
from wirevet.inputs.reader import Reader
from wirevet.model.ending import Ending
from wirevet.model.summary import Summary, SummaryUpdate
from wirevet.model.verdicts import Counts, Finding, StreamVerdict, Verdict
from wirevet.text.quoting import quote

LOOKAHEAD = 100


def no_contract(problem: str) -> Finding:
    return Finding("no_contract", "error", "", problem)


def recognition(recognised: int, unrecognised: int, now: float) -> SummaryUpdate:
    return SummaryUpdate("", Summary(recognised, unrecognised, now))


class StreamCheck:
    def __init__(self, selector: ContractSelector, options: Options) -> None:
        self._options = options
        self._selector = selector
        self.reader = Reader(selector, options.max_bytes, split_arrays=options.split_arrays)
        self._validator: Validator | None = None
        self._waiting: list[Parsed] = []
        self._reported = 0
        self._last_resort = selector.last_resort
        self._stand_in: Validator | None = None
        self._early_stall = 0.0
        if selector.contract:
            self._bind(selector.contract)

    @property
    def counts(self) -> Counts:
        return self._validator.run.counts if self._validator else Counts()

    @property
    def contract(self) -> CompiledContract | None:
        """The one that the stream is bound to, or would be if it ended now."""
        return self._validator.contract if self._validator else self._guess()

    def feed(self, data: bytes, now: float) -> list[Verdict]:
        return self.feed_frames(self.reader.feed(data), now)

    def table_frames(self, lines: Sequence[bytes]) -> list[Frame] | None:
        """For a whole stream that comes a message at a time: its rows, if it is a table."""
        reader, frames = Reader(self._selector, self._options.max_bytes), []
        for line in lines:
            frames += reader.feed(line.removesuffix(b"\n") + b"\n")
            if frames and not reader.table:
                return None
        frames += reader.finish()
        if not reader.table:
            return None
        self.reader = reader
        return frames

    def feed_frames(self, frames: Sequence[Frame], now: float) -> list[Verdict]:
        if not self._validator and (table := self.reader.table):
            self._bind(table.contract or unbound())
        if validator := self._validator:
            verdicts = validator.feed(frames, self.reader.parse, now)
        elif validator := self._look_ahead(messages := self.reader.parse(frames)):
            verdicts = self._catch_up(validator, now) + validator.verdicts(messages, now)
        else:
            return []
        validator.run.fold()
        return verdicts

    def split(self, lines: bytes) -> tuple[str, int] | None:
        """If `sharing.judge_lines` may take these bytes: their contract and their first line.

        Then `absorb` its outcome, before anything more is fed.
        """
        if not self._validator or self._validator.contract.follows_order:
            return None
        first_line = self.reader.skip(lines)
        return None if first_line is None else (self._validator.contract.name, first_line)

    def merge(self, result: parallel.PartialResult) -> list[Verdict]:
        assert self._validator
        return parallel.merge(self._validator.run, result)

    def stall(self, seconds: float, now: float) -> tuple[list[Verdict], list[Finding]]:
        """Messages held for detection wait no longer, if there is a guess to go by."""
        if self._validator or self._guess():
            validator = self._validator or self._bind_by_guess()
            return self._catch_up(validator, now), validator.settle(validator.run.stall(seconds))
        if self._last_resort is None:
            return [], []
        # The producer may yet show what it is, so the last resort only stands in for now.
        self._stand_in = self._stand_in or Validator(
            self._last_resort.contract, self._options, in_stream=True
        )
        self._stand_in.run.now, self._early_stall = now, seconds
        return [], self._stand_in.settle(self._stand_in.run.stall(seconds))

    def finish(self, ending: Ending, now: float) -> tuple[list[Verdict], StreamVerdict]:
        verdicts = self.feed_frames(self.reader.finish(), now)
        ran = self._stand_in or ending.exit_code is not None or ending.signal is not None
        if not self._validator and ran and self._last_resort and not self._guess():
            self._bind(self._last_resort.contract)
        validator = self._validator or self._bind_by_guess()
        verdicts += self._catch_up(validator, now)
        findings, values = validator.run.end(ending)
        name, counts = validator.contract.name, validator.run.counts
        if not counts.messages:
            findings.insert(0, no_contract(self._why_empty()))
        elif not name and (table := self.reader.table):
            columns = quote(list(table.layout.header), 120)
            problem = table.layout.problem or f"no contract recognises a table of {columns}"
            findings.append(no_contract(f"{problem}; name a contract with --contract"))
        elif not name:
            problem = f"no contract recognises the input (the first {LOOKAHEAD} lines count)"
            findings.append(no_contract(f"{problem}; name one with --contract"))
        elif counts.ignored == counts.messages:
            problem = f"all {counts.ignored:,} messages are other traffic to {name}"
            purpose = validator.contract.definition.description
            findings.append(
                no_contract(problem + (f", which checks: {purpose}" if purpose else ""))
            )
        findings = validator.settle(findings)
        if validator.records is not None:
            validator.records.note_findings(findings)
        return verdicts, StreamVerdict(counts, findings, values, name or None)

    def take_updates(self) -> list[SummaryUpdate]:
        """What has been learned since the last call."""
        if self._validator is None:
            return [self._stand_in.run.take_update()] if self._stand_in else []
        run, stand_in, self._stand_in = self._validator.run, self._stand_in, None
        withdrawn = (
            [SummaryUpdate(stand_in.contract.name, Summary(), Summary(), ended=True)]
            if stand_in
            else []
        )
        fresh, self._reported = run.counts.messages - self._reported, run.counts.messages
        own = self._validator.take_update()
        if own.records and self.reader.rows:
            own.records.table = self.reader.rows.form
        without_data = own.ended and run.counts.ignored == run.counts.messages
        if not run.contract.name:
            lost = recognition(0, fresh, run.now)
            return [*withdrawn, replace(lost, without_data=without_data, records=own.records)]
        return [*withdrawn, replace(own, without_data=without_data), recognition(fresh, 0, run.now)]

    def _why_empty(self) -> str:
        if self.reader.table:
            return "the table has a header and no rows"
        return f"the input is {self.reader.not_data or 'empty: it holds no message'}"

    def _look_ahead(self, messages: Iterator[Parsed]) -> Validator | None:
        for parsed in messages:
            self._waiting.append(parsed)
            if contract := self._selector.detect(parsed[2]):
                return self._bind(contract)
            held = sum(len(raw) for _, raw, *_ in self._waiting)
            if len(self._waiting) == LOOKAHEAD or held > 2 * DEFAULT_MAX_BYTES:
                return self._bind_by_guess()
        return None

    def _guess(self) -> CompiledContract | None:
        return self._selector.guess([message for _, _, message, *_ in self._waiting])

    def _bind_by_guess(self) -> Validator:
        return self._bind(self._guess() or unbound())

    def _bind(self, contract: CompiledContract) -> Validator:
        self._validator = Validator(contract, self._options, in_stream=True)
        if self._stand_in:
            self._validator.run.now = self._stand_in.run.now
            self._validator.run.stall(self._early_stall)
        return self._validator

    def _catch_up(self, validator: Validator, now: float) -> list[Verdict]:
        waiting, self._waiting = self._waiting, []
        return validator.verdicts(waiting, now)
