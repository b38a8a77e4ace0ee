"""A user's SQL, over views of the store.

The query runs in a private SQLite database that fetches from the store as it goes. So it cannot
change the store or see its tables, and its dialect is the same whichever database holds the data.
"""

import json
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import repeat
from typing import Any

from wirevet.contracts.catalog import Catalog
from wirevet.model.errors import WirevetError
from wirevet.store.browsing import history_rows
from wirevet.store.database import Database, Row, StoreError
from wirevet.store.quarantine import Filter, quarantined
from wirevet.store.rows import FINDING, dump
from wirevet.text.quoting import printable
from wirevet.text.suggestions import did_you_mean
from wirevet.text.times import timestamp

_OWN_COLUMNS = ("received_at", "source", "line", "version")
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)


def _quarantine(database: Database) -> Iterator[Row]:
    for each in quarantined(database, Filter()):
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
    for indicator, at, level, source, body in history_rows(database, 0):
        point = json.loads(body)
        yield timestamp(at), indicator, level, source, point["value"], point["samples"]


_GENERAL: dict[str, tuple[str, Callable[[Database], Iterator[Row]]]] = {
    "quarantine": ("id received_at source contract line codes findings message", _quarantine),
    "traffic": ("hour source contract status count", _traffic),
    "findings": ("hour source contract code severity count example", _findings),
    "finding_paths": ("hour source contract code path count example", _finding_paths),
    "history": ("at indicator level source value samples", _history),
}


class Views:
    def __init__(self, database: Database, catalog: Catalog) -> None:
        self.columns: dict[str, list[str]] = {}
        self._database = database
        self._scratch = sqlite3.connect("", isolation_level=None)  # a temporary file
        self._values: dict[str, list[str]] = {}
        self._read: set[str] = set()
        self._failure: StoreError | None = None
        with database.transaction(write=False):
            stored = database.run("SELECT DISTINCT contract, names FROM value_names")
        definitions = {name: catalog.entry(name).definition.data for name in catalog.names}
        for contract, names in (
            *((name, list(data.get("values", ()))) for name, data in definitions.items()),
            *((contract, json.loads(names)) for contract, names in sorted(stored)),
        ):
            self._values[contract] = list(dict.fromkeys(self._values.get(contract, []) + names))
        self._scratch.execute("CREATE TABLE _batches (id, at, source, contract)")
        self._scratch.execute(
            "SELECT * FROM json_each('[]')"
        )  # set up before all writing is denied
        self._scratch.create_function("_rows", 1, self._rows)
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
            scratch.set_authorizer(self._authorize)
            scratch.execute(f"EXPLAIN {sql}")  # tells what it reads, so only that is fetched
            scratch.set_authorizer(None)
            self._fetch()
            scratch.set_authorizer(self._authorize)
            cursor = scratch.execute(sql)
        except (sqlite3.Error, ValueError) as error:
            raise self._explained(error) from None

        def rows() -> Iterator[Row]:
            try:
                yield from cursor
            except sqlite3.Error as error:
                raise self._explained(error) from None

        return [each[0] for each in cursor.description or ()], rows()

    def _add_view(self, contract: str, name: str) -> None:
        taken, columns = set(), []
        for column in (*_OWN_COLUMNS, *self._values[contract]):
            while column.lower() in taken:  # SQL ignores case
                column += "_"
            taken.add(column.lower())
            columns.append(column)
        cells = [f"json_extract(each.value, '$[{index}]')" for index in range(len(columns) - 2)]
        with suppress(sqlite3.OperationalError):  # the name is taken; the contract's own is not
            self._scratch.execute(
                f"""CREATE VIEW {_q(name)} ({", ".join(map(_q, columns))}) AS
                    SELECT at, source, {", ".join(cells)}
                    FROM _batches CROSS JOIN json_each(_rows(_batches.id)) AS each
                    WHERE contract = '{contract}'"""
            )
            if name.isidentifier():
                self.columns[name] = columns

    def _authorize(self, action: int, table: str | None, *rest: str | None) -> int:
        if action == sqlite3.SQLITE_READ and table:
            self._read.add(table.lower())
            return sqlite3.SQLITE_OK
        return sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY

    def _fetch(self) -> None:
        self._scratch.execute("BEGIN")
        if "_batches" in self._read:
            with self._database.transaction(write=False):
                rows = self._database.run(
                    "SELECT id, at, source, contract FROM accepted ORDER BY id"
                )
            self._fill("_batches", 4, ((i, timestamp(at), *rest) for i, at, *rest in rows))
        for name in self._read & _GENERAL.keys():
            self._fill(name, len(self.columns[name]), _GENERAL[name][1](self._database))
        self._scratch.execute("COMMIT")

    def _fill(self, table: str, width: int, rows: Iterator[Row]) -> None:
        self._scratch.executemany(f"INSERT INTO {table} VALUES (?{', ?' * (width - 1)})", rows)

    def _rows(self, batch: int) -> str:
        try:
            with self._database.transaction(write=False):
                found = self._database.run(
                    "SELECT contract, names, body FROM accepted WHERE id = ?", batch
                )
        except StoreError as error:
            self._failure = error
            raise
        if not found:  # retention took it while the query ran
            return "[]"
        contract, names, body = found[0]
        lines, versions, *rest = json.loads(body, parse_constant=lambda _: None)
        by_name: dict[str, Any] = dict(zip(json.loads(names), rest, strict=True))
        columns = [by_name.get(name, repeat(None)) for name in self._values.get(contract, ())]
        return dump(list(zip(lines, versions, *columns, strict=False))).decode()

    def _explained(self, error: Exception) -> WirevetError:
        problem, _, name = str(error).partition(": ")
        if problem == "no such table":
            hint = did_you_mean(name, self.columns) or f"; there are {', '.join(self.columns)}"
            return WirevetError(f"there is no view {printable(name)}{hint}")
        if problem == "no such column":
            columns = [each for view in self.columns.values() for each in view]
            return WirevetError(
                f"there is no column {printable(name)}{did_you_mean(name, columns)}"
            )
        if re.search(r"not authorized|cannot modify|may not be|authorization denied", str(error)):
            return WirevetError("a query can only read: write one SELECT")
        return self._failure or WirevetError(f"the query is not valid: {printable(str(error))}")


def _q(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
