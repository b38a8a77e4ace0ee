"""Reading what the store holds about the past."""

import json
from collections import defaultdict
from typing import Any

from wirevet.model.health import Level
from wirevet.store.database import Database
from wirevet.store.history import Point, overall_points, source_points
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


def commonest_findings(
    database: Database, since: float, limit: int | None = None, source: str = ""
) -> list[dict[str, Any]]:
    """Counted by source, contract, code and path, with the newest one's severity, message and time.

    The path `*` stands for those that were too many to count apart.
    """
    if not database.can_hold(source):
        return []
    with database.transaction(write=False):
        rows = database.run(
            """SELECT source, contract, path, total, at, example FROM (
                   SELECT source, contract, what, path, at, example,
                       sum(count) OVER (PARTITION BY source, contract, what, path) AS total,
                       row_number() OVER (
                           PARTITION BY source, contract, what, path
                           ORDER BY example IS NULL, at DESC, count DESC) AS age
                   FROM tallies
                   WHERE hour >= ? AND substr(what, 1, ?) = ? AND ? IN ('', source)) AS ranked
               WHERE age = 1 AND total > 0 AND example IS NOT NULL
               ORDER BY total DESC, source, contract, what, path""",
            *(int(since // 3600), len(FINDING), FINDING, source),
        )
    return [
        json.loads(example)
        | {"source": name, "contract": contract, "path": bytes(path).decode(errors="replace")}
        | {"count": int(count), "at": timestamp(at)}
        for name, contract, path, count, at, example in rows[:limit]
    ]


def turning_point(
    database: Database, source: str, indicator: str, level: Level, since: float
) -> Point | None:
    """The first point at a level that the source reached at `since`."""
    nearby = source_points(database, source, since, since + 60, indicator)
    return next((x for _, x in nearby if x.level == level and x.at > since - 0.01), None)


def releases(
    database: Database, source: str, since: float, until: float, limit: int
) -> list[tuple[float, str]]:
    """The last releases that the source was first seen with in that time, oldest first."""
    if not database.can_hold(source):
        return []
    found = []
    with database.transaction(write=False):
        for release, hour, latest in database.run(
            """SELECT release, min(hour), min(at) FROM tallies WHERE source = ? AND release != ''
               GROUP BY release HAVING min(at) >= ? AND min(hour) <= ?
               ORDER BY min(at) DESC LIMIT ?""",
            *(source, float(since), int(until // 3600), limit),
        ):
            # A tally knows only its last message. The rows, while they last, know the first.
            firsts = [
                database.value(
                    f"""SELECT at FROM {table} WHERE source = ? AND at BETWEEN ? AND ?
                        AND release = ? ORDER BY at LIMIT 1""",
                    *(source, 3600.0 * hour, latest, release),
                )
                for table in ("accepted", "quarantine")
            ]
            found.append((min(filter(None, firsts), default=latest), release))
    return sorted(each for each in found if since <= each[0] <= until)


def senders(database: Database, since: float) -> dict[str, list[str]]:
    """For each contract, the sources that sent messages under it."""
    with database.transaction(write=False):
        sql = "SELECT DISTINCT contract, source FROM tallies WHERE hour >= ?"
        rows = database.run(sql, int(since // 3600))
    found: dict[str, list[str]] = defaultdict(list)
    for contract, source in sorted(rows):
        found[contract].append(source)
    return dict(found)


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
