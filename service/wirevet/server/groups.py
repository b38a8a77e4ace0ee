"""The health of one input that comes as several streams, each in a call of its own.

The client carries the state from one call to the next, so any replica can take any of them, and a
dry run leaves nothing behind. The state affects the reply alone, never what is recorded.
"""

from collections.abc import Iterable

from wirevet.health.aggregator import HealthAggregator
from wirevet.health.evaluation import Contracts
from wirevet.health.overview import overview
from wirevet.health.policy import Policy
from wirevet.model.health import Health
from wirevet.model.summary import SummaryUpdate
from wirevet.server.refusals import RefusedError
from wirevet.store.codec import decode, encode

_MOST_STATE_BYTES = 4 * 1024 * 1024


class GroupHealth:
    def __init__(self, contracts: Contracts, policy: Policy, source: str, state: bytes) -> None:
        self._aggregator = HealthAggregator(contracts, policy, whole_input=True)
        self._source = source
        if state:
            self._restore(state)

    def record(self, updates: Iterable[SummaryUpdate], now: float) -> None:
        self._aggregator.record(self._source, updates, now)

    def health(self) -> Health:
        return overview(self._aggregator.readings(0))

    def save(self) -> bytes:
        return encode(self._aggregator.sources)

    def _restore(self, state: bytes) -> None:
        try:
            self._aggregator.sources = decode(state if len(state) <= _MOST_STATE_BYTES else b"")
            self.health()
        except Exception:  # the bytes are the caller's, and can be wrong in any way
            problem = "group_state is not that of the group's previous stream"
            raise RefusedError("INVALID_ARGUMENT", problem) from None
