"""Lists of incidents, with what each one's indicator reads now."""

from dataclasses import replace

from wirevet.model.health import RANK
from wirevet.model.incidents import Incident
from wirevet.server.web.feeds.past import Record
from wirevet.server.web.feeds.present import Present
from wirevet.server.web.feeds.query import PAGE_ROWS, Query
from wirevet.store import incidents
from wirevet.store.database import Database
from wirevet.store.incidents import IncidentFilter

_EVERY = 1_000_000


def read(database: Database, present: Present, wanted: IncidentFilter) -> list[Incident]:
    return incidents.listing(database, wanted, present.now).incidents


def described(listed: list[Incident], present: Present) -> list[Record]:
    """The open ones first, by how urgent each is now, and with its reading of now."""

    def order(each: Incident) -> tuple[object, ...]:
        reading = present.snapshot.degraded.get(each.key)
        if not reading:
            return (True, -RANK[each.level], True, 0), each.key
        return present.urgency(each.source, reading), each.key

    def with_current(each: Incident) -> Record:
        reading = present.readings.get(each.source, {}).get(each.indicator)
        record = replace(each, muted=present.is_muted(*each.key)).to_dict()
        return record | {"current": reading and present.reading(each.source, reading)}

    still_open = sorted((each for each in listed if each.closed_at is None), key=order)
    closed = [each.to_dict() for each in listed if each.closed_at is not None]
    return [*map(with_current, still_open), *closed]


def read_list(database: Database, present: Present, query: Query) -> Record:
    most_closed = _EVERY if query.q else query.page * PAGE_ROWS
    wanted = IncidentFilter(source=query.source, most_closed=most_closed)
    return incidents.listing(database, wanted, present.now)._asdict()


def paged(past: Record, present: Present, query: Query) -> Record:
    return query.paged(described(past.get("incidents", []), present), past.get("closed_omitted", 0))
