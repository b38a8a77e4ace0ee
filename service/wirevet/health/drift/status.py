"""From the changes that were found to those that count now, and the indicator `schema_drift`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from wirevet.health.policy import SourcePolicy
from wirevet.health.readings import Reading
from wirevet.model.drift import Change, in_order
from wirevet.model.health import Cause
from wirevet.model.profile import BLOCK_SAMPLES
from wirevet.text.quoting import excerpt

INDICATOR = "schema_drift"

_MOST_CAUSES = 3
_LEAST_SILENCE_SECONDS = 15


@dataclass(frozen=True)
class ReleaseStatus:
    """All that a reader needs of a tracker, without its profiles."""

    release: str
    baseline: str
    samples: int
    seen: float
    pause: float
    changes: list[tuple[Change, float | None]]
    """Each with the time from which it may turn the indicator amber, if it may."""


def matters(policy: SourcePolicy, change: Change) -> bool:
    return change.loss or change.kind in policy.drift_kinds


def running(statuses: Sequence[ReleaseStatus], now: float) -> Iterator[ReleaseStatus]:
    """Without the releases that were replaced: unusually silent, while another has sent."""
    latest = max((each.seen for each in statuses if each.samples >= BLOCK_SAMPLES), default=0)
    for each in statuses:
        if each.seen >= latest or now - each.seen < max(_LEAST_SILENCE_SECONDS, 3 * each.pause):
            yield each


def changes_of(status: ReleaseStatus, policy: SourcePolicy, now: float) -> Iterator[Change]:
    for change, amber_from in status.changes:
        is_amber = amber_from is not None and amber_from <= now and matters(policy, change)
        yield replace(change, level="amber") if is_amber else change


def reading(changes: list[Change], at: float) -> Reading | None:
    """For one source. Steady traffic has no reading, since bad data can be steady too."""
    amber = list({each.key: each for each in in_order(changes) if each.level == "amber"}.values())
    if not amber:
        return None
    causes = tuple(
        Cause(each.kind, excerpt(each.path, 200), each.samples, excerpt(each.message, 300))
        for each in amber[:_MOST_CAUSES]
    )
    reason = f"{causes[0].path or 'the message'}: {causes[0].message}"
    if release := amber[0].release:
        reason = f"in release {excerpt(release, 60)}, {reason}"
    return Reading(
        INDICATOR,
        "float",
        "highest",
        float(len(amber)),
        "amber",
        at,
        max(each.samples for each in amber),
        reason,
        f"{len(amber)} change{'s' * (len(amber) > 1)}",
        since=min(each.since for each in amber),
        causes=causes,
    )
