"""Checking one run of a producer, from its first message to its end."""

from collections.abc import Sequence
from dataclasses import replace

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.selector import ContractSelector, unbound
from wirevet.engine import parallel
from wirevet.engine.detection import ContractDetector, recognition, why_unchecked
from wirevet.engine.options import Options
from wirevet.engine.redaction import redacted
from wirevet.engine.validator import Validator
from wirevet.inputs.base import FormatReader
from wirevet.inputs.frames import Frame
from wirevet.inputs.reader import Reader
from wirevet.model.ending import Ending
from wirevet.model.summary import Summary, SummaryUpdate
from wirevet.model.verdicts import Counts, Finding, StreamVerdict, Verdict


class StreamCheck:
    """A session's work on a stream: binds it to one contract, and runs that to the stream's end."""

    def __init__(self, selector: ContractSelector, options: Options) -> None:
        self._options = options
        self._detector = ContractDetector(selector)
        self._validator: Validator | None = None
        self._reported = 0
        self._last_resort = selector.last_resort
        self._provisional: Validator | None = None
        """Reports a stall that comes before the contract is known."""
        self._early_stall = 0.0
        self._has_documents = False
        self._is_http_reply = False
        if selector.contract:
            self._bind(selector.contract)

    @property
    def counts(self) -> Counts:
        return self._validator.run.counts if self._validator else Counts()

    @property
    def contract(self) -> CompiledContract | None:
        return self._validator.contract if self._validator else self._detector.guess()

    @property
    def splits_under(self) -> str | None:
        """The contract's name, if its messages can be checked out of order."""
        contract = self._validator and self._validator.contract
        return contract.name if contract and not contract.follows_order else None

    def feed(self, frames: Sequence[Frame], format: FormatReader, now: float) -> list[Verdict]:
        self._has_documents = format.has_documents
        if not self._validator and format.contract:
            self._bind(format.contract)
        if validator := self._validator:
            validator.has_documents = self._has_documents
            verdicts = validator.feed(frames, format.parse, now)
        elif contract := self._detector.detect(messages := format.parse(frames)):
            validator = self._bind(contract)
            verdicts = validator.verdicts(self._detector.release(), now)
            verdicts += validator.verdicts(messages, now)
        else:
            return []
        validator.run.fold()
        return verdicts

    def merge(self, result: parallel.PartialResult) -> list[Verdict]:
        assert self._validator
        return parallel.merge(self._validator.run, result)

    def stall(
        self, seconds: float, now: float, *, one_shot: bool
    ) -> tuple[list[Verdict], list[Finding]]:
        """Messages held for detection wait no longer, if there is a guess to go by."""
        if contract := self.contract:
            validator = self._validator or self._bind(contract)
            verdicts = validator.verdicts(self._detector.release(), now)
            return verdicts, validator.settle(validator.run.stall(seconds, one_shot=one_shot))
        if self._last_resort is None:
            return [], []
        # The producer may yet show what it is, so the stream is not bound to the last resort.
        self._provisional = self._provisional or Validator(
            self._last_resort.contract, self._options, in_stream=True
        )
        self._provisional.run.now, self._early_stall = now, seconds
        return [], self._provisional.settle(self._provisional.run.stall(seconds))

    def finish(
        self, ending: Ending, reader: Reader, now: float
    ) -> tuple[list[Verdict], StreamVerdict]:
        fallback = self._fallback(ending)
        self._is_http_reply = ending.http_status is not None or ending.explains_silence
        validator = self._validator or self._bind(self._detector.guess() or fallback)
        verdicts = validator.verdicts(self._detector.release(), now)
        of_input = redacted(validator.contract.private, reader.format.findings)
        validator.run.finding_counter.count_run_findings(of_input)
        findings, values = validator.run.end(ending)
        counts = validator.run.counts
        is_bad_reply = ending.http_status and any(each.severity == "error" for each in findings)
        has_cause = ending.explains_silence or is_bad_reply
        is_explained = not counts.messages and validator.contract.name and has_cause
        definition = validator.contract.definition
        # A long input gets the last resort before it is known to come from a running producer.
        is_last_resort = self._last_resort and self._last_resort.definition is definition
        contract = fallback if is_last_resort else validator.contract
        if not is_explained and (unchecked := why_unchecked(contract, counts, reader)):
            findings.insert(len(findings) if counts.messages else 0, unchecked)
        findings = validator.settle(findings + of_input)
        if validator.records is not None:
            validator.records.note_findings(findings)
        return verdicts, StreamVerdict(counts, findings, values, validator.contract.name or None)

    def take_updates(self) -> list[SummaryUpdate]:
        if self._validator is None:
            return [self._provisional.run.take_update()] if self._provisional else []
        updates, run = [], self._validator.run
        if provisional := self._provisional:  # withdraw what it reported
            updates = [SummaryUpdate(provisional.contract.name, Summary(), Summary(), ended=True)]
            self._provisional = None
        fresh, self._reported = run.counts.messages - self._reported, run.counts.messages
        own = self._validator.take_update()
        is_unjudged = own.ended and run.counts.ignored == run.counts.messages
        without_data = is_unjudged and self._casts_doubt(run.contract, run.counts, own.delta)
        if not run.contract.name:
            lost = recognition(0, fresh, run.now)
            if own.ended:
                lost = replace(lost, stream=Summary(0, self._reported, run.now), ended=True)
            return [*updates, replace(lost, without_data=without_data, records=own.records)]
        found = recognition(fresh, 0, run.now)
        if own.ended:
            found = replace(found, stream=Summary(self._reported, 0, run.now), ended=True)
        return [*updates, replace(own, without_data=without_data), found]

    def _casts_doubt(self, contract: CompiledContract, counts: Counts, delta: Summary) -> bool:
        """Whether a stream that held nothing to check is a run, which withdraws earlier greens."""
        if not counts.messages:  # an empty reply is one call of many, and its ending is measured
            return not (self._is_http_reply and delta.aggregates)
        # In format 1, nothing else would notice a source that sends only ignored messages.
        is_watched = contract.accounting.is_strict or not contract.name
        return not (counts.messages == 1 and self._options.may_be_lone_message and is_watched)

    def _fallback(self, ending: Ending) -> CompiledContract:
        was_running = self._provisional or ending.exit_code is not None or ending.signal is not None
        was_called = was_running or ending.explains_silence
        return self._last_resort.contract if self._last_resort and was_called else unbound()

    def _bind(self, contract: CompiledContract) -> Validator:
        self._validator = Validator(contract, self._options, in_stream=True)
        self._validator.has_documents = self._has_documents
        if self._provisional:
            self._validator.run.now = self._provisional.run.now
            self._validator.run.stall(self._early_stall)
        return self._validator
