"""Committing one call's write, in parts if it is so large that others would wait for it."""

import asyncio
from dataclasses import replace

import structlog

from wirevet.server.recorder import Recorder
from wirevet.server.refusals import RefusedError
from wirevet.store.database import StoreError
from wirevet.store.receipts import part_digest
from wirevet.store.rows import Rows
from wirevet.store.store import PendingWrite

log = structlog.get_logger()

_COMMIT_SECONDS = 30
_HEAVY_BYTES = 256 * 1024
_PART_BYTES = 2 * 1024 * 1024
_ROW_BYTES = 200


async def commit(recorder: Recorder, entry: PendingWrite) -> bool:
    """Returns once all of it is durable: false for a retry. Cancelling undoes nothing."""
    if _weight(entry) <= _HEAVY_BYTES:
        return await _commit_part(recorder, entry)
    return await asyncio.shield(recorder.spawn(_commit_parts(recorder, entry)))


def split(entry: PendingWrite) -> list[PendingWrite]:
    """The first part has all that counts. The rejected messages that it has no room for follow.

    Each part has a digest of its own, so a retry adds just those that a crash has kept out. A
    stream's write stays whole: it is bounded already, and is not repeated when sent again.
    """
    rows = entry.rows
    assert rows
    if entry.stream:
        return [entry]
    parts, room = [replace(rows, inserts=[])], _PART_BYTES
    for table, row in rows.inserts:
        if table == "quarantine" and (room := room - row[2]) < 0:
            parts.append(Rows(rows.source, rows.at, rows.release))
            room = _PART_BYTES - row[2]
        parts[-1 if table == "quarantine" else 0].inserts.append((table, row))
    writes = [entry._replace(rows=parts[0])]
    for number, part in enumerate(parts[1:], 1):
        if digest := entry.batch and part_digest(entry.batch, number):
            part.add_receipt(digest, None)
        writes.append(PendingWrite(entry.source, entry.at, [], batch=digest, rows=part))
    return writes


async def _commit_parts(recorder: Recorder, entry: PendingWrite) -> bool:
    first, *rest = split(await recorder.prepare(entry))
    is_fresh = await _commit_part(recorder, first)
    try:
        for part in rest:
            await _commit_part(recorder, part)
    except RefusedError as error:
        if entry.batch:
            raise
        # It has been counted, and without an id a retry would count again.
        log.error("quarantine_incomplete", source=entry.source, reason=str(error))
    return is_fresh


async def _commit_part(recorder: Recorder, entry: PendingWrite) -> bool:
    try:
        async with asyncio.timeout(_COMMIT_SECONDS):
            return await recorder.submit(entry)
    except (StoreError, TimeoutError) as error:
        raise RefusedError("UNAVAILABLE", str(error) or "the store does not answer") from None


def _weight(entry: PendingWrite) -> int:
    """Roughly, the bytes to be masked and serialised. Values are estimated from the first row."""
    weight = 0
    for records in filter(None, (each.records for each in entry.updates)):
        weight += sum(len(each.raw or b"") for each in records.rejections)
        weight += _ROW_BYTES * (len(records.rejections) + records.findings.total())
        for first in records.rows[:1]:
            sizes = (len(each) if type(each) in (str, list, dict) else 8 for each in first)
            weight += len(records.rows) * sum(sizes)
    return weight
