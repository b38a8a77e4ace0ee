"""Mutes in the store."""

import hashlib
import json
from collections.abc import Callable
from functools import lru_cache

from wirevet.health.muting import Mutes
from wirevet.model.incidents import Mute
from wirevet.store.codec import decode, encode
from wirevet.store.database import Database


def mute_id(source: str | None, indicator: str | None) -> str:
    """By what it covers, so that muting again extends a mute, and a retry is harmless."""
    return hashlib.sha256(json.dumps([source, indicator]).encode()).hexdigest()[:12]


def read_mutes(database: Database) -> Mutes:
    """Call it in a transaction. It gives the same object while the rows stay the same."""
    return _decoded(tuple(body for (body,) in database.run("SELECT body FROM mutes ORDER BY id")))


def add(database: Database, mute: Mute) -> None:
    with database.transaction(write=True):
        database.insert(
            "mutes",
            [(mute.id, mute.expires_at, encode(mute))],
            "ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at, body = excluded.body",
        )


def remove(database: Database, is_wanted: Callable[[Mute], bool], now: float) -> list[Mute]:
    with database.transaction(write=True):
        removed = list(filter(is_wanted, read_mutes(database).at(now).all))
        database.run_many("DELETE FROM mutes WHERE id = ?", [(each.id,) for each in removed])
    return removed


def prune(database: Database, now: float) -> None:
    """Call it in a write transaction."""
    database.run("DELETE FROM mutes WHERE expires_at <= ?", now)


@lru_cache(maxsize=4)
def _decoded(bodies: tuple[bytes, ...]) -> Mutes:
    return Mutes(map(decode, bodies))
