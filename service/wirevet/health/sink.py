"""The sink as the doctor and one-shot commands use it."""

from dataclasses import replace
from pathlib import Path

from wirevet.health.overview import SourceReadings, overview, presence
from wirevet.health.policy import CLOCK_SKEW_SECONDS, Policy
from wirevet.health.readings import Reading
from wirevet.health.sink_files import HOST, SinkError, SinkFiles, Snapshot
from wirevet.model.health import Health, is_degraded
from wirevet.text.times import timestamp

__all__ = ["DEFAULT_PATH", "Sink", "SinkError"]

DEFAULT_PATH = "SYNC_Project_Health.md"


class Sink:
    """Decides which of a sink's readings still hold, given their age and who wrote them.

    A green holds only as long as its writer can confirm it. `SinkFiles` does the I/O.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.files = SinkFiles(path)

    def health(self, policy: Policy, now: float) -> Health:
        """The health to show at `now`."""
        snapshot = self.files.read()
        if snapshot is None:
            raise SinkError(
                f"there is no {self.files.json_path}: nothing has written to the sink {self.path}"
            )
        health = snapshot.health
        if health.reason:  # its writer has withdrawn it
            return health
        if snapshot.expires_at is None:
            sources = _still_valid(snapshot)
            absences = presence(sources, policy, snapshot.since, now)
            return (
                overview(sources, absences) if absences or sources != snapshot.sources else health
            )
        if now >= snapshot.expires_at:
            expired = timestamp(snapshot.expires_at)
            return health.as_unknown(f"the sink expired at {expired}: its service is not running")
        if snapshot.written_at - now > CLOCK_SKEW_SECONDS:  # it would expire that much too late
            written = timestamp(snapshot.written_at)
            return health.as_unknown(f"the sink is dated {written}: a clock is or was wrong")
        if snapshot.host == HOST and not self.files.is_locked():
            return health.as_unknown("the service that wrote the sink is not running, or lost it")
        return health

    def update(self, source: str, fresh: SourceReadings, policy: Policy, now: float) -> None:
        """For one-shot commands: replace the indicators that this source has just measured."""
        with self.files.locked():
            snapshot = self.files.read() or Snapshot(Health(), {}, now)
            sources = {
                name: each
                for name, each in _still_valid(snapshot).items()
                if not policy.retired(name, each.last_seen, now)
            }
            old = sources.get(source) or SourceReadings(now, [])
            has_returned = policy.has_returned(source, old.judged_at, fresh.judged_at)
            sources[source] = fresh._replace(
                last_seen=now,
                readings=_merged(old.readings, fresh.readings),
                judged_at=max(old.judged_at, fresh.judged_at),
                returned_at=fresh.judged_at if has_returned else old.returned_at,
            )
            health = overview(sources, presence(sources, policy, snapshot.since, now))
            self.files.write(Snapshot(health, sources, snapshot.since), now)


def _merged(earlier: list[Reading], fresh: list[Reading]) -> list[Reading]:
    """After a run without data, an earlier amber or red stays, but a green becomes unknown."""
    readings = {each.indicator: each for each in earlier}
    if measured := {each.contract for each in fresh if each.level != "unknown"}:
        # Some indicators are reported only while they have something to say.
        listed = {each.indicator for each in fresh}
        readings = {
            name: each
            for name, each in readings.items()
            if name in listed or (name != "input_validity" and each.contract not in measured - {""})
        }
    else:
        readings = {name: each.unconfirmed() for name, each in readings.items()}
    for reading in fresh:
        old = readings.get(reading.indicator)
        if old and old.level == reading.level:
            reading = replace(reading, since=old.since or reading.since)
        if reading.level != "unknown" or not old or not is_degraded(old.level):
            readings[reading.indicator] = reading
    return list(readings.values())


def _still_valid(snapshot: Snapshot) -> dict[str, SourceReadings]:
    """The readings of a sink that no service holds. A green whose writer has died is unknown."""
    sources = dict(snapshot.sources)
    for name, each in sources.items():
        died = each.writer and snapshot.host == HOST and not _is_running(each.writer)
        if died or snapshot.expires_at is not None:
            sources[name] = each.unconfirmed("the process that reported it has stopped")
    return sources


def _is_running(pid: int) -> bool:
    import psutil

    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)
