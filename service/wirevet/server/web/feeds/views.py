"""What each view of the page shows: what memory knows now, and what the store knows of the past.

Producers' text is passed on as it is. The page makes it printable.
"""

from collections.abc import Callable
from typing import NamedTuple

from wirevet.server.web.feeds import contracts, findings, incident_rows, indicators, sources
from wirevet.server.web.feeds.past import Record
from wirevet.server.web.feeds.present import Present
from wirevet.server.web.feeds.query import Query
from wirevet.store.database import Database


class View(NamedTuple):
    past: Callable[[Database, Present, Query], Record] | None = None
    """Runs in the store's reading thread. Its result may be some seconds old when it is shown."""
    present: Callable[[Record, Present, Query], Record] = lambda past, *_: past
    """Gets that result, which is empty while the store has not answered."""


VIEWS = {
    "banner": View(),
    "overview": View(sources.read_overview, sources.overview),
    "sources": View(sources.read_list, sources.paged),
    "source": View(sources.read_source, sources.source),
    "indicator": View(indicators.read_indicator, indicators.indicator),
    "incidents": View(incident_rows.read_list, incident_rows.paged),
    "incident": View(indicators.read_incident, indicators.incident),
    "findings": View(findings.read_list),
    "rejected": View(findings.search_rejected),
    "message": View(findings.read_message),
    "contracts": View(contracts.read_list),
    "contract": View(contracts.read_one),
    "mutes": View(present=lambda _, present, query: query.paged(present.mutes_of("", ""))),
    "check": View(present=lambda _, present, __: {"contracts": present.catalog.names}),
}
