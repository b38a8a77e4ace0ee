"""Limiting how often health is published or probed. Validation is never throttled."""

from collections.abc import Callable
from dataclasses import dataclass, field

from wirevet.contracts.compiled import Throttle
from wirevet.health.overview import SourceReadings
from wirevet.health.readings import Reading
from wirevet.model.health import Level, is_degraded

# Going from green to unknown counts as getting worse.
_CONCERN: dict[Level, int] = {"green": 0, "unknown": 1, "amber": 2, "red": 3}


@dataclass
class Allowance:
    """A token bucket with a backoff. Plain numbers, so that it can be kept between runs."""

    spent: float = 0
    """How much of the burst was used up at `at`."""
    at: float = 0
    strikes: int = 0
    """How many times in a row it was spent while degraded."""

    def wait(self, throttle: Throttle, now: float) -> float:
        """Seconds until it may be spent."""
        refill = (self._spent(throttle, now) + 1 - throttle.burst) * 60 / throttle.per_minute
        return max(0, refill, self._backoff(throttle) - abs(now - self.at))

    def spend(self, throttle: Throttle, now: float) -> None:
        self.spent, self.at = min(self._spent(throttle, now) + 1, throttle.burst), now

    def note(self, *, degraded: bool) -> None:
        self.strikes = self.strikes + 1 if degraded else 0

    def _spent(self, throttle: Throttle, now: float) -> float:
        # abs: a clock that was set back must not lock anybody out until it catches up.
        return max(0, self.spent - abs(now - self.at) * throttle.per_minute / 60)

    def _backoff(self, throttle: Throttle) -> float:
        doubles = throttle.backoff == "exponential" and self.strikes
        steps = float(1 << min(self.strikes - 1, 60) if doubles else self.strikes)
        return min(throttle.backoff_seconds * steps, throttle.max_backoff_seconds)


@dataclass
class _Flow:
    allowance: Allowance = field(default_factory=Allowance)
    published: list[Reading] = field(default_factory=list)

    def offer(self, readings: list[Reading], throttle: Throttle, now: float) -> list[Reading]:
        if readings == self.published:
            return readings
        degraded = any(
            each.indicator == throttle.backoff_while and is_degraded(each.level)
            for each in readings
        )
        if not degraded:
            self.allowance.note(degraded=False)
        before = {each.indicator: _CONCERN[each.level] for each in self.published}
        worse = any(_CONCERN[each.level] > before.get(each.indicator, 1) for each in readings)
        if worse or not self.allowance.wait(throttle, now):
            self.allowance.spend(throttle, now)
            self.allowance.note(degraded=degraded)
            self.published = readings
        return self.published


class PublishGate:
    """Delays changed readings as their contract's throttle asks. A worse level is never delayed.

    Call `admit` regularly: a delayed reading passes on a later call.
    """

    def __init__(self, throttle_of: Callable[[str], Throttle | None]) -> None:
        """`throttle_of` takes the name of a contract."""
        self._throttle_of = throttle_of
        self._flows: dict[tuple[str, Throttle], _Flow] = {}

    def admit(self, sources: dict[str, SourceReadings], now: float) -> dict[str, SourceReadings]:
        flows, admitted = {}, {}
        for source, own in sources.items():
            groups: dict[Throttle | None, list[Reading]] = {}
            for reading in own.readings:
                groups.setdefault(self._throttle_of(reading.contract), []).append(reading)
            readings = []
            for throttle, group in groups.items():
                if throttle:
                    flow = flows[source, throttle] = self._flows.get((source, throttle)) or _Flow()
                    group = flow.offer(group, throttle, now)
                readings += group
            admitted[source] = own._replace(readings=readings)
        self._flows = flows
        return admitted
