"""The files that a doctor polls: Markdown for people, and JSON beside it for programs."""

import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import orjson

from wirevet.health import markdown
from wirevet.health.overview import (
    Health,
    SourceReadings,
    overview,
    presence,
    seconds_of,
    timestamp,
    unknown,
)
from wirevet.health.policy import Policy
from wirevet.health.readings import Reading
from wirevet.model.errors import WirevetError

FORMAT_VERSION = 1
DEFAULT_PATH = "SYNC_Project_Health.md"

_LOCK_WAIT_SECONDS = 20
_DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".gz", ".csv", ".tsv", ".toml", ".log")


class SinkError(WirevetError):
    """The sink cannot be read, written or locked."""


@dataclass(frozen=True)
class Stored:
    health: Health
    figures: dict[str, SourceReadings]
    since: float
    """From when a source that was never seen counts as absent."""
    expires_at: float | None
    host: str = os.uname().nodename


class Sink:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._markdown = path.resolve()  # a link keeps pointing at the file that is replaced
        self._json = path if path.name.endswith(".wirevet.json") else _beside(path, "json")
        self._lock = _beside(self._markdown, "lock")
        self._block = b""

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(self._lock, thread_local=False)
        with self._writing():
            self._require_prose()
            with suppress(FileExistsError):  # a file in the way is reported more clearly below
                self._markdown.parent.mkdir(parents=True, exist_ok=True)
            self._lock.touch()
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
        times = {"written_at": timestamp(now), "expires_at": timestamp(stored.expires_at)}
        sources = {name: each._asdict() for name, each in stored.figures.items()}
        record = {"format_version": FORMAT_VERSION, **times, **stored.health}
        record["state"] = {"since": stored.since, "host": stored.host, "sources": sources}
        self._block = markdown.render(stored.health, str(self.path), *times.values())
        self.restore_block()
        with self._writing():
            _replace(self._json, orjson.dumps(record, option=orjson.OPT_INDENT_2) + b"\n")

    def restore_block(self) -> bool:
        """Put the block last written into the Markdown file, unless it is there already."""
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
                name: SourceReadings(
                    **each | {"readings": [Reading(**r) for r in each["readings"]]}
                )
                for name, each in state["sources"].items()
            }
            health = {key: record[key] for key in ("level", "updated_at", "indicators")}
            expires_at = record["expires_at"] and seconds_of(record["expires_at"])
            return Stored(health, figures, state["since"], expires_at, state.get("host", ""))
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
            figures = _vouched_for(stored)
            absences = presence(figures, policy, stored.since, now)
            return (
                overview(figures, absences)
                if absences or figures != stored.figures
                else stored.health
            )
        if now >= stored.expires_at:
            reason = (
                f"the sink expired at {timestamp(stored.expires_at)}: its service is not running"
            )
            return unknown(stored.health, reason)
        if self._abandoned(stored):
            return unknown(stored.health, "the service that wrote the sink is not running")
        return stored.health

    def update(self, source: str, fresh: SourceReadings, policy: Policy, now: float) -> None:
        """For one-shot commands: replace the indicators that this source has just measured."""
        with self.locked():
            stored = self.read() or Stored({}, {}, now, None)
            figures = {
                name: each
                for name, each in _vouched_for(stored).items()
                if not policy.retired(name, each.last_seen, now)
            }
            earlier = figures[source].readings if source in figures else []
            figures[source] = SourceReadings(
                now, _superseded(earlier, fresh.readings), fresh.writer
            )
            health = overview(figures, presence(figures, policy, stored.since, now))
            self.write(Stored(health, figures, stored.since, None), now)

    def _require_prose(self) -> None:
        """`--sink` with its name forgotten would otherwise append Markdown to the first input."""
        if self._markdown.is_dir():
            raise SinkError(f"cannot write the sink {self.path}: it is a folder")
        if self.path.suffix.lower() in _DATA_SUFFIXES:
            raise SinkError(f"cannot write the sink {self.path}: a sink is a Markdown file")

    def _abandoned(self, stored: Stored) -> bool:
        """Whether nobody holds the lock. Only on the writer's own machine is that telling."""
        if stored.host != os.uname().nodename:
            return False
        try:
            with self._lock.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            return False
        return True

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


def _beside(path: Path, suffix: str) -> Path:
    return path.parent / f"{path.name.removesuffix('.md')}.wirevet.{suffix}"


def _superseded(earlier: list[Reading], fresh: list[Reading]) -> list[Reading]:
    """A run without data leaves trouble standing, but not a green that it did not confirm."""
    readings = {each.indicator: each for each in earlier}
    if any(each.level != "unknown" for each in fresh):
        readings.pop("input_validity", None)  # it is reported only while there is trouble
    else:
        readings = {name: each.unconfirmed() for name, each in readings.items()}
    for reading in fresh:
        old = readings.get(reading.indicator)
        if reading.level != "unknown" or not old or old.level not in ("amber", "red"):
            readings[reading.indicator] = reading
    return list(readings.values())


def _vouched_for(stored: Stored) -> dict[str, SourceReadings]:
    """The figures of a sink that no service holds, less the greens whose writer has died."""
    figures = dict(stored.figures)
    for name, each in figures.items():
        died = each.writer and stored.host == os.uname().nodename and not _is_running(each.writer)
        if died or stored.expires_at is not None:
            reason = "the process that reported it has stopped"
            figures[name] = SourceReadings(
                each.last_seen, [r.unconfirmed(reason) for r in each.readings]
            )
    return figures


def _is_running(pid: int) -> bool:
    import psutil

    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)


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
