"""Reading what the store holds about the past."""

import json
from collections import defaultdict
from typing import Any

from wirevet.store.database import Database
from wirevet.store.history import overall_points, source_points
from wirevet.store.rows import FINDING, STATUSES
from wirevet.text.times import timestamp

DEFAULT_HISTORY_SECONDS = 24 * 3600

History = dict[str, list[dict[str, Any]]]
"""For each indicator its points, oldest first: at, level, value, display, samples, source."""


def history(database: Database, since: float, source: str | None = None) -> History:
    """Of all sources, or of one. One source's points have no display, and no samples."""
    found = (
        overall_points(database, since)
        if source is None
        else source_points(database, source, since)
    )
    points: History = defaultdict(list)
    for indicator, each in found:
        shown = {
            key: getattr(each, key) for key in ("level", "source", "value", "display", "samples")
        }
        points[indicator].append({"at": timestamp(each.at), **shown})
    return dict(sorted(points.items()))


def commonest_findings(database: Database, since: float, limit: int) -> list[dict[str, Any]]:
    """Each has contract, count, at, and its newest example's code, severity, path and message."""
    with database.transaction(write=False):
        rows = database.run(
            """SELECT contract, what, total, at, example FROM (
                   SELECT contract, what, at, example,
                       sum(count) OVER (PARTITION BY contract, what) AS total,
                       row_number() OVER (
                           PARTITION BY contract, what
                           ORDER BY example IS NULL, at DESC, count DESC) AS age
                   FROM tallies WHERE hour >= ? AND substr(what, 1, ?) = ?) AS ranked
               WHERE age = 1 AND total > 0 AND example IS NOT NULL
               ORDER BY total DESC, contract, what LIMIT ?""",
            int(since // 3600),
            len(FINDING),
            FINDING,
            limit,
        )
    return [
        {"contract": contract, "count": int(count), "at": timestamp(at)} | json.loads(example)
        for contract, _, count, at, example in rows
    ]


def traffic(database: Database, since: float) -> dict[str, dict[str, int]]:
    """For each source, how many of its messages got each status."""
    with database.transaction(write=False):
        rows = database.run(
            """SELECT source, what, sum(count) FROM tallies WHERE hour >= ? AND what IN (?, ?, ?)
               GROUP BY source, what""",
            int(since // 3600),
            *STATUSES,
        )
    counts: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(STATUSES, 0))
    for source, status, count in rows:
        counts[source][status] = int(count)
    return dict(counts)
