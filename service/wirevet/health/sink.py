"""The files that a doctor polls: Markdown for people, and JSON beside it for programs."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import orjson

from wirevet.contracts.errors import WirevetError
from wirevet.health.overview import (
    Health,
    SourceFigures,
    overview,
    presence,
    seconds_of,
    timestamp,
    unknown,
)
from wirevet.health.policy import Policy
from wirevet.health.readings import Reading

FORMAT_VERSION = 1
DEFAULT_PATH = "SYNC_Project_Health.md"

_LOCK_WAIT_SECONDS = 20


class SinkError(WirevetError):
    """The sink cannot be read, written or locked."""


@dataclass(frozen=True)
class Stored:
    health: Health
    figures: dict[str, SourceFigures]
    since: float
    """From when a source that was never seen counts as absent."""
    expires_at: float | None


class Sink:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._markdown = path.resolve()  # a link keeps pointing at the file that is replaced
        self._json = path.parent / f"{path.stem}.wirevet.json"
        self._lock = self._markdown.parent / f"{self._markdown.stem}.wirevet.lock"
        self._block = b""

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(self._lock, thread_local=False)
        with self._writing():
            if self._markdown.is_dir():
                raise SinkError(f"cannot write the sink {self.path}: it is a folder")
            self._markdown.parent.mkdir(parents=True, exist_ok=True)
            try:
                # A service holds the lock for good; a one-shot command is worth waiting for.
                lock.acquire(timeout=1 if self._written_by_service() else _LOCK_WAIT_SECONDS)
            except Timeout:
                raise SinkError(
                    f"a running service holds the sink {self.path}; "
                    "send to it with --server, or choose another sink"
                ) from None
        try:
            yield
        finally:
            lock.release()

    def write(self, stored: Stored, now: float) -> None:
        from wirevet.health import markdown

        times = {"written_at": timestamp(now), "expires_at": timestamp(stored.expires_at)}
        sources = {
            name: {"last_seen": last_seen, "readings": [asdict(each) for each in readings]}
            for name, (last_seen, readings) in stored.figures.items()
        }
        record = {"format_version": FORMAT_VERSION, **times, **stored.health}
        record["state"] = {"since": stored.since, "sources": sources}
        self._block = markdown.render(stored.health, str(self.path), *times.values())
        self.restore_block()
        with self._writing():
            _replace(self._json, orjson.dumps(record, option=orjson.OPT_INDENT_2) + b"\n")

    def restore_block(self) -> bool:
        """Put the block last written into the Markdown file, unless it is there already."""
        from wirevet.health import markdown

        with self._writing():
            self._markdown.parent.mkdir(parents=True, exist_ok=True)
            for _ in range(3):  # the other program that writes this file takes no lock
                document = _bytes_or_none(self._markdown)
                if markdown.block_in(document or b"") == self._block:
                    return False
                updated = markdown.with_block(document or b"", self._block)
                if _replace(self._markdown, updated, unless_changed_from=document):
                    break
        return True

    def read(self) -> Stored | None:
        try:
            data = _bytes_or_none(self._json)
            if data is None:
                return None
            record = orjson.loads(data)
            if record["format_version"] > FORMAT_VERSION:
                raise SinkError(f"{self._json} was written by a newer wirevet")
            state = record.get("state", {"since": 0, "sources": {}})
            figures = {
                name: SourceFigures(each["last_seen"], [Reading(**r) for r in each["readings"]])
                for name, each in state["sources"].items()
            }
            health = {key: record[key] for key in ("level", "updated_at", "indicators")}
            expires_at = record["expires_at"] and seconds_of(record["expires_at"])
            return Stored(health, figures, state["since"], expires_at)
        except OSError as error:
            raise SinkError(f"cannot read {self._json}: {error.strerror}") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise SinkError(f"{self._json} is damaged; delete it to start afresh") from None

    def health(self, policy: Policy, now: float) -> Health:
        """What a doctor may believe at `now`."""
        stored = self.read()
        if stored is None:
            raise SinkError(
                f"there is no {self._json}: nothing has written to the sink {self.path}"
            )
        if stored.expires_at is None:
            absences = presence(stored.figures, policy, stored.since, now)
            return overview(stored.figures, absences) if absences else stored.health
        if now >= stored.expires_at:
            reason = (
                f"the sink expired at {timestamp(stored.expires_at)}: its service is not running"
            )
            return unknown(stored.health, reason)
        return stored.health

    def update(self, source: str, fresh: SourceFigures, policy: Policy, now: float) -> None:
        """For one-shot commands: replace the indicators that this source has just measured."""
        with self.locked():
            stored = self.read() or Stored({}, {}, now, None)
            figures = {
                name: each if stored.expires_at is None else _unvouched(each)
                for name, each in stored.figures.items()
                if not policy.retired(name, each.last_seen, now)
            }
            earlier = figures[source].readings if source in figures else []
            figures[source] = SourceFigures(now, _superseded(earlier, fresh.readings))
            health = overview(figures, presence(figures, policy, stored.since, now))
            self.write(Stored(health, figures, stored.since, None), now)

    def _written_by_service(self) -> bool:
        with suppress(SinkError):
            stored = self.read()
            return bool(stored and stored.expires_at)
        return False

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SinkError(f"cannot write the sink {self.path}: {error.strerror}") from None


def _superseded(earlier: list[Reading], fresh: list[Reading]) -> list[Reading]:
    """A run without data leaves trouble standing, but not a green that it did not confirm."""
    readings = {each.indicator: each for each in earlier}
    if any(each.level != "unknown" for each in fresh):
        readings.pop("input_validity", None)  # it is reported only while there is trouble
    if not fresh:
        readings = {
            name: _unconfirmed(each, "the last run had no data") for name, each in readings.items()
        }
    for reading in fresh:
        old = readings.get(reading.indicator)
        if reading.level != "unknown" or not old or old.level not in ("amber", "red"):
            readings[reading.indicator] = reading
    return list(readings.values())


def _unvouched(figures: SourceFigures) -> SourceFigures:
    reason = "the service that reported it has stopped"
    return figures._replace(readings=[_unconfirmed(each, reason) for each in figures.readings])


def _unconfirmed(reading: Reading, reason: str) -> Reading:
    if reading.level != "green":
        return reading
    return replace(reading, value=None, level="unknown", display="", reason=reason)


def _bytes_or_none(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _replace(path: Path, content: bytes, unless_changed_from: bytes | None = None) -> bool:
    """Readers see the old file or the new one, never a part."""
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(path, temporary)
        if unless_changed_from is not None and _bytes_or_none(path) != unless_changed_from:
            return False
        temporary.replace(path)
        return True
    finally:
        temporary.unlink(missing_ok=True)
