"""False incidents in a day of steady traffic, and the time until each kind of fault shows.

The engine, health, drift and incidents run as in a service, on a simulated clock and with no store.
A new source's first window is reported apart: there, one bad message in twenty is amber by right.
"""

import argparse
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from random import Random

from producers import PRODUCERS, Fault, Producer, encoded

from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.engine.sampling import Sampler
from wirevet.engine.session import Session
from wirevet.health.aggregator import HealthAggregator
from wirevet.health.drift import status
from wirevet.health.drift.budget import SampleBudget
from wirevet.health.drift.releases import Backlog, Releases
from wirevet.health.incidents import Review
from wirevet.health.overview import degraded_readings, overview
from wirevet.health.policy import SourcePolicy
from wirevet.health.sources import WINDOW_MINUTES
from wirevet.model.ending import Ending
from wirevet.model.incidents import Incident, TrackedIncident

TARGET_SECONDS = 60
STEADY_STEP, FAULT_STEP, PATIENCE = 20, 2, 300
HOLD_SECONDS = 300

_START = 1_800_000_000
_SOURCE = "source"
_POLICY = SourcePolicy()
_CATALOG = Catalog()


@dataclass
class Simulation:
    """One source, and all that a service remembers of it."""

    producer: Producer
    chance: Random
    now: float = _START
    units: int = 0
    aggregator: HealthAggregator = field(
        default_factory=lambda: HealthAggregator(lambda name: _CATALOG.find(name))
    )
    budget: SampleBudget = field(default_factory=SampleBudget)
    releases: Releases = field(default_factory=Releases)
    open: dict[str, TrackedIncident] = field(default_factory=dict)

    def step(self, seconds: float, fault: Fault | None = None) -> list[Incident]:
        """Sends what is due by then, and returns the incidents that open."""
        self.now += seconds
        producer, due = self.producer, int((self.now - _START) / self.producer.seconds)
        units = [producer.work(self.chance, number) for number in range(self.units, due)]
        units = [fault.change(each) if fault else each for each in units]
        self.units, backlog = due, Backlog()
        batch = [message for each in units for message in each]
        for messages in units if producer.in_streams else filter(None, [batch]):
            self._send(list(encoded(messages)), backlog)
        if backlog.samples:
            contract = _CATALOG[producer.contract]
            self.releases.observe(backlog, contract, partial(status.matters, _POLICY))
        return self._review()

    def _send(self, messages: list[bytes], backlog: Backlog) -> None:
        name, in_stream = self.producer.contract, self.producer.in_streams
        options = Options(keeps=True, sampler=Sampler(self.chance))
        session = Session(_CATALOG.choose(name), options, stream=in_stream)
        share = self.budget.share(_SOURCE, "", len(messages), self.now)
        session.check(session.read_messages(messages), self.now, share)
        session.finish(Ending(), self.now)
        updates = session.take_updates()
        self.aggregator.record(_SOURCE, updates, self.now)
        for update in updates:
            if update.contract == name:
                backlog.add(update, _CATALOG[name], "", self.now)

    def _review(self) -> list[Incident]:
        sources = self.aggregator.readings(self.now)
        statuses = status.running(self.releases.statuses(_SOURCE, self.producer.contract), self.now)
        changes = [each for one in statuses for each in status.changes_of(one, _POLICY, self.now)]
        degraded = degraded_readings(sources, {})
        if drift := status.reading(changes, self.now):
            degraded[_SOURCE, drift.indicator] = drift
        if not degraded and not self.open:
            return []
        review, opened = Review(self.now, overview(sources), degraded, HOLD_SECONDS), []
        for tracked in review.changes(self.open.values()).incidents:
            incident = tracked.incident
            if self.open.pop(incident.id, None) is None:
                opened.append(incident)
            if incident.closed_at is None:
                self.open[incident.id] = tracked
        return opened

    def steady(self, seconds: float) -> list[Incident]:
        return [each for _ in range(int(seconds / STEADY_STEP)) for each in self.step(STEADY_STEP)]

    def time_to_show(self, fault: Fault) -> tuple[float, Incident | None]:
        """Until an incident names the fault's cause. It begins at any second of a minute."""
        copy = deepcopy(self)
        copy.chance.seed(f"{self.chance.random()} {fault.name}")
        for _ in range(copy.chance.randrange(60 // FAULT_STEP)):
            copy.step(FAULT_STEP)
        began = copy.now
        while copy.now - began < PATIENCE:
            for incident in copy.step(FAULT_STEP, fault):
                if fault.cause in (each.code for each in incident.opening.causes):
                    return copy.now - began, incident
        return PATIENCE, None


def simulate(number: int, hours: float, seed: int) -> tuple[list[str], bool]:
    """The report on one producer, and whether it meets the targets."""
    producer = PRODUCERS[number]
    simulation = Simulation(producer, Random(f"{seed} {producer.name}"))
    early = simulation.steady(WINDOW_MINUTES * 60)
    false = simulation.steady(hours * 3600)
    delays = {fault.name: simulation.time_to_show(fault) for fault in producer.faults}
    is_met = not false and all(seconds <= TARGET_SECONDS for seconds, _ in delays.values())
    return list(_report(producer, hours, early, false, delays)), is_met


def _report(
    producer: Producer,
    hours: float,
    early: list[Incident],
    false: list[Incident],
    delays: dict[str, tuple[float, Incident | None]],
) -> Iterator[str]:
    unit = "stream" if producer.in_streams else "result"
    yield (
        f"{producer.name}, one {unit} every {producer.seconds:g} s: "
        f"{len(false)} false incidents in {hours:g} h (target: none), "
        f"{len(early)} in the first window"
    )
    for each in (*early, *false):
        minute = (each.opening.at - _START) / 60
        yield f"  in minute {minute:.0f}, {each.level} {each.indicator}: {each.opening.reason}"
    for name, (seconds, incident) in delays.items():
        shown = f"{incident.level} {incident.indicator}" if incident else "never shown"
        yield f"  {name:28} {seconds:4.0f} s  {shown}{'  MISSED' * (seconds > TARGET_SECONDS)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(f"Each fault should show, with its cause, within {TARGET_SECONDS} s.")
    one, all_met = partial(simulate, hours=arguments.hours, seed=arguments.seed), True
    with ProcessPoolExecutor() as pool:
        for lines, is_met in pool.map(one, range(len(PRODUCERS))):
            print("\n".join(lines), flush=True)
            all_met &= is_met
    return int(not all_met)


if __name__ == "__main__":
    sys.exit(main())
