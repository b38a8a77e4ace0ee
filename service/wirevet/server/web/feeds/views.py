"""What each view of the page shows: what memory knows now, and what the store knows of the past.

Producers' text is passed on as it is. The page makes it printable.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from wirevet.contracts.compiled import Indicator
from wirevet.health.readings import Reading
from wirevet.model.health import RANK, is_degraded
from wirevet.model.incidents import Incident
from wirevet.reports.contract_views import outline
from wirevet.server.web.feeds import charts, findings
from wirevet.server.web.feeds.past import Record
from wirevet.server.web.feeds.present import Present
from wirevet.server.web.feeds.query import PAGE_ROWS, Query
from wirevet.store import browsing, history, incidents
from wirevet.store.database import Database
from wirevet.store.incidents import IncidentFilter
from wirevet.store.quarantine import Filter
from wirevet.store.versions import versions_sent

_DAY = browsing.DEFAULT_HISTORY_SECONDS
_MOST_SOURCES = 50
_FEW, _SEVERAL = 6, 10
_MOST_REJECTED = 5
_MOST_MARKS = 40
_EVERY = 1_000_000
_MARGIN_SECONDS = 120
_SPANS = (900, 3600, 6 * 3600, _DAY)


class View(NamedTuple):
    past: Callable[[Database, Present, Query], Record] | None = None
    """Runs in the store's reading thread. Its result may be some seconds old when it is shown."""
    present: Callable[[Record, Present, Query], Record] = lambda past, *_: past
    """Gets that result, which is empty while the store has not answered."""


def _overview_past(database: Database, present: Present, _: Query) -> Record:
    traffic = browsing.traffic(database, present.now - _DAY)
    rejecting = [name for name in present.sources if traffic.get(name, {}).get("rejected")]
    troubled = [name for name in rejecting if present.sources[name]["troubles"]]
    counted = findings.counted(database, present)
    return _of_readings(database, present, present.deciding(), None) | {
        "traffic": traffic,
        "incidents": _listing(database, present, IncidentFilter(most_closed=3)),
        "findings": counted[:_FEW],
        "findings_omitted": len(counted[_FEW:]),
        "rejected": findings.newest_rejected(database, troubled or rejecting, _FEW),
    }


def _overview(past: Record, present: Present, _: Query) -> Record:
    sources = _sources(past, present)
    listed = _incidents(past.get("incidents", []), present)
    still_open = [each for each in listed if not each["closed_at"]]
    return {
        "incidents": still_open[:_FEW],
        "incidents_omitted": len(still_open[_FEW:]),
        "closed": listed[len(still_open) :],
        "indicators": _cards(past, present, present.deciding()),
        "sources": sources[:_MOST_SOURCES],
        "sources_omitted": len(sources[_MOST_SOURCES:]),
        "findings_omitted": past.get("findings_omitted", 0),
        **{key: past.get(key, []) for key in ("findings", "rejected")},
    }


def _source_past(database: Database, present: Present, query: Query) -> Record:
    name = query.name
    counted = findings.counted(database, present, name)
    return _of_readings(database, present, present.of_source(name), name) | {
        "counts": browsing.traffic(database, present.now - _DAY).get(name),
        "incidents": _listing(database, present, IncidentFilter(source=name, most_closed=3)),
        "findings": counted[:_SEVERAL],
        "findings_omitted": len(counted[_SEVERAL:]),
        "rejected": findings.rejected(database, Filter(name), _MOST_REJECTED),
        "versions": versions_sent(database, present.catalog, source=name),
    }


def _source(past: Record, present: Present, query: Query) -> Record:
    return {key: past.get(key, []) for key in ("findings", "rejected")} | {
        "source": present.sources.get(query.name),
        "counts": past.get("counts"),
        "mutes": present.mutes_of(query.name, ""),
        "findings_omitted": past.get("findings_omitted", 0),
        "incidents": _incidents(past.get("incidents", []), present),
        "indicators": _cards(past, present, present.of_source(query.name)),
        "versions": _latest_first(past.get("versions", []))[:_FEW],
    }


def _indicator_past(database: Database, present: Present, query: Query) -> Record:
    name, source = query.name, query.source
    since = present.now - (query.seconds or _DAY)
    points = _points(database, name, source, since, present.now)
    if not query.seconds:  # the shortest span that shows all there is
        age = present.now - points[0].at if points else 0
        since = present.now - next((each for each in _SPANS if each >= age), _DAY)
    listed = _listing(database, present, IncidentFilter("", source, name, _MOST_MARKS))
    return {
        "chart": _chart(database, present, name, source, points, listed, (since, present.now)),
        "turns": charts.turns(points) if source else [],
        "turned": _turning_values(database, _chosen(present, query)),
        "incidents": listed,
    }


def _indicator(past: Record, present: Present, query: Query) -> Record:
    sources = [present.reading(*each) for each in present.of_indicator(query.name)]
    return {
        "reading": next(iter(_cards(past, present, _chosen(present, query))), None),
        "chart": past.get("chart"),
        "turns": past.get("turns", []),
        "incidents": _incidents(past.get("incidents", []), present)[:_FEW],
        "sources": query.paged(sources),
        "mutes": present.mutes_of(query.source, query.name),
    }


def _incidents_past(database: Database, present: Present, query: Query) -> Record:
    most_closed = _EVERY if query.q else query.page * PAGE_ROWS
    wanted = IncidentFilter(source=query.source, most_closed=most_closed)
    return incidents.listing(database, wanted, present.now)._asdict()


def _incident_list(past: Record, present: Present, query: Query) -> Record:
    return query.paged(
        _incidents(past.get("incidents", []), present), past.get("closed_omitted", 0)
    )


def _incident_past(database: Database, present: Present, query: Query) -> Record:
    listed = _listing(database, present, IncidentFilter(query.name)) if query.name else []
    if not listed:
        return {"incidents": []}
    [it] = listed
    began, ended = it.opening.at, it.closed_at or present.now
    margin = max((ended - began) / 4, _MARGIN_SECONDS)
    span = began - margin, min(ended + margin, present.now)
    points = _points(database, it.indicator, it.source, *span)
    during = Filter(it.source, since=began - _MARGIN_SECONDS, until=ended + 1)
    return {
        "incidents": listed,
        "chart": _chart(database, present, it.indicator, it.source, points, listed, span),
        "turns": charts.turns(points),
        "rejected": findings.rejected(database, during, _MOST_REJECTED),
    }


def _incident(past: Record, present: Present, _: Query) -> Record:
    shown = _incidents(past.get("incidents", []), present)
    rest = {key: past.get(key) for key in ("chart", "turns", "rejected")}
    mutes = [x for each in shown for x in present.mutes_of(each["source"], each["indicator"])]
    return {"incident": next(iter(shown), None), "mutes": mutes} | rest


def _contracts(database: Database, present: Present, query: Query) -> Record:
    """Those in use come first."""
    senders, catalog = browsing.senders(database, present.now - _DAY), present.catalog
    return query.paged(
        [
            {"name": name, "description": catalog.entry(name).definition.description}
            | {"sources": len(senders.get(name, ()))}
            for name in sorted(catalog.names, key=lambda name: name not in senders)
        ]
    )


def _contract(database: Database, present: Present, query: Query) -> Record:
    name, catalog = query.name, present.catalog
    if name not in catalog:
        return {"contract": None}
    uses = _latest_first(versions_sent(database, catalog, name))
    others = set(browsing.senders(database, present.now - _DAY).get(name, ()))
    others -= {each["source"] for each in uses}
    by_version: dict[int, set[str]] = {}
    for each in uses:
        by_version.setdefault(each["version"], set()).add(each["source"])
    return {
        "contract": outline(catalog[name]),
        "senders": {str(version): len(each) for version, each in by_version.items()},
        "uses": query.paged(uses + [{"source": each} for each in sorted(others)]),
    }


def _mutes(_: Record, present: Present, query: Query) -> Record:
    return query.paged(present.mutes_of("", ""))


VIEWS = {
    "banner": View(),
    "overview": View(_overview_past, _overview),
    "sources": View(
        lambda database, present, _: {"traffic": browsing.traffic(database, present.now - _DAY)},
        lambda past, present, query: query.paged(_sources(past, present)),
    ),
    "source": View(_source_past, _source),
    "indicator": View(_indicator_past, _indicator),
    "incidents": View(_incidents_past, _incident_list),
    "incident": View(_incident_past, _incident),
    "findings": View(
        lambda database, present, query: query.paged(
            findings.counted(database, present, query.source)
        )
    ),
    "rejected": View(findings.search_rejected),
    "message": View(
        lambda database, _, query: {"message": findings.whole_message(database, query.name)}
    ),
    "contracts": View(_contracts),
    "contract": View(_contract),
    "mutes": View(present=_mutes),
    "check": View(present=lambda _, present, __: {"contracts": present.catalog.names}),
}


def _sources(past: Record, present: Present) -> list[Record]:
    traffic = past.get("traffic", {})
    return [row | {"counts": traffic.get(name)} for name, row in present.sources.items()]


def _latest_first(uses: list[Record]) -> list[Record]:
    return sorted(uses, key=lambda each: each["last_seen"], reverse=True)


def _listing(database: Database, present: Present, wanted: IncidentFilter) -> list[Incident]:
    return incidents.listing(database, wanted, present.now).incidents


def _incidents(listed: list[Incident], present: Present) -> list[Record]:
    """The open ones first, by how urgent each is now, and with its reading of now."""

    def order(each: Incident) -> tuple[object, ...]:
        reading = present.snapshot.degraded.get(each.key)
        if not reading:
            return (True, -RANK[each.level], True, 0), each.key
        return present.urgency(each.source, reading), each.key

    def described(each: Incident) -> Record:
        reading = present.readings.get(each.source, {}).get(each.indicator)
        record = replace(each, muted=present.is_muted(*each.key)).to_dict()
        return record | {"current": reading and present.reading(each.source, reading)}

    still_open = sorted((each for each in listed if each.closed_at is None), key=order)
    closed = [each.to_dict() for each in listed if each.closed_at is not None]
    return [*map(described, still_open), *closed]


def _chosen(present: Present, query: Query) -> list[tuple[str, Reading]]:
    """The one reading that an indicator's view is about, if there is any."""
    readings = present.of_source(query.source) if query.source else present.deciding()
    return [each for each in readings if each[1].indicator == query.name]


def _of_readings(
    database: Database, present: Present, readings: list[tuple[str, Reading]], source: str | None
) -> Record:
    past = browsing.history(database, present.now - _DAY, source)
    return {
        "trends": charts.trends(past, present.now),
        "turned": _turning_values(database, readings),
    }


def _turning_values(
    database: Database, readings: list[tuple[str, Reading]]
) -> dict[tuple[object, ...], object]:
    values: dict[tuple[object, ...], object] = {}
    for source, each in readings:
        if is_degraded(each.level) and each.since:
            point = browsing.turning_point(database, source, each.indicator, each.level, each.since)
            values[source, each.indicator, each.since] = point and point.value
    return values


def _cards(past: Record, present: Present, readings: list[tuple[str, Reading]]) -> list[Record]:
    trends, turned = past.get("trends", {}), past.get("turned", {})
    return [
        present.reading(source, each)
        | {"trend": trends.get(each.indicator)}
        | {"turned_at_value": turned.get((source, each.indicator, each.since))}
        for source, each in readings
    ]


def _points(
    database: Database, name: str, source: str, since: float, until: float
) -> list[history.Point]:
    if source:
        return [each for _, each in history.source_points(database, source, since, until, name)]
    return [each for _, each in history.overall_points(database, since, until, name)]


def _chart(
    database: Database,
    present: Present,
    name: str,
    source: str,
    points: list[history.Point],
    listed: list[Incident],
    span: tuple[float, float],
) -> Record:
    since, until = span
    readings = present.of_indicator(name)
    own = [each for each in readings if each[0] == source]
    deciding = [each for each in present.deciding() if each[1].indicator == name]
    if until == present.now:  # the store is up to a minute behind
        current = own if source else deciding
        points = [*points, *(history.Point(until, x.level, x.value) for _, x in current)]
    definition = next(filter(None, (_definition(present, x) for _, x in own + readings)), None)
    released = [
        {"at": at, "release": release, "source": each}
        for each in ([source] if source else [each for each, _ in readings[:_FEW]])
        for at, release in browsing.releases(database, each, since, until, _MOST_MARKS)
    ]
    return {
        "since": since,
        "until": until,
        "lines": charts.lines(points, since, until),
        "description": definition.description if definition else "",
        "is_ratio": bool(definition and definition.representation == "float_0_1"),
        "thresholds": charts.thresholds(definition) if definition else [],
        "releases": sorted(released, key=lambda each: each["at"])[-_MOST_MARKS:],
        "incidents": [
            {"id": each.id, "level": each.worst.level, "since": each.opening.at}
            | {"until": each.closed_at or until}
            for each in listed[:_MOST_MARKS]
            if (each.closed_at or until) >= since
        ],
    }


def _definition(present: Present, reading: Reading) -> Indicator | None:
    contract = present.catalog.find(reading.contract)
    declared = contract.indicators if contract else ()
    return next((each for each in declared if each.name == reading.indicator), None)
