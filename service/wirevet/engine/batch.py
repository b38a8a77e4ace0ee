"""Checking messages that stand alone: no stream rule applies, and their contracts may differ."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.selector import ContractSelector, unbound
from wirevet.engine.options import Options
from wirevet.engine.stream import no_contract, recognition
from wirevet.engine.validator import Validator
from wirevet.inputs.frames import Frame, Parsed, too_large
from wirevet.inputs.json.parsing import parse_each
from wirevet.inputs.text import text_each
from wirevet.model.summary import SummaryUpdate
from wirevet.model.verdicts import Counts, Verdict


def frames_of(messages: Sequence[bytes], max_bytes: int) -> list[Frame]:
    return [
        (position, raw if len(raw) <= max_bytes else too_large(len(raw), max_bytes))
        for position, raw in enumerate(messages, 1)
    ]


class BatchCheck:
    def __init__(self, selector: ContractSelector, options: Options) -> None:
        self._selector = selector
        self._options = options
        self._validators: dict[str, Validator] = {}
        self._latest: CompiledContract | None = None

    @property
    def counts(self) -> Counts:
        return sum((validator.run.counts for validator in self._validators.values()), Counts())

    def feed_frames(self, frames: Sequence[Frame], now: float) -> list[Verdict]:
        if self._selector.contract:
            parse = text_each if self._selector.contract.reads_text else parse_each
            return self._validator(self._selector.contract).feed(frames, parse, now)
        messages = list(parse_each(frames))
        detected = [self._selector.detect(parsed[2]) for parsed in messages]
        self._latest = self._latest or next(filter(None, detected), None)
        verdicts = []
        for validator, group in groupby(
            map(self._assign, messages, detected), lambda each: each[0]
        ):
            verdicts += validator.verdicts((parsed for _, parsed in group), now)
        for verdict in verdicts:
            if verdict.contract is None and verdict.status == "ignored":
                verdict.findings.append(no_contract("no contract recognises the message; name one"))
        return verdicts

    def take_updates(self) -> list[SummaryUpdate]:
        """Call it once, at the end."""
        runs = [validator.run for validator in self._validators.values()]
        lost = sum(run.counts.messages for run in runs if not run.contract.name)
        now = max((run.now for run in runs), default=0.0)
        updates = {name: validator.take_update() for name, validator in self._validators.items()}
        records = unknown.records if (unknown := updates.pop("", None)) else None
        recognised = recognition(self.counts.messages - lost, lost, now)
        return [*updates.values(), replace(recognised, records=records)]

    def _assign(
        self, parsed: Parsed, detected: CompiledContract | None
    ) -> tuple[Validator, Parsed]:
        """A message that does not identify itself takes its neighbours' contract, if that fits."""
        message, latest = parsed[2], self._latest
        if detected:
            contract = self._latest = detected
        elif latest and (
            type(message) is not dict
            or not latest.selects
            or latest.selects(message, message, None, [])
        ):
            contract = latest
        else:
            contract = self._selector.guess([message]) or unbound()
        return self._validator(contract), parsed

    def _validator(self, contract: CompiledContract) -> Validator:
        if contract.name not in self._validators:
            options = self._options if contract.name else replace(self._options, all_verdicts=True)
            self._validators[contract.name] = Validator(contract, options, in_stream=False)
        return self._validators[contract.name]
