"""The listener that validates a run locally, and keeps a sink and a report up to date."""

import os
import time
from collections.abc import Callable
from dataclasses import replace

from wirevet.contracts.compiled import CompiledContract, Throttle
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.health.aggregator import HealthAggregator
from wirevet.health.overview import SourceReadings, overview
from wirevet.health.policy import Policy
from wirevet.health.sink import Sink, SinkError
from wirevet.health.throttling import PublishGate
from wirevet.model.ending import Ending
from wirevet.model.health import Health
from wirevet.model.verdicts import Finding, Verdict
from wirevet.reports.report import Report
from wirevet.taps.listeners import Listener, warn

_SECONDS_BETWEEN_WRITES = 0.2


class Vetting(Listener):
    """Validates a live stream, and writes its health to the sink as it changes."""

    def __init__(
        self,
        selector: ContractSelector,
        *,
        label: str,
        source: str,
        policy: Policy,
        max_bytes: int,
        sink: Sink | None,
        report: Report,
        find_credential: Callable[[CompiledContract], str | None],
    ) -> None:
        self.on_error: Callable[[Finding], None] = lambda _: None
        self.ending: Ending | None = None
        self.health = Health()
        self.sink_failed = False
        self._session = Session(selector, Options(max_bytes, report.needs_all_verdicts))
        self._label = label
        self._source = source
        self._policy = policy
        self._sink = sink
        self._report = report
        self._find_credential = find_credential
        self._aggregator = HealthAggregator(selector.find, policy)
        self._gate = PublishGate(self._throttle)
        self._written: SourceReadings | None = None
        self._looked_at = 0.0
        self._has_updates = False

    def data(self, data: bytes) -> None:
        self._handle(self._session.feed(data, time.time()), [])
        self.tick()

    def stall(self, silent_seconds: float) -> None:
        self._handle(*self._session.stall(silent_seconds, time.time()))

    def tick(self) -> None:
        now = time.time()
        if (
            self._sink
            and not self.sink_failed
            and abs(now - self._looked_at) >= _SECONDS_BETWEEN_WRITES
        ):
            self._looked_at = now
            own = self._gate.admit(self._readings(now), now).get(self._source)
            # Until this run has data, the sink keeps the previous run's readings.
            has_data = own and any(each.level != "unknown" for each in own.readings)
            if own and has_data and (not self._written or own.readings != self._written.readings):
                self._write(own._replace(writer=os.getpid()), now)

    def end(self, ending: Ending) -> None:
        contract = self._session.contract
        self.ending = replace(
            ending, credential=self._find_credential(contract) if contract else None
        )
        now = time.time()
        verdicts, whole = self._session.finish(self.ending, now)
        self._handle(verdicts, [])
        current = self._readings(now)
        self.health = overview(current)
        self._write(current.get(self._source, SourceReadings(now, [])), now)  # never throttled
        self._report.stream(self._label, whole)
        self._report.finish(self.health)

    def _handle(self, verdicts: list[Verdict], findings: list[Finding]) -> None:
        for finding in (*map(_first_error, verdicts), *findings):
            if finding and finding.severity == "error":
                self.on_error(finding)
        self._report.messages(self._label, verdicts)
        self._has_updates = True

    def _readings(self, now: float) -> dict[str, SourceReadings]:
        if self._has_updates:
            self._has_updates = False
            self._aggregator.record(self._source, self._session.take_updates(), now)
        return self._aggregator.readings(now)

    def _throttle(self, name: str) -> Throttle | None:
        contract = self._session.contract
        return contract.throttles.get("publish") if contract and contract.name == name else None

    def _write(self, current: SourceReadings, now: float) -> None:
        try:
            if self._sink:
                self._sink.update(self._source, current, self._policy, now)
        except SinkError as error:
            if not self.sink_failed:
                warn(error)
            self.sink_failed = True
        self._written = current


def _first_error(verdict: Verdict) -> Finding | None:
    """The verdict's first error, joined with its cause if that is a separate finding."""
    error = next((each for each in verdict.findings if each.severity == "error"), None)
    if error is None:
        return None
    causes = [each.message for each in verdict.findings if each != error and not verdict]
    return error._replace(line=verdict.line, message=": ".join([error.message, *causes[:1]]))
