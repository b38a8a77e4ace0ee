"""The health of what a tap has vetted, and its way into the sink."""

import os

from wirevet.contracts.compiled import Throttle
from wirevet.health.aggregator import HealthAggregator
from wirevet.health.evaluation import Contracts
from wirevet.health.overview import SourceReadings, overview
from wirevet.health.policy import Policy
from wirevet.health.sink import Sink, SinkError
from wirevet.health.throttling import PublishGate
from wirevet.model.health import Health
from wirevet.model.summary import SummaryUpdate
from wirevet.taps.listeners import warn

_SECONDS_BETWEEN_WRITES = 0.2
_SECONDS_BETWEEN_RETRIES = 5


class LocalHealth:
    """Adds up one source's updates, and keeps a sink up to date with them."""

    def __init__(
        self, contracts: Contracts, source: str, policy: Policy, sink: Sink | None
    ) -> None:
        self.sink_failed = False
        """Whether the latest write failed."""
        self._contracts = contracts
        self._source = source
        self._policy = policy
        self._sink = sink
        self._aggregator = HealthAggregator(contracts, policy)
        self._gate = PublishGate(self._throttle)
        self._written: SourceReadings | None = None
        self._looked_at = 0.0

    def record(self, updates: list[SummaryUpdate], now: float, stream: str = "") -> None:
        self._aggregator.record(self._source, updates, now, stream)

    def is_due(self, now: float) -> bool:
        pause = _SECONDS_BETWEEN_RETRIES if self.sink_failed else _SECONDS_BETWEEN_WRITES
        return self._sink is not None and abs(now - self._looked_at) >= pause

    def publish(self, now: float) -> None:
        """Write the readings if they have changed, as far as the contracts' throttles allow."""
        self._looked_at = now
        own = self._gate.admit(self._aggregator.readings(now), now).get(self._source)
        # Until there is data, the sink keeps the previous run's readings.
        has_data = own and any(each.level != "unknown" for each in own.readings)
        if own and has_data and (not self._written or own.readings != self._written.readings):
            self._write(own._replace(writer=os.getpid()), now)

    def finish(self, now: float) -> Health:
        """Write the last readings, which no throttle holds back."""
        current = self._aggregator.readings(now)
        self._write(current.get(self._source, SourceReadings(now, [])), now)
        return overview(current)

    def _throttle(self, name: str) -> Throttle | None:
        contract = self._contracts(name)
        return contract.throttles.get("publish") if contract else None

    def _write(self, current: SourceReadings, now: float) -> None:
        try:
            if self._sink:
                self._sink.update(self._source, current, self._policy, now)
        except SinkError as error:
            if not self.sink_failed:
                warn(error)
            self.sink_failed = True
        else:
            self._written, self.sink_failed = current, False
