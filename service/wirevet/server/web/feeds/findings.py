"""Findings and rejected messages, for the page."""

import csv
import io
import math
import re
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from wirevet.server.web.feeds.past import Record
from wirevet.server.web.feeds.present import Present
from wirevet.server.web.feeds.query import DAY, PAGE_ROWS, Query
from wirevet.store import browsing
from wirevet.store.database import Database
from wirevet.store.quarantine import Filter, Quarantined, quarantined
from wirevet.store.rows import OTHER_PATHS, counted_path
from wirevet.text.quoting import excerpt
from wirevet.text.times import seconds_of, timestamp

_SEVERITIES = ("error", "warning", "info")
_LISTED_FINDINGS = 3
_PREVIEW_CHARACTERS = 200
_SEARCH_SECONDS = 0.5
_ANY_PATH = ("", OTHER_PATHS.decode())


def counted(database: Database, present: Present, source: str = "") -> list[Record]:
    """Those of the last day. What is behind a red comes first, and notices last, however many."""
    blame: dict[tuple[str, str, str], tuple[bool, int]] = {}
    for (name, _), reading in present.snapshot.degraded.items():
        for cause in reading.causes:
            key, urgency = (
                (name, cause.code, counted_path(cause.path)),
                present.urgency(name, reading),
            )
            blame[key] = min(blame.get(key, urgency[:2]), urgency[:2])

    def order(each: Record) -> tuple[object, ...]:
        urgency = blame.get((each["source"], each["code"], each["path"]), (True, 0))
        return urgency, _SEVERITIES.index(each["severity"])

    since = present.now - DAY
    return sorted(browsing.commonest_findings(database, since, source=source), key=order)


def read_list(database: Database, present: Present, query: Query) -> Record:
    return query.paged(counted(database, present, query.source))


def newest_rejected(database: Database, sources: list[str], most: int) -> list[Record]:
    """The first of these sources share the room, so that a busy one cannot fill it."""
    chosen = sources[:most]
    each_most = most // max(len(chosen), 1)
    return [record for name in chosen for record in rejected(database, Filter(name), each_most)]


def rejected(database: Database, wanted: Filter, most: int) -> list[Record]:
    found = islice(quarantined(database, wanted, newest_first=True), most)
    return [_outline(each, lambda _: True) for each in found]


def search_rejected(database: Database, present: Present, query: Query) -> Record:
    """A page of them, or fewer if the search takes long. `before` says where to go on."""
    path = counted_path(query.path)

    def is_wanted(finding: Record) -> bool:
        has_path = path in _ANY_PATH or counted_path(finding["path"]) == path
        return has_path and query.code in ("", finding["code"])

    tallies = counted(database, present, query.source) if query.code else []
    tallies = [each for each in tallies if each["code"] == query.code]
    # The counts say when the last one came, which spares a search through all that came after.
    latest = [seconds_of(x["at"]) + 1 for x in tallies if is_wanted(x) or x["path"] == _ANY_PATH[1]]
    at, _, id = query.before.partition("_")
    until = float(at) if at else max(latest, default=math.inf)
    wanted = Filter(query.source or None, until=until, until_id=int(id or 0))

    rows: list[Record] = []
    last, deadline = None, time.monotonic() + _SEARCH_SECONDS
    for message in quarantined(database, wanted, newest_first=True):
        if last and (len(rows) == PAGE_ROWS or time.monotonic() > deadline):
            break
        last, findings = message, message.verdict["findings"]
        if any(map(is_wanted, findings)) and (not query.q or query.finds(_all_text(message))):
            rows.append(_outline(message, is_wanted))
    else:
        last = None
    return {
        "rejected": rows,
        "before": last and f"{last.at!r}_{last.id}",
        "searched_to": last and timestamp(last.at),
        "findings": [each for each in tallies if is_wanted(each)][:PAGE_ROWS],
    }


def read_message(database: Database, _: Present, query: Query) -> Record:
    if re.fullmatch(r"[0-9]{1,18}", query.name):
        for each in quarantined(database, Filter(id=int(query.name))):
            record = each.to_dict() | {"release": each.release}
            record.pop("message_base64", None)
            return {"message": record | {"cells": _cells(record["message"], each.verdict["table"])}}
    return {"message": None}


def _cells(row: str | None, table: Record | None) -> list[tuple[str, str]] | None:
    """A table's row means nothing without its header."""
    if row and table and table.get("header"):
        with suppress(csv.Error, ValueError):  # then it is shown as it came
            [cells] = csv.reader(io.StringIO(row), delimiter=table["delimiter"], strict=True)
            return list(zip(table["header"], cells, strict=True))
    return None


def _all_text(message: Quarantined) -> str:
    said = [x[key] for x in message.verdict["findings"] for key in ("code", "path", "message")]
    body = (message.body or b"").decode(errors="replace")
    return " ".join([message.source, message.contract, message.release, *said, body])


def _outline(message: Quarantined, is_wanted: Callable[[Record], bool]) -> Record:
    findings = sorted(
        message.verdict["findings"],
        key=lambda each: (not is_wanted(each), _SEVERITIES.index(each["severity"])),
    )
    start = (message.body or b"")[: 8 * _PREVIEW_CHARACTERS].decode(errors="replace")
    return {
        "id": message.id,
        "at": timestamp(message.at),
        "source": message.source,
        "contract": message.contract,
        "findings": [x | {"path": excerpt(x["path"])} for x in findings[:_LISTED_FINDINGS]],
        "findings_omitted": len(findings[_LISTED_FINDINGS:]),
        "message": None if message.body is None else excerpt(start, _PREVIEW_CHARACTERS),
    }
