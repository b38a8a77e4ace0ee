"""The past of each indicator, overall and for each source.

Of every minute, the first, the worst and the last point are kept. Each replica writes rows of its
own, and a reader picks those three again from all of them. A source also keeps the points at
which its level changed.
"""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from wirevet.model.health import RANK, Health, IndicatorHealth, Level, Value, value_badness
from wirevet.store.database import Database, Row
from wirevet.store.rows import dump

_MOST_TURNS = 4


class Point(NamedTuple):
    at: float
    level: Level
    value: Value
    badness: float = 0
    """Of two points at one level, the greater is the worse."""
    source: str = ""
    display: str = ""
    samples: int = 0


def notable(points: Iterable[Point]) -> list[Point]:
    """The first, the worst and the last, in order. Of equal neighbours the later stands."""
    ordered = sorted(points, key=lambda each: each.at)
    worst = max(reversed(ordered), key=lambda each: (RANK[each.level], each.badness))
    three = ordered[0], worst, ordered[-1]
    return [[*same][-1] for _, same in groupby(three, lambda each: each[1:])]


def with_turns(points: Iterable[Point]) -> list[Point]:
    """The notable ones, and the last few at which the level changed."""
    ordered = sorted(points, key=lambda each: each.at)
    turns = [after for before, after in pairwise(ordered) if after.level != before.level]
    kept = {ordered[0], *turns[-_MOST_TURNS:], *notable(ordered)}
    distinct = groupby((each for each in ordered if each in kept), lambda each: each[1:])
    return [next(same) for _, same in distinct]


class HistoryRows:
    """One replica's points of the current minute, which it writes over as they change."""

    def __init__(self, database: Database, replica: str) -> None:
        self._database = database
        self._replica = replica
        self._minute = 0
        self._overall: dict[tuple[str, Level], list[Point]] = {}
        self._by_source: dict[str, dict[str, list[Point]]] = {}
        self._recorded: dict[str, IndicatorHealth] = {}
        self._unwritten: set[str] = set()

    def record(self, health: Health, now: float) -> None:
        """Each level of an indicator has its own row, so a short red is not lost to a green."""
        if (minute := int(now // 60)) != self._minute:
            self.flush()
            self._minute, self._overall, self._by_source, self._recorded = minute, {}, {}, {}
        rows, has_new_level = [], False
        for name, each in health.indicators.items():
            shown = each.value, value_badness(each.value, each.worst), each.source, each.display
            point = Point(now, each.level, *shown, each.samples)
            held = self._overall.get((name, each.level), [])
            self._overall[name, each.level] = points = notable([*held, point])
            body = dump(_body(points))
            rows.append((minute, name, each.level, self._replica, now, each.source, body))
            if self._recorded.get(name) is each:
                continue
            self._recorded[name] = each
            for source, own in each.sources.items():
                has_new_level |= self._add(source, name, now, own.level, own.value, each.worst)
        self._write(rows, with_sources=has_new_level)

    def flush(self) -> None:
        """A source's new value waits for this, unless it is also a new level."""
        self._write([])

    def _add(
        self, source: str, indicator: str, now: float, level: Level, value: Value, worst: str
    ) -> bool:
        """Whether the level is new in this minute. An indicator without data has no points."""
        own = self._by_source.setdefault(source, {})
        held = own.get(indicator, [])
        if held[-1][1:3] == (level, value) if held else level == "unknown":
            return False
        own[indicator] = with_turns([*held, Point(now, level, value, value_badness(value, worst))])
        self._unwritten.add(source)
        return not held or held[-1].level != level

    def _write(self, overall: list[Row], *, with_sources: bool = True) -> None:
        by_source = []
        for source in self._unwritten if with_sources else ():
            own = self._by_source[source]
            body = {name: [_compact(each) for each in points] for name, points in own.items()}
            at = max(points[-1].at for points in own.values())
            by_source.append((self._minute, source, self._replica, at, dump(body)))
        if not (overall or by_source):
            return
        update = "DO UPDATE SET at = excluded.at, body = excluded.body"
        with self._database.transaction(write=True):
            self._database.insert(
                "history",
                overall,
                f"""ON CONFLICT (minute, indicator, level, replica)
                    {update}, source = excluded.source""",
            )
            self._database.insert(
                "source_history", by_source, f"ON CONFLICT (minute, source, replica) {update}"
            )
        if with_sources:
            self._unwritten.clear()


def overall_points(
    database: Database, since: float, until: float = math.inf, only: str = ""
) -> list[tuple[str, Point]]:
    """Each with its indicator, oldest first. `only` names one indicator."""
    if not database.can_hold(only):
        return []
    with database.transaction(write=False):
        rows = database.run(
            """SELECT minute, indicator, level, at, source, body FROM history
               WHERE minute BETWEEN ? AND ? AND ? IN ('', indicator)""",
            *_minutes(since, until),
            only,
        )
    gathered: dict[tuple[Any, ...], list[Point]] = defaultdict(list)
    for minute, indicator, level, at, source, body in rows:
        gathered[indicator, minute, level] += _points(level, at, source, json.loads(body))
    return _in_order(gathered, notable)


def source_points(
    database: Database, source: str, since: float, until: float = math.inf, only: str = ""
) -> list[tuple[str, Point]]:
    """As `overall_points`, but only the time, level and value are known."""
    if not database.can_hold(source):
        return []
    with database.transaction(write=False):
        sql = "SELECT minute, body FROM source_history WHERE source = ? AND minute BETWEEN ? AND ?"
        rows = database.run(sql, source, *_minutes(since, until))
    gathered: dict[tuple[Any, ...], list[Point]] = defaultdict(list)
    for minute, body in rows:
        for indicator, points in json.loads(body).items():
            if only in ("", indicator):
                gathered[indicator, minute] += (
                    Point(60 * minute + second, level, value, badness, source)
                    for second, level, value, badness in points
                )
    return _in_order(gathered, with_turns)


def _minutes(since: float, until: float) -> tuple[int, int]:
    return int(since // 60), int(min(until / 60, 2**31 - 1))


def _in_order(
    gathered: dict[tuple[Any, ...], list[Point]], pick: Callable[[list[Point]], list[Point]]
) -> list[tuple[str, Point]]:
    named = [(key[0], each) for key, points in gathered.items() for each in pick(points)]
    return sorted(named, key=lambda each: (each[1].at, each[0]))


def _compact(point: Point) -> tuple[Any, ...]:
    return round(point.at % 60, 2), point.level, point.value, point.badness


def _body(points: list[Point]) -> dict[str, Any]:
    """The last point is the row's own, as in format 1."""
    *earlier, last = points
    body = {key: getattr(last, key) for key in ("value", "display", "samples", "badness")}
    return body | {"earlier": list(map(tuple, earlier))}


def _points(level: Level, at: float, source: str, body: dict[str, Any]) -> Iterator[Point]:
    yield from map(Point._make, body.pop("earlier", ()))
    yield Point(at, level, source=source, **body)
