"""The listener that validates a run locally, and keeps a sink and a report up to date."""

import time
from collections.abc import Callable
from dataclasses import replace

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.health.policy import Policy
from wirevet.health.sink import Sink
from wirevet.model.ending import Ending
from wirevet.model.health import Health
from wirevet.model.verdicts import Finding, Verdict
from wirevet.reports.report import Report
from wirevet.taps.listeners import Listener
from wirevet.taps.local_health import LocalHealth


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
        self._session = Session(selector, Options(max_bytes, report.needs_all_verdicts))
        self._label = label
        self._report = report
        self._find_credential = find_credential
        self._local = LocalHealth(selector.find, source, policy, sink)
        self._has_updates = False

    @property
    def sink_failed(self) -> bool:
        return self._local.sink_failed

    def data(self, data: bytes) -> None:
        self._handle(self._session.feed(data, time.time()), [])
        self.tick()

    def stall(self, silent_seconds: float, *, one_shot: bool) -> None:
        self._handle(*self._session.stall(silent_seconds, time.time(), one_shot=one_shot))

    def tick(self) -> None:
        if self._local.is_due(now := time.time()):
            self._record(now)
            self._local.publish(now)

    def end(self, ending: Ending) -> None:
        contract = self._session.contract
        self.ending = replace(
            ending, credential=self._find_credential(contract) if contract else None
        )
        now = time.time()
        verdicts, whole = self._session.finish(self.ending, now)
        self._handle(verdicts, [])
        self._record(now)
        self.health = self._local.finish(now)
        self._report.stream(self._label, whole)
        self._report.finish(self.health)

    def _handle(self, verdicts: list[Verdict], findings: list[Finding]) -> None:
        contract = self._session.contract if verdicts or findings else None
        stop_on = contract.definition.data.get("agent", {}).get("stop_on", ()) if contract else ()

        def is_fatal(finding: Finding) -> bool:
            return finding.severity == "error" or finding.code in stop_on

        for verdict in verdicts:
            if fatal := next(filter(is_fatal, verdict.findings), None):
                self.on_error(_with_cause(fatal, verdict))
        for finding in filter(is_fatal, findings):
            self.on_error(finding)
        self._report.messages(self._label, verdicts)
        self._has_updates = True

    def _record(self, now: float) -> None:
        if self._has_updates:
            self._has_updates = False
            self._local.record(self._session.take_updates(), now)


def _with_cause(error: Finding, verdict: Verdict) -> Finding:
    """A rejection's cause is a separate finding."""
    causes = [each.message for each in verdict.findings if each != error and not verdict]
    return error._replace(line=verdict.line, message=": ".join([error.message, *causes[:1]]))
