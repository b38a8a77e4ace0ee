"""What all parts of one running service share."""

from functools import partial
from typing import Any

from wirevet.contracts.catalog import Catalog
from wirevet.health.policy import Policy
from wirevet.server.drift import DriftWatch
from wirevet.server.history import HistoryWriter
from wirevet.server.incidents import IncidentTracker
from wirevet.server.limits import Limits
from wirevet.server.meter import Meter
from wirevet.server.monitor import Monitor
from wirevet.server.notify.settings import NotifySettings
from wirevet.server.recorder import Recorder
from wirevet.server.tokens import Tokens
from wirevet.server.workers import Scheduler
from wirevet.store.database import Database
from wirevet.store.store import Store
from wirevet.store.versions import versions_sent


class ServiceState:
    """Connects the long-lived parts of a service, and holds the settings that are in force.

    Listeners and calls reach everything through it. It has no logic about verdicts or health.
    """

    def __init__(
        self,
        store: Store,
        reader: Database,
        catalog: Catalog,
        policy: Policy,
        limits: Limits,
        tokens: Tokens,
    ) -> None:
        self.limits = limits
        self.tokens = tokens
        self.stopping = False
        self.meter = Meter()
        self.recorder: Recorder = Recorder(
            store, reader, self.meter, lambda: self.monitor.invalidate()
        )
        self.monitor: Monitor = Monitor(self.recorder, catalog, policy)
        self.drift = DriftWatch(self.recorder, self.monitor, catalog, policy)
        self.history = HistoryWriter(self.recorder)
        self.incidents = IncidentTracker(self.recorder, self.monitor)
        self.scheduler = Scheduler()
        self.catalog, self.policy = catalog, policy

    @property
    def is_ready(self) -> bool:
        """Whether a load balancer should send calls here."""
        return not (self.stopping or self.recorder.failure)

    def enforce(self, catalog: Catalog, policy: Policy, notify: NotifySettings) -> None:
        """Open streams keep the contract that they began with."""
        self.catalog, self.policy = catalog, policy
        self.recorder.store.enforce(catalog.find, policy)
        self.monitor.use(catalog, policy)
        self.incidents.sender.settings = notify
        self.drift.use(catalog, policy)

    async def versions(self, contract: str = "") -> dict[str, Any]:
        read = partial(versions_sent, catalog=self.catalog, contract=contract)
        return {"versions": await self.recorder.browse(read)}

    def stop(self) -> None:
        self.stopping = True
        self.monitor.notify()
