"""Checking messages that stand alone: no stream rule applies, and their contracts may differ."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from wirevet.contracts.catalog import Choice
from wirevet.contracts.model import CompiledContract
from wirevet.engine import detection
from wirevet.engine.frames import Frame, too_large
from wirevet.engine.judge import Judge
from wirevet.engine.options import Options
from wirevet.engine.parsing import Parsed, parse_each
from wirevet.engine.stream import no_contract, recognition
from wirevet.engine.summary import Evidence
from wirevet.engine.text_lines import text_each
from wirevet_client._verdicts import Counts, Verdict


def frames_of(messages: Sequence[bytes], max_bytes: int) -> list[Frame]:
    return [
        (position, raw if len(raw) <= max_bytes else too_large(len(raw), max_bytes))
        for position, raw in enumerate(messages, 1)
    ]


class BatchCheck:
    def __init__(self, choice: Choice, options: Options) -> None:
        self._choice = choice
        self._options = options
        self._judges: dict[str, Judge] = {}
        self._latest: CompiledContract | None = None

    @property
    def counts(self) -> Counts:
        return sum((judge.run.counts for judge in self._judges.values()), Counts())

    def feed_frames(self, frames: Sequence[Frame], now: float) -> list[Verdict]:
        if self._choice.contract:
            parse = text_each if self._choice.contract.reads_text else parse_each
            return self._judge(self._choice.contract).verdicts(parse(frames), now)
        messages = list(parse_each(frames))
        detected = [detection.detect(self._choice.candidates, parsed[2]) for parsed in messages]
        self._latest = self._latest or next(filter(None, detected), None)
        verdicts = []
        for judge, group in groupby(map(self._assign, messages, detected), lambda each: each[0]):
            verdicts += judge.verdicts((parsed for _, parsed in group), now)
        for verdict in verdicts:
            if verdict.contract is None and verdict.status == "ignored":
                verdict.findings.append(no_contract("no contract recognises the message; name one"))
        return verdicts

    def evidence(self) -> list[Evidence]:
        """Call it once, at the end."""
        runs = [judge.run for judge in self._judges.values()]
        lost = sum(run.counts.messages for run in runs if not run.contract.name)
        now = max((run.now for run in runs), default=0.0)
        evidence = {name: judge.evidence() for name, judge in self._judges.items()}
        kept = unbound.kept if (unbound := evidence.pop("", None)) else None
        recognised = recognition(self.counts.messages - lost, lost, now)
        return [*evidence.values(), replace(recognised, kept=kept)]

    def _assign(self, parsed: Parsed, detected: CompiledContract | None) -> tuple[Judge, Parsed]:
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
            contract = detection.guess(self._choice.candidates, [message]) or detection.unbound()
        return self._judge(contract), parsed

    def _judge(self, contract: CompiledContract) -> Judge:
        if contract.name not in self._judges:
            options = self._options if contract.name else replace(self._options, all_verdicts=True)
            self._judges[contract.name] = Judge(contract, options, in_stream=False)
        return self._judges[contract.name]
