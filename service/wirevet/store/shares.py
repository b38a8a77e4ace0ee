"""Health in the store: each writer has its own share of each source, and readers merge them.

A writer changes only its own rows, under a lock that bears its name, so writers never wait for
each other. Each of its commits raises its own revision, so a reader cannot miss one, in whatever
order different writers commit. The share of a writer that is gone is adopted by another.
"""

import json
import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from wirevet.health.sources import Source, Track, merge, not_after
from wirevet.store.codec import decode, encode
from wirevet.store.database import Database, Row

LOST_AFTER_SECONDS = 30

_OWN_LOCK_SECONDS = 0.2

_Parts = dict[tuple[Any, ...], Any]


@dataclass(frozen=True)
class Share:
    writer: str = field(default_factory=lambda: secrets.token_hex(6))
    revision: int = 0
    """0 until its first commit."""
    sources: dict[str, Source] = field(default_factory=dict)
    parts: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Of another writer's share: the rows of each source as they were read."""
    has_left: bool = False


class Shares:
    """This writer's share, and its copy of the others. Any thread may read `sources`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.all: tuple[Share, ...] = (Share(),)
        """This writer's comes first. Replaced, never changed."""
        self._former: set[str] = set()
        self._unchanged_since: dict[tuple[str, int], float] = {}
        self._merged: tuple[object, dict[str, list[Source]], dict[str, Source]] = (None, {}, {})

    @property
    def sources(self) -> dict[str, Source]:
        """A source that has not changed is the same object as before."""
        shares, (merged_from, before, merged) = self.all, self._merged
        if shares is not merged_from:
            by_name: dict[str, list[Source]] = {}
            for share in sorted(shares, key=lambda each: each.writer):
                for name, source in share.sources.items():
                    by_name.setdefault(name, []).append(source)
            merged = {
                name: merged[name]
                if list(map(id, each)) == list(map(id, before.get(name, ())))
                else merge(each)
                for name, each in by_name.items()
            }
            self._merged = shares, by_name, merged
        return merged

    def refresh(self, now: float) -> None:
        """Call it in a read transaction."""
        rows = self._database.run("SELECT name, revision, has_left FROM writers")
        revisions = {name: revision for name, revision, _ in rows}
        own, known = self.all[0], {each.writer: each for each in self.all[1:]}
        if revisions.get(own.writer, 0) != own.revision:
            own = self._start_afresh(own)
        others = [
            self._load(known.get(name) or Share(name), revision, bool(has_left))
            for name, revision, has_left in rows
            if name != own.writer
        ]
        shares = (own, *(_not_after(each, now) for each in others))
        if list(map(id, shares)) != list(map(id, self.all)):
            self.all = shares

    def begin(self, now: float, adopt: Iterable[str] = ()) -> "Change":
        """Call it first in a write transaction."""
        own, others = self.all[0], {each.writer: each for each in self.all[1:]}
        if own.revision and not self._claim(own):
            others[own.writer] = replace(own, revision=0)
            own = self._start_afresh(own)
            self.all = (own, *others.values())
        if not own.revision:
            self._database.lock(f"writer {own.writer}")
            self._database.run("INSERT INTO writers VALUES (?, 1, 0)", own.writer)
        sources = dict(_not_after(own, now).sources)
        for writer in self._former.union(adopt):
            if not self._database.try_lock(f"writer {writer}"):
                continue
            revision = self._database.value("SELECT revision FROM writers WHERE name = ?", writer)
            adopted = self._load(others.pop(writer, Share(writer)), revision or 0, has_left=True)
            for name, source in _not_after(adopted, now).sources.items():
                sources[name] = merge([sources[name], source]) if name in sources else source
            self._database.run("DELETE FROM writers WHERE name = ?", writer)
            for table in ("shares", "share_parts"):
                self._database.run(f"DELETE FROM {table} WHERE writer = ?", writer)
        return Change(own, sources, tuple(others.values()))

    def write(self, change: "Change") -> None:
        own = change.before
        changed = {n: s for n, s in change.sources.items() if s is not own.sources.get(n)}
        for name in own.sources.keys() - change.sources.keys():
            _delete(self._database, own.writer, name)
        write_sources(self._database, own, changed)

    def committed(self, change: "Change") -> None:
        own = Share(change.before.writer, change.before.revision + 1, change.sources)
        self.all = (own, *change.others)
        self._former.intersection_update(each.writer for each in change.others)

    def failed(self) -> None:
        """A first commit may have gone through all the same, so its name cannot be used again."""
        if not self.all[0].revision:
            self.all = (self._start_afresh(self.all[0]), *self.all[1:])

    def lost(self, now: float) -> list[str]:
        """The writers that have left, or whose revision we have seen stand still for too long."""
        before = self._unchanged_since
        self._unchanged_since = {
            (each.writer, each.revision): min(before.get((each.writer, each.revision), now), now)
            for each in self.all[1:]
        }
        return [
            each.writer
            for each in self.all[1:]
            if each.has_left
            or now - self._unchanged_since[each.writer, each.revision] >= LOST_AFTER_SECONDS
        ]

    def leave(self) -> None:
        """Call it in a change."""
        self._database.run("UPDATE writers SET has_left = 1 WHERE name = ?", self.all[0].writer)

    def forget(self, source: str) -> bool:
        """One writer at a time, so that waiting for a frozen one holds up no other."""
        database, found = self._database, False
        while True:
            with database.transaction(write=False):
                rows = database.run("SELECT writer FROM shares WHERE source = ?", source)
            deleted = 0
            for (writer,) in rows:
                with database.transaction(write=True):
                    database.lock(f"writer {writer}")
                    _delete(database, writer, source)
                    deleted += database.change(
                        "UPDATE writers SET revision = revision + 1 WHERE name = ?", writer
                    )
            found = found or bool(rows)
            if deleted == len(rows):  # or else a share was adopted meanwhile
                return found

    def _claim(self, own: Share) -> bool:
        """False if the share in the store is no longer the one in memory, or is being changed."""
        deadline = time.monotonic() + _OWN_LOCK_SECONDS
        while not self._database.try_lock(f"writer {own.writer}"):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)
        sql = "UPDATE writers SET revision = revision + 1 WHERE name = ? AND revision = ?"
        return bool(self._database.change(sql, own.writer, own.revision))

    def _start_afresh(self, own: Share) -> Share:
        """Whatever the store holds under the old name is adopted with the next commit.

        That one rule covers a commit whose outcome was unknown, a forgotten source, a share that
        was adopted while this process was frozen, and a store restored from a backup.
        """
        self._former.add(own.writer)
        return Share()

    def _load(self, known: Share, revision: int, has_left: bool) -> Share:
        """Reads only the parts that have changed."""
        if revision and revision == known.revision:
            return known
        writer, since = known.writer, known.revision if known.revision < revision else 0
        changed: dict[str, dict[str, Any]] = {}
        names = []
        for name, body in self._database.run(
            "SELECT source, CASE WHEN revision > ? THEN body END FROM shares WHERE writer = ?",
            *(since, writer),
        ):
            names.append(name)
            if body is not None:
                changed[name] = {"": decode(body)}
        for name, part, body in self._database.run(
            """SELECT source, part, CASE WHEN revision > ? THEN body END FROM share_parts
               WHERE writer = ? AND source IN (
                   SELECT source FROM shares WHERE writer = ? AND revision > ?)""",
            *(since, writer, writer, since),
        ):
            changed[name][part] = known.parts[name][part] if body is None else decode(body)
        sources = {n: _assemble(changed[n]) if n in changed else known.sources[n] for n in names}
        parts = {name: changed.get(name) or known.parts[name] for name in names}
        return Share(writer, revision, sources, parts, has_left)


@dataclass
class Change:
    before: Share
    sources: dict[str, Source]
    """What this writer's share is to become."""
    others: tuple[Share, ...]


def write_sources(database: Database, before: Share, sources: dict[str, Source]) -> None:
    """Writes only the parts that differ, as the writer's next revision."""
    writer, revision = before.writer, before.revision + 1
    heads: list[Row] = []
    changed: list[Row] = []
    gone: list[Row] = []
    for name, source in sources.items():
        old = _take_apart(before.sources[name])[1] if name in before.sources else {}
        head, new = _take_apart(source)
        heads.append((writer, name, revision, encode(head)))
        gone += [(writer, name, json.dumps(part)) for part in old.keys() - new.keys()]
        changed += [
            (writer, name, json.dumps(part), revision, encode(value))
            for part, value in new.items()
            if old.get(part) is not value
        ]
    update = "DO UPDATE SET revision = excluded.revision, body = excluded.body"
    database.run_many("DELETE FROM share_parts WHERE writer = ? AND source = ? AND part = ?", gone)
    database.insert("shares", heads, f"ON CONFLICT (writer, source) {update}")
    database.insert("share_parts", changed, f"ON CONFLICT (writer, source, part) {update}")


def _take_apart(source: Source) -> tuple[dict[str, Any], _Parts]:
    """Each entry of a dictionary is a part. The other fields, and the tracks' names, are the head.

    A part that has not changed is the same object as before.
    """
    head: dict[str, Any] = {"tracks": tuple(source.tracks)}
    parts: _Parts = {}
    for name, value in vars(source).items():
        if type(value) is not dict:
            head[name] = value
        elif name != "tracks":
            parts |= {(None, name, key): each for key, each in value.items()}
    for contract, track in source.tracks.items():
        for name, value in vars(track).items():
            for key, each in value.items():
                parts[contract, name, key] = each
    return head, parts


def _assemble(parts: dict[str, Any]) -> Source:
    source = Source(**parts[""] | {"tracks": {name: Track() for name in parts[""]["tracks"]}})
    for part in sorted(parts)[1:]:
        contract, name, key = json.loads(part)
        getattr(source if contract is None else source.tracks[contract], name)[key] = parts[part]
    return source


def _delete(database: Database, writer: str, source: str) -> None:
    for table in ("shares", "share_parts"):
        database.run(f"DELETE FROM {table} WHERE writer = ? AND source = ?", writer, source)


def _not_after(share: Share, now: float) -> Share:
    moved = {
        name: earlier
        for name, each in share.sources.items()
        if each.last_seen > now and (earlier := not_after(each, now)) is not each
    }
    return replace(share, sources=share.sources | moved) if moved else share
