"""The rejected messages in the store."""

import json
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from wirevet.store.database import Database
from wirevet.text.times import timestamp

_PAGE_ROWS = 200
_PAGE_BYTES = 16 * 1024 * 1024


class Quarantined(NamedTuple):
    id: int
    at: float
    source: str
    contract: str
    verdict: dict[str, Any]
    body: bytes | None
    """None for a message that was too large to keep."""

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
        if self.body and record["message"].encode() != self.body:
            record["message_base64"] = b64encode(self.body).decode()
        return record


@dataclass(frozen=True)
class Filter:
    source: str | None = None
    contract: str | None = None
    code: str | None = None
    id: int | None = None


def quarantined(
    database: Database, wanted: Filter, *, newest_first: bool = False
) -> Iterator[Quarantined]:
    """A page at a time, since a long read would keep SQLite from recycling its log."""
    tests = {name: getattr(wanted, name) for name in ("source", "contract", "id")}
    tests = {name: value for name, value in tests.items() if value is not None}
    where = "".join(f" AND {name} = ?" for name in tests)
    beyond, order, position = ("<", "DESC", 2**63 - 1) if newest_first else (">", "ASC", 0)
    while True:
        with database.transaction(write=False):
            page = database.run(
                f"""SELECT * FROM quarantine WHERE id {beyond} ?{where}
                    ORDER BY id {order} LIMIT {_page_rows(database, beyond, order, position)}""",
                position,
                *tests.values(),
            )
        if not page:
            return
        for position, at, source, contract, verdict, body in page:
            message = Quarantined(position, at, source, contract, json.loads(verdict), body)
            if wanted.code is None or wanted.code in message.codes:
                yield message


def _page_rows(database: Database, beyond: str, order: str, position: int) -> int:
    """Ids count bytes, so they tell how many rows fit in memory."""
    ids = database.run(
        f"SELECT id FROM quarantine WHERE id {beyond} ? ORDER BY id {order} LIMIT {_PAGE_ROWS}",
        position,
    )
    return max(sum(abs(each - ids[0][0]) <= _PAGE_BYTES for (each,) in ids), 1)
