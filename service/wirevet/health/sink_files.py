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
from wirevet.health.overview import SourceReadings
from wirevet.health.readings import Reading
from wirevet.model.errors import WirevetError
from wirevet.model.health import Health
from wirevet.text.times import seconds_of, timestamp

FORMAT_VERSION = 1
HOST = os.uname().nodename

_LOCK_WAIT_SECONDS = 20
_DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".gz", ".csv", ".tsv", ".toml", ".log")


class SinkError(WirevetError):
    """The sink cannot be read, written or locked."""


@dataclass(frozen=True)
class Snapshot:
    """Health at one moment, with the readings that it was computed from."""

    health: Health
    sources: dict[str, SourceReadings]
    since: float
    """From when a source that was never seen counts as absent."""
    expires_at: float | None = None
    """Set by a service, which keeps refreshing it. What a one-shot command wrote never expires."""
    host: str = HOST


class SinkFiles:
    """Reads, writes and locks a sink's files. It does not decide what they should say."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._markdown = path.resolve()  # a link keeps pointing at the file that is replaced
        self.json_path = path if path.name.endswith(".wirevet.json") else _beside(path, "json")
        self._lock = _beside(self._markdown, "lock")
        self._block = b""

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(self._lock, thread_local=False)
        with self._writing():
            self._require_markdown()
            with suppress(FileExistsError):  # a file in the way is reported more clearly below
                self._markdown.parent.mkdir(parents=True, exist_ok=True)
            self._lock.touch()
            try:
                # A service never releases the lock, but a one-shot command soon does.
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

    def write(self, snapshot: Snapshot, now: float) -> None:
        times = {"written_at": timestamp(now), "expires_at": timestamp(snapshot.expires_at)}
        sources = {name: each._asdict() for name, each in snapshot.sources.items()}
        record = {"format_version": FORMAT_VERSION, **times, **snapshot.health.to_dict()}
        record["state"] = {"since": snapshot.since, "host": snapshot.host, "sources": sources}
        self._block = markdown.render(snapshot.health, str(self.path), *times.values())
        self.restore_block()
        with self._writing():
            _replace(self.json_path, orjson.dumps(record, option=orjson.OPT_INDENT_2) + b"\n")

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

    def read(self) -> Snapshot | None:
        try:
            data = _bytes_or_none(self.json_path)
            if data is None:
                return None
            record = orjson.loads(data)
            if record["format_version"] > FORMAT_VERSION:
                raise SinkError(f"{self.json_path} was written by a newer wirevet")
            state = record.get("state", {"since": 0, "sources": {}})
            sources = {
                name: SourceReadings(
                    **each | {"readings": [Reading(**r) for r in each["readings"]]}
                )
                for name, each in state["sources"].items()
            }
            health = Health.from_dict(record)
            expires_at = record["expires_at"] and seconds_of(record["expires_at"])
            return Snapshot(health, sources, state["since"], expires_at, state.get("host", ""))
        except OSError as error:
            raise SinkError(f"cannot read {self.json_path}: {error.strerror}") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise SinkError(f"{self.json_path} is damaged; delete it to start afresh") from None

    def is_locked(self) -> bool:
        """True if in doubt. Locks are only reliable on the machine that took them."""
        try:
            with self._lock.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            return True
        return False

    def _require_markdown(self) -> None:
        """`--sink` with its name forgotten would otherwise append Markdown to the first input."""
        if self._markdown.is_dir():
            raise SinkError(f"cannot write the sink {self.path}: it is a folder")
        if self.path.suffix.lower() in _DATA_SUFFIXES:
            raise SinkError(f"cannot write the sink {self.path}: a sink is a Markdown file")

    def _written_by_service(self) -> bool:
        with suppress(SinkError):
            snapshot = self.read()
            return bool(snapshot and snapshot.expires_at)
        return False

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SinkError(f"cannot write the sink {self.path}: {error.strerror}") from None


def _beside(path: Path, suffix: str) -> Path:
    return path.parent / f"{path.name.removesuffix('.md')}.wirevet.{suffix}"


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
