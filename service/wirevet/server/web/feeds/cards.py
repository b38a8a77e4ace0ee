"""Readings, each with its trend and the value at which it reached its level."""

from wirevet.health.readings import Reading
from wirevet.model.health import is_degraded
from wirevet.server.web.feeds import charts
from wirevet.server.web.feeds.past import Record
from wirevet.server.web.feeds.present import Present
from wirevet.server.web.feeds.query import DAY
from wirevet.store import browsing
from wirevet.store.database import Database


def read(
    database: Database, present: Present, readings: list[tuple[str, Reading]], source: str | None
) -> Record:
    past = browsing.history(database, present.now - DAY, source)
    return {
        "trends": charts.trends(past, present.now),
        "turned": turning_values(database, readings),
    }


def turning_values(
    database: Database, readings: list[tuple[str, Reading]]
) -> dict[tuple[object, ...], object]:
    values: dict[tuple[object, ...], object] = {}
    for source, each in readings:
        if is_degraded(each.level) and each.since:
            point = browsing.turning_point(database, source, each.indicator, each.level, each.since)
            values[source, each.indicator, each.since] = point and point.value
    return values


def described(past: Record, present: Present, readings: list[tuple[str, Reading]]) -> list[Record]:
    trends, turned = past.get("trends", {}), past.get("turned", {})
    return [
        present.reading(source, each)
        | {"trend": trends.get(each.indicator)}
        | {"turned_at_value": turned.get((source, each.indicator, each.since))}
        for source, each in readings
    ]
