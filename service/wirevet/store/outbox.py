"""The notifications that wait to be delivered.

A replica claims some by moving their `due_at` past the time that sending may take. If it dies,
they fall due again. Of one incident's notifications to a receiver, only the oldest can be claimed.
"""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wirevet.model.incidents import Notification
from wirevet.store.codec import decode, encode
from wirevet.store.database import Database
from wirevet.store.mutes import read_mutes

KEPT_SECONDS = 7 * 86400
"""From a row's `at`: when it was queued, or when the mute that holds it back expires."""
LONGEST_WAIT_SECONDS = 600
"""No claim or pause is longer, so a later `due_at` means that a clock was set back."""

_UNMUTED = "mute NOT IN (SELECT id FROM mutes WHERE expires_at > ?)"
_DUE = f"""receiver = ? AND due_at NOT BETWEEN ? AND ? AND {_UNMUTED} AND NOT EXISTS (
    SELECT 1 FROM outbox AS earlier WHERE earlier.receiver = outbox.receiver
    AND earlier.incident = outbox.incident AND earlier.id < outbox.id)"""


class Claimed(NamedTuple):
    row: int
    failures: int
    notification: Notification


class Backlog(NamedTuple):
    """What waits for one receiver, unless it is muted."""

    is_due: bool
    failing_since: float | None
    """Set once a notification has failed twice."""
    error: str


def add(database: Database, notifications: Iterable[Notification]) -> None:
    """Call it in a write transaction. Reminders do not pile up behind a failing receiver."""
    sql = "SELECT 1 FROM outbox WHERE receiver = ? AND incident = ? LIMIT 1"
    database.insert(
        "outbox (receiver, incident, at, body)",
        [
            (each.receiver, each.incident.id, each.at, encode(each))
            for each in notifications
            if not (each.is_reminder and database.run(sql, each.receiver, each.incident.id))
        ],
    )


def backlogs(database: Database, now: float) -> dict[str, Backlog]:
    found = {}
    with database.transaction(write=False):
        for receiver, since in database.run(
            f"""SELECT receiver, min(CASE WHEN failures > 1 THEN failing_since END)
                FROM outbox WHERE {_UNMUTED} GROUP BY receiver""",
            now,
        ):
            is_due = database.run(
                f"SELECT 1 FROM outbox WHERE {_DUE} LIMIT 1", *_due(receiver, now)
            )
            sql = "SELECT error FROM outbox WHERE receiver = ? AND failing_since = ? LIMIT 1"
            error = database.value(sql, receiver, since) if since else None
            found[receiver] = Backlog(bool(is_due), since, json.loads(error or b'""'))
    return found


def claim(database: Database, receiver: str, most: int, now: float, until: float) -> list[Claimed]:
    """What has waited longest, so that one which is always refused holds up no other."""
    claimed: list[Claimed] = []
    with database.transaction(write=True):
        if not database.try_lock(f"outbox {receiver}"):
            return []
        mutes = read_mutes(database).at(now)
        sql = f"SELECT id, failures, body FROM outbox WHERE {_DUE} ORDER BY due_at, id LIMIT ?"
        while not claimed and (rows := database.run(sql, *_due(receiver, now), most)):
            for row, failures, body in rows:
                note: Notification = decode(body)
                if mute := mutes.covering(*note.incident.key):
                    database.run(
                        "UPDATE outbox SET mute = ?, at = ? WHERE receiver = ? AND incident = ?",
                        *(mute.id, mute.expires_at, receiver, note.incident.id),
                    )
                else:
                    database.run("UPDATE outbox SET due_at = ? WHERE id = ?", until, row)
                    claimed.append(Claimed(row, failures, note))
    return claimed


def settle(
    database: Database,
    delivered: Sequence[int],
    failed: Sequence[tuple[int, str, float]],
    attempted_at: float,
) -> None:
    """`failed` has each one's row, error and next due time."""
    with database.transaction(write=True):
        database.run_many("DELETE FROM outbox WHERE id = ?", [(row,) for row in delivered])
        database.run_many(
            """UPDATE outbox SET failures = failures + 1, error = ?, due_at = ?,
                   failing_since = coalesce(failing_since, ?) WHERE id = ?""",
            [(json.dumps(error).encode(), due, attempted_at, row) for row, error, due in failed],
        )


def prune(database: Database, now: float) -> int:
    """Call it in a write transaction. Returns how many were given up."""
    return database.change("DELETE FROM outbox WHERE at < ?", now - KEPT_SECONDS)


def _due(receiver: str, now: float) -> tuple[str, float, float, float]:
    return receiver, now, now + LONGEST_WAIT_SECONDS, now
