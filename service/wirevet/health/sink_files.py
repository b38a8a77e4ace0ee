"""The files that a doctor polls: Markdown for people, and JSON beside it for programs."""

import fcntl
import os
import secrets
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from wirevet._memo import MemoByName
from wirevet._stamps import Stamp, stamp
from wirevet.health import markdown
from wirevet.health.overview import SourceReadings
from wirevet.health.readings import Reading
from wirevet.health.sink_block import END, block_span, with_block
from wirevet.model.errors import WirevetError
from wirevet.model.health import Health, read_causes
from wirevet.text.times import seconds_of, timestamp

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT_VERSION = 1
HOST = os.uname().nodename

_JSON_SUFFIX = ".wirevet.json"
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
    written_at: float = 0
    """Known only of a snapshot that was read from a sink."""
    degraded: Mapping[tuple[str, str], Reading] = field(default_factory=dict)
    """A running service's amber and red readings, its own too, by source and indicator."""


class SinkFiles:
    """Reads, writes and locks a sink's files. It does not decide what they should say."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.name.endswith(_JSON_SUFFIX):  # a doctor may be given either file
            self.json_path, stem = path, path.with_name(path.name.removesuffix(_JSON_SUFFIX))
            path = stem if stem.is_file() else stem.with_name(f"{stem.name}.md")
        else:
            self.json_path = _beside(path, "json")
        self._markdown = path.resolve()  # a link keeps pointing at the file that is replaced
        self._lock_path = _beside(self._markdown, "lock")
        self._lock: BaseFileLock | None = None
        self._lock_status: os.stat_result
        self._block = b""
        self._yaml_memo = markdown.YamlMemo()
        self._source_memo = MemoByName(_indented_source)
        self._stamps: dict[Path, Stamp] = {}
        """Each file as this process left it."""

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._writing():
            self._require_markdown()
            # A service never releases the lock, but a one-shot command soon does.
            self._acquire(1 if self.is_from_service() else _LOCK_WAIT_SECONDS)
        try:
            yield
        finally:
            self._release()

    def write(self, snapshot: Snapshot, now: float) -> None:
        """Call it inside `locked`. If it fails, the sink is left saying `unknown`."""
        times = timestamp(now), timestamp(snapshot.expires_at)
        self._block = markdown.render(snapshot.health, str(self.path), *times, self._yaml_memo)
        sources = self._source_memo(snapshot.sources)
        record = orjson.dumps(_record(snapshot, sources, now), option=orjson.OPT_INDENT_2) + b"\n"
        with self._updating():
            if not self._holds_lock():  # its folder was removed or replaced
                self._acquire(0)
            self._write_block()
            _replace(self.json_path, record)
            self._stamps[self.json_path] = stamp(self.json_path)

    def is_intact(self) -> bool:
        """Whether the JSON file and the lock are as the last `write` left them."""
        return self._is_unchanged(self.json_path) and self._holds_lock()

    def restore_block(self) -> bool:
        """Put the block last written back, if another program has overwritten it."""
        with self._updating():
            return not self._is_unchanged(self._markdown) and self._write_block()

    def withdraw(self, reason: str) -> None:
        """Make both files say `unknown`, in place, which works on a full disk too."""
        health, now, self._block = Health(reason=reason), time.time(), b""
        self._stamps.pop(self.json_path, None)
        with suppress(OSError):
            document = self._markdown.read_bytes()
            if span := block_span(document):
                block = markdown.render(health, str(self.path), timestamp(now), None)
                body = block.removesuffix(END.encode())
                _overwrite(self._markdown, span[0], span[1] - len(END), body)
        try:
            if old := self.read():  # its amber and red readings return with the next write
                sources = {k: each.unconfirmed(reason)._asdict() for k, each in old.sources.items()}
                record = orjson.dumps(_record(replace(old, health=health), sources, now))
                _overwrite(self.json_path, 0, self.json_path.stat().st_size, record)
        except (OSError, SinkError):
            self._release()  # which tells a doctor on this machine, at least

    def read(self) -> Snapshot | None:
        try:
            data = _bytes_or_none(self.json_path)
            if data is None:
                return None
            record = orjson.loads(data)
            if record["format_version"] > FORMAT_VERSION:
                raise SinkError(f"{self.json_path} was written by a newer wirevet")
            state = record.get("state", {"since": 0, "sources": {}})
            sources = {name: _source(each) for name, each in state["sources"].items()}
            health = Health.from_dict(record)
            expires_at = record["expires_at"] and seconds_of(record["expires_at"])
            host, written_at = state.get("host", ""), seconds_of(record["written_at"])
            return Snapshot(health, sources, state["since"], expires_at, host, written_at)
        except OSError as error:
            raise SinkError(f"cannot read {self.json_path}: {error.strerror}") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise SinkError(f"{self.json_path} is damaged; delete it to start afresh") from None

    def is_locked(self) -> bool:
        """True if in doubt. Locks are only reliable on the machine that took them."""
        try:
            with self._lock_path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return not isinstance(error, FileNotFoundError)
        return False

    def _acquire(self, seconds: float) -> None:
        from filelock import FileLock, Timeout

        self._release()
        with suppress(FileExistsError):  # a file in the way is reported more clearly below
            self._markdown.parent.mkdir(parents=True, exist_ok=True)
        self._lock_path.touch()
        lock = FileLock(self._lock_path, thread_local=False)
        try:
            lock.acquire(timeout=seconds)
        except Timeout:
            raise SinkError(
                f"a running service holds the sink {self.path}; "
                "send to it with --server, or choose another sink"
            ) from None
        self._lock, self._lock_status = lock, self._lock_path.stat()

    def _release(self) -> None:
        if self._lock:
            self._lock.release()
        self._lock = None

    def _holds_lock(self) -> bool:
        """By the file's identity, since each writer that tries for the lock changes its times."""
        with suppress(OSError):
            return bool(self._lock) and os.path.samestat(self._lock_status, self._lock_path.stat())
        return False

    def _is_unchanged(self, path: Path) -> bool:
        return self._stamps.get(path) == stamp(path)

    def _write_block(self) -> bool:
        """False if it was there already."""
        for _ in range(3):  # the other program that writes this file takes no lock
            before, document = stamp(self._markdown), _bytes_or_none(self._markdown)
            updated = with_block(document or b"", self._block)
            if updated == document:
                self._stamps[self._markdown] = before
                return False
            if _replace(self._markdown, updated, unless_changed_from=document):
                break
        return True

    @contextmanager
    def _updating(self) -> Iterator[None]:
        with self._writing():
            try:
                yield
            except OSError as error:
                if self._lock:
                    self.withdraw(f"wirevet cannot write this sink: {error.strerror}")
                raise

    def _require_markdown(self) -> None:
        """`--sink` with its name forgotten would otherwise append Markdown to the first input."""
        if self._markdown.is_dir():
            raise SinkError(f"cannot write the sink {self.path}: it is a folder")
        if self.path.suffix.lower() in _DATA_SUFFIXES:
            raise SinkError(f"cannot write the sink {self.path}: a sink is a Markdown file")

    def is_from_service(self) -> bool:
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


def _indented_source(source: SourceReadings) -> orjson.Fragment:
    """One at a time, since orjson holds the GIL. The indentation leaves room for `withdraw`."""
    text = orjson.dumps(source._asdict(), option=orjson.OPT_INDENT_2)
    return orjson.Fragment(text.replace(b"\n", b"\n      "))


def _record(snapshot: Snapshot, sources: Mapping[str, object], now: float) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "written_at": timestamp(now),
        "expires_at": timestamp(snapshot.expires_at),
        **snapshot.health.to_dict(),
        "state": {"since": snapshot.since, "host": snapshot.host, "sources": sources},
    }


def _source(record: dict[str, Any]) -> SourceReadings:
    readings = [Reading(**each | {"causes": read_causes(each)}) for each in record["readings"]]
    members: dict[str, Any] = {"judged_at": record["last_seen"], **record, "readings": readings}
    return SourceReadings(**members)


def _overwrite(path: Path, start: int, end: int, content: bytes) -> None:
    """Replace a range of the file by content and padding, so that no new space is needed."""
    with path.open("r+b", buffering=0) as file:
        if len(content) <= end - start:  # or it holds no indicator, and is unknown already
            file.seek(start)
            file.write(content[:-1].ljust(end - start - 1) + content[-1:])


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
