"""Checking one run of a producer, from its first byte to its end."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wirevet.contracts.catalog import Choice
from wirevet.contracts.model import CompiledContract
from wirevet.contracts.text import quote
from wirevet.engine import detection, sharing
from wirevet.engine.frames import DEFAULT_MAX_BYTES, Frame
from wirevet.engine.judge import Judge
from wirevet.engine.options import Options
from wirevet.engine.parsing import Parsed
from wirevet.engine.reading import Reader
from wirevet.engine.run import Ending
from wirevet.engine.summary import Evidence, Summary
from wirevet_client._verdicts import Counts, Finding, StreamVerdict, Verdict


def no_contract(problem: str) -> Finding:
    return Finding("no_contract", "error", "", problem)


def recognition(recognised: int, unrecognised: int, now: float) -> Evidence:
    return Evidence(detection.unbound(), Summary(recognised, unrecognised, now))


class StreamCheck:
    def __init__(self, choice: Choice, options: Options) -> None:
        self._candidates = choice.candidates
        self._options = options
        self._choice = choice
        self.reader = Reader(choice, options)
        self._judge: Judge | None = None
        self._waiting: list[Parsed] = []
        self._reported = 0
        self._last_resort = choice.last_resort
        self._stand_in: Judge | None = None
        self._early_stall = 0.0
        if choice.contract:
            self._bind(choice.contract)

    @property
    def counts(self) -> Counts:
        return self._judge.run.counts if self._judge else Counts()

    @property
    def contract(self) -> CompiledContract | None:
        """The one that the stream is bound to, or would be if it ended now."""
        return self._judge.contract if self._judge else self._guess()

    def feed(self, data: bytes, now: float) -> list[Verdict]:
        return self.feed_frames(self.reader.feed(data), now)

    def table_frames(self, lines: Sequence[bytes]) -> list[Frame] | None:
        """For a whole stream that comes a message at a time: its rows, if it is a table."""
        reader, frames = Reader(self._choice, self._options), []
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
        messages = self.reader.parse(frames)
        if not self._judge and (table := self.reader.table):
            self._bind(table.contract or detection.unbound())
        judge = self._judge or self._look_ahead(messages)
        if judge is None:
            return []
        verdicts = self._catch_up(judge, now) + judge.verdicts(messages, now)
        judge.run.fold()
        return verdicts

    def lend(self, lines: bytes) -> tuple[str, int] | None:
        """If `sharing.judge_lines` may take these bytes: their contract and their first line.

        Then `absorb` its outcome, before anything more is fed.
        """
        if not self._judge or self._judge.contract.follows_order:
            return None
        first_line = self.reader.skip(lines)
        return None if first_line is None else (self._judge.contract.name, first_line)

    def absorb(self, share: sharing.Share) -> list[Verdict]:
        assert self._judge
        return sharing.absorb(self._judge.run, share)

    def stall(self, seconds: float, now: float) -> tuple[list[Verdict], list[Finding]]:
        """Messages held for detection wait no longer, if there is a guess to go by."""
        if self._judge or self._guess():
            judge = self._judge or self._bind_by_guess()
            return self._catch_up(judge, now), judge.settle(judge.run.stall(seconds))
        if self._last_resort is None:
            return [], []
        # The producer may yet show what it is, so the last resort only stands in for now.
        self._stand_in = self._stand_in or Judge(
            self._last_resort.contract, self._options, in_stream=True
        )
        self._stand_in.run.now, self._early_stall = now, seconds
        return [], self._stand_in.settle(self._stand_in.run.stall(seconds))

    def finish(self, ending: Ending, now: float) -> tuple[list[Verdict], StreamVerdict]:
        verdicts = self.feed_frames(self.reader.finish(), now)
        ran = self._stand_in or ending.exit_code is not None or ending.signal is not None
        if not self._judge and ran and self._last_resort and not self._guess():
            self._bind(self._last_resort.contract)
        judge = self._judge or self._bind_by_guess()
        verdicts += self._catch_up(judge, now)
        findings, values = judge.run.end(ending)
        name, counts = judge.contract.name, judge.run.counts
        if not counts.messages:
            findings.insert(0, no_contract(self._why_empty()))
        elif not name and (table := self.reader.table):
            columns = quote(list(table.layout.header), 120)
            problem = table.layout.problem or f"no contract recognises a table of {columns}"
            findings.append(no_contract(f"{problem}; name a contract with --contract"))
        elif not name:
            problem = (
                f"no contract recognises the input (the first {detection.LOOKAHEAD} lines count)"
            )
            findings.append(no_contract(f"{problem}; name one with --contract"))
        elif counts.ignored == counts.messages:
            problem = f"all {counts.ignored:,} messages are other traffic to {name}"
            purpose = judge.contract.definition.description
            findings.append(
                no_contract(problem + (f", which checks: {purpose}" if purpose else ""))
            )
        findings = judge.settle(findings)
        if judge.kept is not None:
            judge.kept.note_findings(findings)
        return verdicts, StreamVerdict(counts, findings, values, name or None)

    def evidence(self) -> list[Evidence]:
        """What has been learned since the last call."""
        if self._judge is None:
            return [self._stand_in.run.evidence()] if self._stand_in else []
        run, stand_in, self._stand_in = self._judge.run, self._stand_in, None
        withdrawn = (
            [Evidence(stand_in.contract, Summary(), Summary(), ended=True)] if stand_in else []
        )
        fresh, self._reported = run.counts.messages - self._reported, run.counts.messages
        own = self._judge.evidence()
        if own.kept and self.reader.rows:
            own.kept.table = self.reader.rows.form
        without_data = own.ended and run.counts.ignored == run.counts.messages
        if not run.contract.name:
            lost = recognition(0, fresh, run.now)
            return [*withdrawn, replace(lost, without_data=without_data, kept=own.kept)]
        return [*withdrawn, replace(own, without_data=without_data), recognition(fresh, 0, run.now)]

    def _why_empty(self) -> str:
        if self.reader.table:
            return "the table has a header and no rows"
        return f"the input is {self.reader.not_data or 'empty: it holds no message'}"

    def _look_ahead(self, messages: Iterator[Parsed]) -> Judge | None:
        for parsed in messages:
            self._waiting.append(parsed)
            if contract := detection.detect(self._candidates, parsed[2]):
                return self._bind(contract)
            held = sum(len(raw) for _, raw, _, _ in self._waiting)
            if len(self._waiting) == detection.LOOKAHEAD or held > 2 * DEFAULT_MAX_BYTES:
                return self._bind_by_guess()
        return None

    def _guess(self) -> CompiledContract | None:
        return detection.guess(self._candidates, [message for _, _, message, _ in self._waiting])

    def _bind_by_guess(self) -> Judge:
        return self._bind(self._guess() or detection.unbound())

    def _bind(self, contract: CompiledContract) -> Judge:
        self._judge = Judge(contract, self._options, in_stream=True)
        if self._stand_in:
            self._judge.run.now = self._stand_in.run.now
            self._judge.run.stall(self._early_stall)
        return self._judge

    def _catch_up(self, judge: Judge, now: float) -> list[Verdict]:
        waiting, self._waiting = self._waiting, []
        return judge.verdicts(waiting, now)
