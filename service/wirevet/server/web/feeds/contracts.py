"""The views of all contracts, and of one with those who send it."""

from wirevet.reports.contract_views import outline
from wirevet.server.web.feeds.past import Record
from wirevet.server.web.feeds.present import Present
from wirevet.server.web.feeds.query import DAY, Query
from wirevet.store import browsing
from wirevet.store.database import Database
from wirevet.store.versions import versions_sent


def read_list(database: Database, present: Present, query: Query) -> Record:
    """Those in use come first."""
    senders, catalog = browsing.senders(database, present.now - DAY), present.catalog
    return query.paged(
        [
            {"name": name, "description": catalog.entry(name).definition.description}
            | {"sources": len(senders.get(name, ()))}
            for name in sorted(catalog.names, key=lambda name: name not in senders)
        ]
    )


def read_one(database: Database, present: Present, query: Query) -> Record:
    name, catalog = query.name, present.catalog
    if name not in catalog:
        return {"contract": None}
    uses = latest_first(versions_sent(database, catalog, name))
    others = set(browsing.senders(database, present.now - DAY).get(name, ()))
    others -= {each["source"] for each in uses}
    by_version: dict[int, set[str]] = {}
    for each in uses:
        by_version.setdefault(each["version"], set()).add(each["source"])
    return {
        "contract": outline(catalog[name]),
        "senders": {str(version): len(each) for version, each in by_version.items()},
        "uses": query.paged(uses + [{"source": each} for each in sorted(others)]),
    }


def latest_first(uses: list[Record]) -> list[Record]:
    return sorted(uses, key=lambda each: each["last_seen"], reverse=True)
