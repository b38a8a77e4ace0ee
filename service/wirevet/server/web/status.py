"""What the status page shows. Text from producers is cut short and made printable here."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from itertools import islice
from typing import Any

from wirevet.model.health import RANK, Health, is_degraded, worst_level
from wirevet.reports.trends import Point, heights, thinned
from wirevet.server.state import ServiceState
from wirevet.store import browsing
from wirevet.store.database import Database, StoreError
from wirevet.store.quarantine import Filter, Quarantined, quarantined
from wirevet.text.quoting import excerpt, printable
from wirevet.text.times import seconds_of, timestamp

_MOST_SOURCES = 50
_MOST_FINDINGS = 8
_MOST_REJECTED = 8
_MESSAGE_CHARACTERS = 600
_FEWEST_BARS, _MOST_BARS = 10, 48
_PATIENCE_SECONDS = 1
_REST_FACTOR = 20

_Past = dict[str, Any]


class Status:
    """All viewers share one reading of the store, and rest between readings as they grow slow."""

    def __init__(self, state: ServiceState) -> None:
        self._state = state
        self._past: _Past = {"trends": {}, "traffic": {}, "findings": [], "rejected": []}
        self._reading: asyncio.Task[None] | None = None
        self._due_at = 0.0

    async def describe(self) -> dict[str, Any]:
        if (not self._reading or self._reading.done()) and time.monotonic() >= self._due_at:
            self._reading = asyncio.create_task(self._read())
            await asyncio.wait([self._reading], timeout=_PATIENCE_SECONDS)
        health, past = await self._state.monitor.health(), self._past
        sources = self._sources(health)
        by_level = sorted(health.indicators.items(), key=lambda each: -RANK[each[1].level])
        return {
            "now": time.time(),
            "level": health.level,
            "updated_at": timestamp(health.updated_at),
            "indicators": [
                {key: printable(getattr(each, key)) for key in ("display", "reason", "source")}
                | {"level": each.level, "updated_at": timestamp(each.updated_at)}
                | {"name": name, "trend": past["trends"].get(name)}
                for name, each in by_level
            ],
            "sources": sources[:_MOST_SOURCES],
            "sources_omitted": len(sources[_MOST_SOURCES:]),
            "findings": past["findings"],
            "rejected": past["rejected"],
        }

    async def _read(self) -> None:
        started = time.monotonic()
        with suppress(StoreError):  # store_health says so, and the earlier reading stays
            self._past = await self._state.recorder.browse(_read_past)
            self._due_at = started + min(_REST_FACTOR * (time.monotonic() - started), 30)

    def _sources(self, health: Health) -> list[dict[str, Any]]:
        """The worst first."""
        readings = self._state.monitor.snapshot.sources
        levels: dict[str, dict[str, Any]] = {source: {} for source in readings}
        for name, indicator in health.indicators.items():
            for source, reading in indicator.sources.items():
                levels.setdefault(source, {})[name] = reading.level
        rows: list[dict[str, Any]] = [
            {
                "name": printable(source),
                "level": worst_level(own.values()),
                "troubles": [name for name, level in own.items() if is_degraded(level)],
                "last_seen": timestamp(readings[source].last_seen) if source in readings else None,
                "counts": self._past["traffic"].get(source),
            }
            for source, own in levels.items()
        ]
        return sorted(rows, key=lambda each: (-RANK[each["level"]], each["name"]))


def _read_past(database: Database) -> _Past:
    now = time.time()
    since = now - browsing.DEFAULT_HISTORY_SECONDS
    newest = islice(quarantined(database, Filter(), newest_first=True), _MOST_REJECTED)
    return {
        "trends": trends(browsing.history(database, since), now),
        "traffic": browsing.traffic(database, since),
        "findings": [
            _finding(each) | {key: each[key] for key in ("contract", "count", "at")}
            for each in browsing.commonest_findings(database, since, _MOST_FINDINGS)
        ],
        "rejected": list(map(_rejected, newest)),
    }


def trends(history: browsing.History, now: float) -> dict[str, dict[str, Any]]:
    """Bars on one time axis, each the worst of its stretch. A stretch without service is a gap."""

    def age(point: Point) -> int:
        return max(int(now // 60 - seconds_of(point["at"]) // 60), 0)

    oldest = max((age(points[0]) for points in history.values()), default=0)
    minutes = max(-(-oldest // _MOST_BARS), 1)
    count = min(max(oldest // minutes + 1, _FEWEST_BARS), _MOST_BARS)
    drawn = {}
    for name, points in history.items():
        stretches = defaultdict(list)
        for point in points:
            stretches[max(count - 1 - age(point) // minutes, 0)].append(point)
        worst = [thinned(each, 1)[0] for each in stretches.values()]
        bars: list[dict[str, Any] | None] = [None] * count
        for place, point, height in zip(stretches, worst, heights(worst), strict=True):
            shown = {"display": printable(point["display"]), "height": height}
            bars[place] = shown | {"at": point["at"], "level": point["level"]}
        drawn[name] = {"seconds": count * minutes * 60, "bars": bars}
    return drawn


def _finding(finding: dict[str, Any]) -> dict[str, Any]:
    texts = {key: excerpt(finding[key]) for key in ("path", "message")}
    return texts | {"code": finding["code"], "severity": finding["severity"]}


def _rejected(message: Quarantined) -> dict[str, Any]:
    body, findings = message.body, message.verdict["findings"]
    start = (body or b"")[: 4 * _MESSAGE_CHARACTERS + 4].decode(errors="replace")
    return {
        "id": message.id,
        "at": timestamp(message.at),
        "source": printable(message.source),
        "contract": message.contract,
        "findings": [_finding(each) for each in findings[:3]],
        "findings_omitted": len(findings[3:]),
        "message": None if body is None else excerpt(start, _MESSAGE_CHARACTERS),
    }
