"""The views with a chart: an indicator, and an incident."""

from wirevet.contracts.compiled import Indicator
from wirevet.health.readings import Reading
from wirevet.model.incidents import Incident
from wirevet.server.web.feeds import cards, charts, findings, incident_rows
from wirevet.server.web.feeds.past import Record
from wirevet.server.web.feeds.present import Present
from wirevet.server.web.feeds.query import DAY, FEW, Query
from wirevet.store import browsing, history
from wirevet.store.database import Database
from wirevet.store.incidents import IncidentFilter
from wirevet.store.quarantine import Filter

_MOST_MARKS = 40
_MARGIN_SECONDS = 120
_SPANS = (900, 3600, 6 * 3600, DAY)


def read_indicator(database: Database, present: Present, query: Query) -> Record:
    name, source = query.name, query.source
    since = present.now - (query.seconds or DAY)
    points = _points(database, name, source, since, present.now)
    if not query.seconds:  # the shortest span that shows all there is
        age = present.now - points[0].at if points else 0
        since = present.now - next((each for each in _SPANS if each >= age), DAY)
    listed = incident_rows.read(database, present, IncidentFilter("", source, name, _MOST_MARKS))
    return {
        "chart": _chart(database, present, name, source, points, listed, (since, present.now)),
        "turns": charts.turns(points) if source else [],
        "turned": cards.turning_values(database, _chosen(present, query)),
        "incidents": listed,
    }


def indicator(past: Record, present: Present, query: Query) -> Record:
    sources = [present.reading(*each) for each in present.of_indicator(query.name)]
    return {
        "reading": next(iter(cards.described(past, present, _chosen(present, query))), None),
        "chart": past.get("chart"),
        "turns": past.get("turns", []),
        "incidents": incident_rows.described(past.get("incidents", []), present)[:FEW],
        "sources": query.paged(sources),
        "mutes": present.mutes_of(query.source, query.name),
    }


def read_incident(database: Database, present: Present, query: Query) -> Record:
    listed = incident_rows.read(database, present, IncidentFilter(query.name)) if query.name else []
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
        "rejected": findings.rejected(database, during, FEW),
    }


def incident(past: Record, present: Present, _: Query) -> Record:
    shown = incident_rows.described(past.get("incidents", []), present)
    rest = {key: past.get(key) for key in ("chart", "turns", "rejected")}
    mutes = [x for each in shown for x in present.mutes_of(each["source"], each["indicator"])]
    return {"incident": next(iter(shown), None), "mutes": mutes} | rest


def _chosen(present: Present, query: Query) -> list[tuple[str, Reading]]:
    """The one reading that an indicator's view is about, if there is any."""
    readings = present.of_source(query.source) if query.source else present.deciding()
    return [each for each in readings if each[1].indicator == query.name]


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
    released: list[Record] = [
        {"at": at, "release": release, "source": each}
        for each in ([source] if source else [each for each, _ in readings[:FEW]])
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
