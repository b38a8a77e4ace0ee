"""A user's SQL, over views of the store.

The query runs in a private SQLite database that fetches from the store as it goes. So it cannot
change the store or see its tables, and its dialect is the same whichever database holds the data.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice, repeat
from typing import Any

import apsw
import apsw.ext

from wirevet.contracts.catalog import Catalog
from wirevet.contracts.compiled import CompiledContract, Expression
from wirevet.model.errors import WirevetError
from wirevet.store.database import Database, Row, marks
from wirevet.store.history import overall_points
from wirevet.store.quarantine import Filter, quarantined
from wirevet.store.rows import FINDING, dump
from wirevet.store.scanning import scan
from wirevet.store.virtual import VirtualTable
from wirevet.text.quoting import printable
from wirevet.text.suggestions import did_you_mean
from wirevet.text.times import timestamp

_OWN_COLUMNS = ("received_at", "source", "line", "version")
_READING = (apsw.SQLITE_SELECT, apsw.SQLITE_FUNCTION, apsw.SQLITE_RECURSIVE)
_decode = json.JSONDecoder(parse_constant=lambda _: None).decode
_QUARANTINE = "id received_at source contract line codes findings message"


def _quarantine(database: Database, wanted: Filter, newest_first: bool) -> Iterator[Row]:
    for each in quarantined(database, wanted, newest_first=newest_first):
        record = each.to_dict()
        origin = [record[key] for key in ("id", "received_at", "source", "contract", "line")]
        yield *origin, ",".join(each.codes), dump(record["findings"]).decode(), record["message"]


def _tallies(database: Database, by: str, *, findings: bool) -> list[Row]:
    """The columns `by`, which start with the hour, then the count and the newest example."""
    with database.transaction(write=False):
        rows = database.run(
            f"""SELECT {by}, total, example FROM (
                    SELECT {by}, example, sum(count) OVER (PARTITION BY {by}) AS total,
                        row_number() OVER (
                            PARTITION BY {by} ORDER BY example IS NULL, at DESC, count DESC) AS age
                    FROM tallies WHERE substr(what, 1, ?) {"=" if findings else "!="} ?) AS ranked
                WHERE age = 1 AND total > 0 ORDER BY {by}""",
            *(len(FINDING), FINDING),
        )
    return [(timestamp(hour * 3600), *rest, int(n), example) for hour, *rest, n, example in rows]


def _traffic(database: Database) -> Iterator[Row]:
    return (row[:-1] for row in _tallies(database, "hour, source, contract, what", findings=False))


def _findings(database: Database) -> Iterator[Row]:
    by = "hour, source, contract, what"
    for *origin, _, count, example in _tallies(database, by, findings=True):
        finding = json.loads(example)
        yield *origin, finding["code"], finding["severity"], count, finding["message"]


def _finding_paths(database: Database) -> Iterator[Row]:
    by = "hour, source, contract, what, path"
    for *origin, _, path, count, example in _tallies(database, by, findings=True):
        finding = json.loads(example)
        yield *origin, finding["code"], path.decode(), count, finding["message"]


def _history(database: Database) -> Iterator[Row]:
    for indicator, each in overall_points(database, 0):
        yield timestamp(each.at), indicator, each.level, each.source, each.value, each.samples


# Small enough to be copied whole.
_GENERAL: dict[str, tuple[str, Callable[[Database], Iterator[Row]]]] = {
    "traffic": ("hour source contract status count", _traffic),
    "findings": ("hour source contract code severity count example", _findings),
    "finding_paths": ("hour source contract code path count example", _finding_paths),
    "history": ("at indicator level source value samples", _history),
}


class Views:
    def __init__(self, database: Database, catalog: Catalog) -> None:
        self.columns: dict[str, list[str]] = {}
        self._database = database
        self._scratch = apsw.Connection("", statementcachesize=0)  # a temporary file
        self._scratch.config(apsw.SQLITE_DBCONFIG_DQS_DML, 1)  # "text" too, as sqlite3 allows
        self._values: dict[str, list[str]] = {}
        self._read: set[str] = set()
        with database.transaction(write=False):
            stored = database.run("SELECT DISTINCT contract, names FROM value_names")
        definitions = {name: catalog.entry(name).definition.data for name in catalog.names}
        for contract, names in (
            *((name, list(data.get("values", ()))) for name, data in definitions.items()),
            *((contract, json.loads(names)) for contract, names in sorted(stored)),
        ):
            self._values[contract] = list(dict.fromkeys(self._values.get(contract, []) + names))
        self._synonyms = {
            name: _synonyms(catalog[name], self._values[name])
            for name, data in definitions.items()
            if "migration" in data
        }
        for contract, synonyms in self._synonyms.items():
            self._values[contract] += [
                each for each in synonyms if each not in self._values[contract]
            ]
        self.columns["quarantine"] = _QUARANTINE.split()
        for name, columns, fetch in (
            ("_batches", "id received_at source contract batch", self._batches),
            ("quarantine", _QUARANTINE, partial(_quarantine, database)),
        ):
            VirtualTable(columns.split(), fetch).add_to(self._scratch, name)
        # SQLite sets such tables up at their first use, which it could not once writing is denied.
        self._scratch.execute("SELECT 1 FROM json_each('[]'), _batches, quarantine LIMIT 0")
        for name, (columns, _) in _GENERAL.items():
            self.columns[name] = columns.split()
            self._scratch.execute(f"CREATE TABLE {name} ({', '.join(map(_q, columns.split()))})")
        for contract in self._values:
            self._add_view(contract, re.sub(r"\W", "_", contract))
            self._add_view(contract, contract)
        for contract, data in definitions.items():
            if alias := data.get("view", {}).get("name"):
                self._add_view(contract, alias)

    def query(self, sql: str) -> tuple[list[str], Iterator[Row]]:
        """The names of the result's columns, and its rows."""
        scratch = self._scratch
        try:
            scratch.authorizer = self._authorize
            details = apsw.ext.query_info(scratch, sql)  # only what it reads is then fetched
            if not details.is_readonly:
                raise apsw.AuthError("not authorized")
            if (rest := details.query_remaining) and _is_statement(rest):
                raise WirevetError("a query can only be one statement")
        except (apsw.Error, ValueError, KeyError, TypeError) as error:
            raise self._explained(error) from None
        scratch.authorizer = None
        self._fetch()
        scratch.authorizer = self._authorize

        def rows() -> Iterator[Row]:
            try:
                yield from scratch.execute(details.first_query)
            except (apsw.Error, ValueError) as error:
                raise self._explained(error) from None

        result = rows()
        first = list(islice(result, 1))  # so that most errors come before any output
        return [each[0] for each in details.description], chain(first, result)

    def _add_view(self, contract: str, name: str) -> None:
        if name.lower() == "quarantine":
            return
        taken, columns = set(), []
        for column in (*_OWN_COLUMNS, *self._values[contract]):
            while column.lower() in taken:  # SQL ignores case
                column += "_"
            taken.add(column.lower())
            columns.append(column)
        cells = [f"json_extract(each.value, '$[{index}]')" for index in range(len(columns) - 2)]
        with suppress(apsw.SQLError):  # the name is taken; the contract's own is not
            self._scratch.execute(
                f"""CREATE VIEW {_q(name)} ({", ".join(map(_q, columns))}) AS
                    SELECT received_at, source, {", ".join(cells)}
                    FROM _batches CROSS JOIN json_each(batch) AS each
                    WHERE contract = '{contract}'"""
            )
            if name.isidentifier():
                self.columns[name] = columns

    def _authorize(self, action: int, table: str | None, *rest: str | None) -> int:
        if action == apsw.SQLITE_READ and table:
            self._read.add(table.lower())
            return apsw.SQLITE_OK
        return apsw.SQLITE_OK if action in _READING else apsw.SQLITE_DENY

    def _fetch(self) -> None:
        with self._scratch:
            for name in self._read & _GENERAL.keys():
                self._scratch.execute(f"DELETE FROM {name}")
                insert = f"INSERT INTO {name} VALUES ({marks(self.columns[name])})"
                self._scratch.executemany(insert, _GENERAL[name][1](self._database))

    def _batches(self, wanted: Filter, newest_first: bool) -> Iterator[Row]:
        """The accepted messages of a commit are one row, with a JSON array of their values."""
        equal = {"source": wanted.source, "contract": wanted.contract}
        stored = "id, at, source, contract, names, body"
        span = wanted.since, wanted.until
        for key, at, source, contract, names, body in scan(
            self._database, "accepted", stored, equal, span, newest_first
        ):
            lines, versions, *rest = _decode(body.decode())
            by_name: dict[str, Any] = dict(zip(_decode(names.decode()), rest, strict=True))
            for name, others in self._synonyms.get(contract, {}).items():
                for other, formula in others.items():
                    if name not in by_name and other in by_name:
                        by_name[name] = [formula(None, None, None, [], e) for e in by_name[other]]
            columns = [by_name.get(name, repeat(None)) for name in self._values.get(contract, ())]
            rows = list(zip(lines, versions, *columns, strict=False))
            batch = dump(rows[::-1] if newest_first else rows).decode()
            yield key, timestamp(at), source, contract, batch

    def _explained(self, error: Exception) -> WirevetError:
        problem, _, name = str(error).partition(": ")
        if problem == "no such table":
            hint = did_you_mean(name, self.columns) or f"; there are {', '.join(self.columns)}"
            return WirevetError(f"there is no view {printable(name)}{hint}")
        if problem == "no such column":
            columns = [each for view in self.columns.values() for each in view]
            hint = did_you_mean(name, columns) or "; a contract's view has only its [values]"
            return WirevetError(f"there is no column {printable(name)}{hint}")
        if re.search(r"not authorized|cannot modify|may not be|authorization denied", str(error)):
            return WirevetError("a query can only read: write one SELECT")
        return WirevetError(f"the query is not valid: {printable(str(error))}")


def _synonyms(contract: CompiledContract, names: list[str]) -> dict[str, dict[str, Expression]]:
    """For each name of a renamed field, how its column follows from that of another name."""
    tables = contract.definition.data.get("values", {})
    derived = {name for name, table in tables.items() if "from" in table}
    found: dict[str, dict[str, Expression]] = {}
    for name in names:
        others = contract.fields.synonyms(name) if contract.fields and name not in derived else {}
        for other in sorted(others.keys() - derived):
            found.setdefault(other, {})[name] = Expression(other, others[other])
    return found


def _is_statement(sql: str) -> bool:
    return bool(re.sub(r"--.*|(?s:/\*.*?\*/)|[\s;]", "", sql))


def _q(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
