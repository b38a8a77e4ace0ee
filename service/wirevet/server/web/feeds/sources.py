"""The overview, and the views of all sources and of one."""

from wirevet.server.web.feeds import cards, findings, incident_rows
from wirevet.server.web.feeds.contracts import latest_first
from wirevet.server.web.feeds.past import Record
from wirevet.server.web.feeds.present import Present
from wirevet.server.web.feeds.query import DAY, FEW, Query
from wirevet.store import browsing
from wirevet.store.database import Database
from wirevet.store.incidents import IncidentFilter
from wirevet.store.quarantine import Filter
from wirevet.store.versions import versions_sent

_MOST_SOURCES = 50
_MOST_FINDINGS = 10


def read_overview(database: Database, present: Present, _: Query) -> Record:
    traffic = browsing.traffic(database, present.now - DAY)
    rejecting = [name for name in present.sources if traffic.get(name, {}).get("rejected")]
    troubled = [name for name in rejecting if present.sources[name]["troubles"]]
    counted = findings.counted(database, present)
    return cards.read(database, present, present.deciding(), None) | {
        "traffic": traffic,
        "incidents": incident_rows.read(database, present, IncidentFilter(most_closed=3)),
        "findings": counted[:FEW],
        "findings_omitted": len(counted[FEW:]),
        "rejected": findings.newest_rejected(database, troubled or rejecting, FEW),
    }


def overview(past: Record, present: Present, _: Query) -> Record:
    sources = _sources(past, present)
    listed = incident_rows.described(past.get("incidents", []), present)
    still_open = [each for each in listed if not each["closed_at"]]
    return {
        "incidents": still_open[:FEW],
        "incidents_omitted": len(still_open[FEW:]),
        "closed": listed[len(still_open) :],
        "indicators": cards.described(past, present, present.deciding()),
        "sources": sources[:_MOST_SOURCES],
        "sources_omitted": len(sources[_MOST_SOURCES:]),
        "findings_omitted": past.get("findings_omitted", 0),
        **{key: past.get(key, []) for key in ("findings", "rejected")},
    }


def read_source(database: Database, present: Present, query: Query) -> Record:
    name = query.name
    counted = findings.counted(database, present, name)
    return cards.read(database, present, present.of_source(name), name) | {
        "counts": browsing.traffic(database, present.now - DAY).get(name),
        "incidents": incident_rows.read(
            database, present, IncidentFilter(source=name, most_closed=3)
        ),
        "findings": counted[:_MOST_FINDINGS],
        "findings_omitted": len(counted[_MOST_FINDINGS:]),
        "rejected": findings.rejected(database, Filter(name), FEW),
        "versions": versions_sent(database, present.catalog, source=name),
    }


def source(past: Record, present: Present, query: Query) -> Record:
    return {key: past.get(key, []) for key in ("findings", "rejected")} | {
        "source": present.sources.get(query.name),
        "counts": past.get("counts"),
        "mutes": present.mutes_of(query.name, ""),
        "findings_omitted": past.get("findings_omitted", 0),
        "incidents": incident_rows.described(past.get("incidents", []), present),
        "indicators": cards.described(past, present, present.of_source(query.name)),
        "versions": latest_first(past.get("versions", []))[:FEW],
    }


def _sources(past: Record, present: Present) -> list[Record]:
    traffic = past.get("traffic", {})
    return [row | {"counts": traffic.get(name)} for name, row in present.sources.items()]


def read_list(database: Database, present: Present, _: Query) -> Record:
    return {"traffic": browsing.traffic(database, present.now - DAY)}


def paged(past: Record, present: Present, query: Query) -> Record:
    return query.paged(_sources(past, present))
