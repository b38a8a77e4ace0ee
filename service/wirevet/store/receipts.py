"""What makes a retry count once: each commit that may be repeated leaves a unique digest.

A batch has one digest. A stream with an id has one for each of its commits, numbered in order, and
the newest says how far it got. Whoever writes the next number owns the stream, so of two attempts
at one stream only one goes on.
"""

import hashlib
import json
from typing import NamedTuple

from wirevet.store.database import Database
from wirevet.store.rows import dump

_STEP_BYTES = 8


class Progress(NamedTuple):
    """How much of a stream has been recorded."""

    step: int = 0
    key: str = ""
    """Of the attempt that recorded it."""
    size: int = 0
    checksum: str = hashlib.sha256().hexdigest()
    """Of the first `size` bytes."""
    ended: bool = False


def batch_digest(source: str, batch_id: str, content: bytes) -> bytes:
    """An id used again for other messages is no retry, and dropping them would be silent."""
    digest = hashlib.sha256(dump([source, batch_id]))
    digest.update(content)
    return _prefix(source) + digest.digest()[:16]


def part_digest(batch: bytes, number: int) -> bytes:
    """For the later commits of a batch that is too large for one."""
    return batch + number.to_bytes(_STEP_BYTES)


def stream_digest(source: str, stream_id: str, step: int) -> bytes:
    digest = hashlib.sha256(dump(["stream", source, stream_id])).digest()[:16]
    return _prefix(source) + digest + step.to_bytes(_STEP_BYTES)


def digests_of(source: str) -> tuple[bytes, bytes]:
    """The lowest and the highest that a source can have."""
    return _prefix(source), _prefix(source) + b"\xff" * (16 + _STEP_BYTES)


def progress_of(database: Database, source: str, stream_id: str) -> Progress:
    with database.transaction(write=False):
        newest = database.value(
            "SELECT progress FROM receipts WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1",
            stream_digest(source, stream_id, 0),
            stream_digest(source, stream_id, 256**_STEP_BYTES - 1),
        )
    return Progress(*json.loads(newest)) if newest else Progress()


def _prefix(source: str) -> bytes:
    return hashlib.sha256(source.encode()).digest()[:8]
