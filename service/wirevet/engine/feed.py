"""Checking a feed that carries everything, such as OTLP: most of it is nobody's business here."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, repeat

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.detection_cache import DetectionCache, shared_cache
from wirevet.contracts.expressions.functions import Origin
from wirevet.contracts.selector import ContractSelector, holds, unbound
from wirevet.engine.batch import BatchCheck
from wirevet.engine.detection import no_contract, why_unchecked
from wirevet.engine.options import Options
from wirevet.engine.redaction import SharedPrivacy
from wirevet.engine.validator import Validator
from wirevet.inputs.base import FormatReader
from wirevet.inputs.frames import Frame, Parsed
from wirevet.inputs.reader import Reader
from wirevet.model.ending import Ending
from wirevet.model.verdicts import Counts, StreamVerdict, Verdict


class FeedCheck(BatchCheck):
    """A batch whose neighbours say nothing of each other, and where the unrecognised is ignored.

    A contract's weaker test, `guess`, would claim other programs' logs. So it counts only for a
    service that is known to send that contract's messages.
    """

    _reports_unrecognised = False

    def __init__(self, selector: ContractSelector, options: Options) -> None:
        super().__init__(selector, options)
        candidates = {each.definition.name: each for each in selector.candidates}
        self._guessing = {
            k: each for k, each in candidates.items() if "guess" in each.definition.data
        }
        self._detected: defaultdict[str | None, dict[str, None]] = defaultdict(dict)
        """For each service, the names of the contracts that it has shown."""

    def feed(self, frames: Sequence[Frame], format: FormatReader, now: float) -> list[Verdict]:
        if contract := self._selector.contract:
            return self._validator(contract).feed(frames, format.parse, now)
        verdicts = []
        messages = list(format.parse(frames))
        contracts = list(map(self._route, messages, repeat(shared_cache(self._selector))))
        start = 0
        for _, group in groupby(contracts, id):
            end = start + len(list(group))
            verdicts += self._validator(contracts[start]).verdicts(messages[start:end], now)
            start = end
        return verdicts

    def finish(
        self, ending: Ending, reader: Reader, now: float
    ) -> tuple[list[Verdict], StreamVerdict]:
        counts, findings = self.counts, list(reader.format.findings)
        names = [name for name in self._validators if name]
        if counts.ignored and not names:
            records = f"any of the {counts.ignored:,} records"
            problem = f"no contract recognises {records if counts.ignored > 1 else 'the record'}"
            findings.insert(0, no_contract(f"{problem}; name one with --contract"))
        elif (names or not counts.messages) and (
            unchecked := why_unchecked(self.contract or unbound(), counts, reader)
        ):
            findings.insert(0, unchecked)
        return [], StreamVerdict(counts, findings, {}, names[0] if len(names) == 1 else None)

    def _lost(self, unrecognised: Counts) -> int:
        return unrecognised.rejected

    def _validator(self, contract: CompiledContract) -> Validator:
        if validator := self._validators.get(contract.name):
            return validator
        validator = super()._validator(contract)
        private = (e for e in self._selector.candidates if e.definition.data.get("private"))
        if contract.name and (others := [each for each in private if each.name != contract.name]):
            validator.shared_privacy = SharedPrivacy(contract, others)
        return validator

    def _route(self, parsed: Parsed, cache: DetectionCache) -> CompiledContract:
        line, _, message, _, metadata = parsed
        metadata = metadata or {}
        detected = self._detected[metadata.get("service")]
        if contract := cache.detect(message, line, metadata):
            self.contract, detected[contract.name] = contract, None
            return contract
        for name in (*detected, *self._options.known_contracts):
            each = self._guessing.get(name)
            if each and holds(each.guess, message, Origin(line, metadata)):
                self.contract = each.contract
                return each.contract
        return unbound()
