"""The rejected messages in the store."""

import json
import math
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from wirevet.store.database import Database
from wirevet.store.scanning import scan
from wirevet.text.times import timestamp


class Quarantined(NamedTuple):
    id: int
    at: float
    source: str
    contract: str
    release: str
    verdict: dict[str, Any]
    body: bytes | None
    """None for a message that was too large to keep, or unreadable and perhaps private."""

    @property
    def codes(self) -> list[str]:
        return [finding["code"] for finding in self.verdict["findings"]]

    def to_dict(self) -> dict[str, Any]:
        record = {
            "id": self.id,
            "received_at": timestamp(self.at),
            "source": self.source,
            "contract": self.contract or None,
            **{key: self.verdict[key] for key in ("version", "line", "findings", "masked")},
            "message": None if self.body is None else self.body.decode(errors="replace"),
        }
        if metadata := self.verdict.get("metadata"):
            record["metadata"] = metadata
        if self.body and record["message"].encode() != self.body:
            record["message_base64"] = b64encode(self.body).decode()
        return record


@dataclass(frozen=True)
class Filter:
    source: str | None = None
    contract: str | None = None
    code: str | None = None
    id: int | None = None
    since: float = 0
    until: float = math.inf
    until_id: int = 0
    """With `until`, the place of the last message that was read, newest first."""


def quarantined_sources(database: Database) -> list[str]:
    with database.transaction(write=False):
        return sorted(name for (name,) in database.run("SELECT DISTINCT source FROM quarantine"))


def quarantined(
    database: Database, wanted: Filter, *, newest_first: bool = False
) -> Iterator[Quarantined]:
    columns = "id, at, source, contract, release, verdict, body"
    equal = {name: getattr(wanted, name) for name in ("source", "contract", "id")}
    span = wanted.since, wanted.until
    rows = scan(database, "quarantine", columns, equal, span, newest_first, wanted.until_id)
    for *origin, verdict, body in rows:
        message = Quarantined._make((*origin, json.loads(verdict), body))
        if wanted.code is None or wanted.code in message.codes:
            yield message
