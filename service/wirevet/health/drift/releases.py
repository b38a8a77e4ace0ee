"""Following all the releases of one source under one contract."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.schema.shape import Shape
from wirevet.health.drift.comparison import Steps
from wirevet.health.drift.samples import Samples
from wirevet.health.drift.status import ReleaseStatus
from wirevet.health.drift.tracking import Matters, Tracker
from wirevet.model.drift import Change
from wirevet.model.profile import ANY, Field
from wirevet.model.summary import SummaryUpdate

MAX_RELEASES = 4

_MOST_WAITING_BLOCKS = 256


@dataclass
class Backlog:
    """The samples that have yet to be compared, oldest first."""

    samples: list[Samples] = field(default_factory=list)
    count: int = 0

    def add(
        self, update: SummaryUpdate, contract: CompiledContract, release: str, now: float
    ) -> None:
        assert update.records is not None
        own = [each for each in self.samples if each.release == release]
        # The first stream may be the one that makes the baseline, so the next is kept apart.
        if not own or (len(own) == 1 and own[0].ended):
            has_phases = update.stream is not None and contract.follows_order
            own.append(Samples(release, now, now, has_phases=has_phases))
            self.samples = [*self.samples, own[-1]][-2 * MAX_RELEASES :]
        last = own[-1]
        last.at, last.ended = now, last.ended or update.ended
        last.versions.update(update.records.versions)
        last.add(update.records.profiles)
        del last.blocks[:-_MOST_WAITING_BLOCKS]
        self.count += sum(each.count for each in update.records.profiles)

    def then(self, later: "Backlog") -> None:
        self.samples = [*self.samples, *later.samples][-2 * MAX_RELEASES :]
        self.count += later.count


@dataclass
class Releases:
    """A tracker for each of the latest releases. It does no I/O and reads no clock."""

    trackers: dict[str, Tracker] = field(default_factory=dict)

    def observe(self, backlog: Backlog, contract: CompiledContract, matters: Matters) -> None:
        for samples in backlog.samples:
            if samples.blocks or samples.release in self.trackers:
                tracker = self._tracker(samples)
                tracker.observe(samples, matters)
                shapes = _shapes(contract, samples.versions)
                tracker.accept(partial(_is_planned, tracker, shapes))

    def accept(self, wanted: Callable[[Change], bool]) -> list[Change]:
        trackers = self.trackers.values()
        return [x for each in trackers for x in each.accept(lambda change, _: wanted(change))]

    def statuses(self, source: str, contract: str) -> list[ReleaseStatus]:
        return [
            ReleaseStatus(
                each.release,
                each.previous_release,
                each.samples,
                each.seen,
                each.pause,
                [(replace(x, source=source, contract=contract), at) for x, at in each.changes()],
            )
            for each in self.trackers.values()
        ]

    def _tracker(self, samples: Samples) -> Tracker:
        release, now = samples.release, samples.began
        if release not in self.trackers:
            known = sorted(self.trackers.values(), key=lambda each: each.seen)
            tracker = known[-1].successor(release, now) if known else Tracker(release, now, now)
            self.trackers = {each.release: each for each in [*known, tracker][-MAX_RELEASES:]}
        return self.trackers[release]


def _shapes(contract: CompiledContract, versions: Iterable[int]) -> list[Shape]:
    schemas, path = contract.versioning.schemas, contract.versioning.path
    envelope = contract.envelope.shape if contract.envelope else Shape()
    return [schemas[each].shape.under(path) | envelope for each in versions if each in schemas]


def _is_planned(tracker: Tracker, shapes: list[Shape], change: Change, steps: Steps) -> bool:
    """Whether a version that is being sent has dropped the field, or given it another type."""
    if not steps or change.kind not in ("field_removed", "type_changed"):
        return False
    known = tracker.baseline_of(steps)
    if not any(each.declared for each in known):
        return False
    types = Field.total(known).types
    usual = max(types, key=types.__getitem__, default="")
    for shape in shapes:
        for step in steps[:-1]:
            shape = shape.child(0) | shape.child(ANY) if step == ANY else shape.child(step)
        allowed = {"number" if x == "integer" else x for x in shape.child(steps[-1]).types}
        is_dropped, is_retyped = steps[-1] not in shape.declared, allowed and usual not in allowed
        if is_dropped if change.kind == "field_removed" else is_retyped:
            return True
    return False
