"""Checking messages that stand alone: no stream rule applies, and their contracts may differ."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.selector import ContractSelector, unbound
from wirevet.engine.detection import no_contract, recognition, why_unchecked, with_origin
from wirevet.engine.options import Options
from wirevet.engine.validator import Validator
from wirevet.inputs.base import FormatReader
from wirevet.inputs.frames import Frame, Parsed
from wirevet.inputs.reader import Reader
from wirevet.model.ending import Ending
from wirevet.model.summary import SummaryUpdate
from wirevet.model.verdicts import Counts, StreamVerdict, Verdict


class BatchCheck:
    """A session's work on a batch: gives each message to the validator of its own contract."""

    _reports_unrecognised = True

    def __init__(self, selector: ContractSelector, options: Options) -> None:
        self.contract = selector.contract
        """That of the latest message that had one."""
        self._selector = selector
        self._options = options
        self._validators: dict[str, Validator] = {}
        self._reported = (0, 0)

    @property
    def counts(self) -> Counts:
        return sum((validator.run.counts for validator in self._validators.values()), Counts())

    def feed(self, frames: Sequence[Frame], format: FormatReader, now: float) -> list[Verdict]:
        if contract := self._selector.contract or format.contract:
            self.contract = contract
            return self._validator(contract).feed(frames, format.parse, now)
        messages = list(format.parse(frames))
        detected = [self._selector.detect(*with_origin(parsed)) for parsed in messages]
        self.contract = self.contract or next(filter(None, detected), None)
        verdicts = []
        assigned = map(self._assign, messages, detected)
        for validator, group in groupby(assigned, lambda each: each[0]):
            verdicts += validator.verdicts((parsed for _, parsed in group), now)
        for verdict in verdicts:
            if verdict.contract is None and verdict.status == "ignored":
                verdict.findings.append(no_contract("no contract recognises the message; name one"))
        return verdicts

    def finish(
        self, ending: Ending, reader: Reader, now: float
    ) -> tuple[list[Verdict], StreamVerdict]:
        """A batch has no stream rules, so only the input's own findings are left."""
        counts, contract, findings = self.counts, self.contract or unbound(), reader.format.findings
        is_unchecked = not counts.messages or reader.format.contract is unbound()
        if is_unchecked and (unchecked := why_unchecked(contract, counts, reader)):
            findings = [unchecked, *findings]
        only = contract.name if len(self._validators) == 1 else None
        return [], StreamVerdict(counts, findings, {}, only or None)

    def take_updates(self) -> list[SummaryUpdate]:
        runs = [validator.run for validator in self._validators.values()]
        found = sum(run.counts.messages for run in runs if run.contract.name)
        lost = sum(self._lost(run.counts) for run in runs if not run.contract.name)
        before, self._reported = self._reported, (found, lost)
        now = max((run.now for run in runs), default=0.0)
        updates = {name: validator.take_update() for name, validator in self._validators.items()}
        records = unknown.records if (unknown := updates.pop("", None)) else None
        recognised = recognition(found - before[0], lost - before[1], now)
        return [*updates.values(), replace(recognised, records=records)]

    def _lost(self, unrecognised: Counts) -> int:
        """How many of the messages without a contract count against their source."""
        return unrecognised.messages

    def _assign(
        self, parsed: Parsed, detected: CompiledContract | None
    ) -> tuple[Validator, Parsed]:
        """A message that does not identify itself takes its neighbours' contract, if that fits."""
        (message, origin), latest = with_origin(parsed), self.contract
        if detected:
            contract = self.contract = detected
        elif latest and (
            type(message) is not dict
            or not latest.selects
            or latest.selects(message, message, origin, [])
        ):
            contract = latest
        else:
            contract = self._selector.guess([(message, origin)]) or unbound()
        return self._validator(contract), parsed

    def _validator(self, contract: CompiledContract) -> Validator:
        if contract.name not in self._validators:
            options = self._options
            if self._reports_unrecognised and not contract.name:
                options = replace(options, all_verdicts=True)
            self._validators[contract.name] = Validator(contract, options, in_stream=False)
        return self._validators[contract.name]
