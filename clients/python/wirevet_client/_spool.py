"""Batches that wait on disk for a service: a folder, with one file each.

A file's name is its place in the order and its batch id. It holds a header, then the request
as it will be sent. Processes may share a folder: if two ever send the same file, the batch id
makes it count once. So the locks here only save work, and nobody waits long for one.
"""

import os
import re
import struct
import threading
import time
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from google.protobuf.message import DecodeError

from .v1 import validation_pb2 as pb

FORMAT_VERSION = 1

_MAGIC = b"wirevet-spool\n"
_HEADER = struct.Struct(f">{len(_MAGIC)}sHI")  # magic, format version, CRC-32 of the request
_USAGE = struct.Struct(">qq")  # bytes in use, and the newest place in the order
_NAME = re.compile(r"([0-8]\d{18})-([\w-]+)\.(batch|part|damaged)", re.ASCII)
_BLOCK_BYTES = 4096
_LOCK_WAIT_SECONDS = 1.0


class SpoolError(Exception):
    """The folder, or one file, cannot be used as it is."""


class DamagedFileError(SpoolError):
    """A file was torn or altered, and has been set aside."""


class SpooledBatch(NamedTuple):
    name: str
    batch_id: str


class Spool:
    """A folder of undelivered batches, which outlives the process and may be shared.

    Any thread may add and scan. One thread takes entries, from the front of `waiting`.
    """

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.folder = folder.absolute()
        self._max_bytes = max_bytes
        self._skipped: set[SpooledBatch] = set()
        self.reset_after_fork()
        self.scan()

    def reset_after_fork(self) -> None:
        self.waiting: deque[SpooledBatch] = deque()
        self._lock = threading.RLock()

    def scan(self) -> None:
        """When nothing is known to wait, looks for what other processes have left."""
        with self._lock:
            if self.waiting:
                return
            with self._failures(), self._usage_file() as usage:
                used = newest = 0
                for found in filter(None, map(_NAME.fullmatch, sorted(os.listdir(self.folder)))):  # noqa: PTH208
                    path, entry = self.folder / found[0], SpooledBatch(found[0], found[2])
                    with suppress(FileNotFoundError):
                        if found[3] == "part":  # its writer died
                            path.unlink()
                            continue
                        used, newest = used + _footprint(path.stat().st_size), int(found[1])
                        if found[3] == "batch" and entry not in self._skipped:
                            self.waiting.append(entry)
                _write_usage(usage, used, newest)

    def add(self, request: pb.ValidateRequest) -> None:
        """Returns once the batch would outlive a power cut."""
        body = request.SerializeToString()
        content = _HEADER.pack(_MAGIC, FORMAT_VERSION, zlib.crc32(body)) + body
        with self._lock, self._failures(), self._usage_file() as usage:
            used, newest = _read_usage(usage)
            if used + _footprint(len(content)) > self._max_bytes:
                raise SpoolError(f"the spool {self.folder} is full")
            place = max(time.time_ns(), newest + 1)  # the clock may go back
            path = self.folder / f"{place:019}-{request.batch_id}.batch"
            _write_atomically(path, content)
            _write_usage(usage, used + _footprint(len(content)), place)
            self.waiting.append(SpooledBatch(path.name, request.batch_id))

    @contextmanager
    def claimed(self, entry: SpooledBatch) -> Iterator[pb.ValidateRequest | None]:
        """The entry's request, or None if another process has delivered it."""
        path = self.folder / entry.name
        with self._failures():
            try:
                file = path.open("rb")
            except FileNotFoundError:
                yield None
                return
            with file, _locked(file.fileno()):
                yield _parse(path, file.read()) if path.exists() else None

    def remove(self, entry: SpooledBatch) -> None:
        path = self.folder / entry.name
        with self._lock, self._failures(), self._usage_file() as usage, suppress(FileNotFoundError):
            size = path.stat().st_size
            path.unlink()
            used, newest = _read_usage(usage)
            _write_usage(usage, max(0, used - _footprint(size)), newest)

    def skip(self, entry: SpooledBatch) -> None:
        """Leaves the file for another process."""
        self._skipped.add(entry)

    @contextmanager
    def _usage_file(self) -> Iterator[int]:
        """Lock the file of bytes in use, which saves listing the folder. A scan corrects it."""
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        descriptor = os.open(self.folder / "tally", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            with _locked(descriptor):
                yield descriptor
        finally:
            os.close(descriptor)

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SpoolError(f"cannot use the spool {self.folder}: {error.strerror}") from None


def _parse(path: Path, content: bytes) -> pb.ValidateRequest:
    with suppress(struct.error, DecodeError):
        magic, version, checksum = _HEADER.unpack_from(content)
        body = content[_HEADER.size :]
        if magic == _MAGIC and version > FORMAT_VERSION:
            raise SpoolError(f"{path} was written by a newer wirevet, and is left as it is")
        if (magic, version, checksum) == (_MAGIC, FORMAT_VERSION, zlib.crc32(body)) and body:
            return pb.ValidateRequest.FromString(body)
    aside = path.rename(path.with_suffix(".damaged"))
    raise DamagedFileError(f"a spooled batch is damaged, and is set aside as {aside}")


def _write_atomically(path: Path, content: bytes) -> None:
    part = path.with_suffix(".part")
    try:
        with os.fdopen(os.open(part, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        part.rename(path)
    except OSError:
        part.unlink(missing_ok=True)
        raise
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _read_usage(descriptor: int) -> tuple[int, int]:
    return _USAGE.unpack(os.pread(descriptor, _USAGE.size, 0).ljust(_USAGE.size, b"\0"))


def _write_usage(descriptor: int, used: int, newest: int) -> None:
    os.pwrite(descriptor, _USAGE.pack(used, newest), 0)


def _footprint(size: int) -> int:
    return -(-size // _BLOCK_BYTES) * _BLOCK_BYTES


@contextmanager
def _locked(descriptor: int) -> Iterator[None]:
    """Goes ahead without the lock if its holder keeps it for long, as a frozen one would."""
    import fcntl  # here, so that the rest of the client works where there is none

    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    while time.monotonic() < deadline:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            time.sleep(0.002)
    try:
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing would not do: a forked child may share it
