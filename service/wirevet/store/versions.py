"""Which source and release sends which version of a contract."""

from typing import Any

from wirevet.contracts.catalog import Catalog
from wirevet.store.database import Database
from wirevet.text.times import timestamp


def versions_sent(
    database: Database, catalog: Catalog, contract: str = "", source: str = ""
) -> list[dict[str, Any]]:
    """A record for each contract, version, source and release, as far back as the store goes."""
    if not database.can_hold(contract + source):
        return []
    with database.transaction(write=False):
        rows = database.run(
            """SELECT contract, version, source, release, sum(count),
                   sum(CASE WHEN what = 'rejected' THEN count ELSE 0 END), max(at)
               FROM tallies
               WHERE version > 0 AND what IN ('accepted', 'rejected') AND ? IN ('', contract)
                   AND ? IN ('', source)
               GROUP BY contract, version, source, release HAVING sum(count) > 0""",
            *(contract, source),
        )
    return [
        {
            "contract": name,
            "version": version,
            "source": source,
            "release": release,
            "messages": int(messages),
            "rejected": max(int(rejected), 0),
            "last_seen": timestamp(at),
            **_standing(catalog, name, version),
        }
        for name, version, source, release, messages, rejected, at in sorted(rows)
    ]


def _standing(catalog: Catalog, name: str, version: int) -> dict[str, str]:
    versioning = catalog[name].versioning if name in catalog else None
    if versioning and version in versioning.retired:
        status = "retired"
    elif versioning and version in versioning.schemas:
        status = "deprecated" if version in versioning.deprecated else "accepted"
    else:
        status = "unknown"
    date = versioning.deprecated[version] if versioning and status == "deprecated" else ""
    return {"status": status, "deprecation_date": str(date)}
