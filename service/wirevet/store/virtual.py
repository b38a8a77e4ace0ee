"""Tables for SQLite whose rows are fetched from the store as a query asks for them."""

import json
import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import apsw

from wirevet.store.database import Row
from wirevet.store.quarantine import Filter
from wirevet.text.times import timestamp

Fetch = Callable[[Filter, bool], Iterator[Row]]
"""Gives rows in the order of `received_at`: with True, the newest first."""

_EQUAL = apsw.SQLITE_INDEX_CONSTRAINT_EQ
_ABOVE = {_EQUAL, apsw.SQLITE_INDEX_CONSTRAINT_GE, apsw.SQLITE_INDEX_CONSTRAINT_GT}
_BELOW = {_EQUAL, apsw.SQLITE_INDEX_CONSTRAINT_LE, apsw.SQLITE_INDEX_CONSTRAINT_LT}
_OPERATORS = {
    "id": {_EQUAL},
    "source": {_EQUAL},
    "contract": {_EQUAL},
    "received_at": _ABOVE | _BELOW,
}
_SECONDS = range(2**33)


class VirtualTable:
    """Conditions on `id`, `source`, `contract` and `received_at` narrow what `fetch` reads.

    SQLite still tests every row, so reading too many is never wrong. The methods in capitals are
    those that apsw calls; this class is both its module and its table.
    """

    def __init__(self, columns: Sequence[str], fetch: Fetch) -> None:
        self._columns = columns
        self._fetch = fetch

    def add_to(self, connection: apsw.Connection, name: str) -> None:
        module: Any = self
        connection.create_module(
            name, module, use_bestindex_object=True, eponymous_only=True, read_only=True
        )

    def Connect(self, *_: object) -> tuple[str, "VirtualTable"]:
        return f"CREATE TABLE x ({', '.join(self._columns)})", self

    def BestIndexObject(self, plan: apsw.IndexInfo) -> bool:
        used = []
        for index in range(plan.nConstraint):
            column = self._columns[plan.get_aConstraint_iColumn(index)]
            operator = plan.get_aConstraint_op(index)
            if (
                plan.get_aConstraint_usable(index)
                and operator in _OPERATORS.get(column, ())
                and plan.get_aConstraint_collation(index) == "BINARY"
            ):
                used.append((column, operator))
                plan.set_aConstraintUsage_argvIndex(index, len(used))
        if plan.nOrderBy == 1 and self._columns[plan.get_aOrderBy_iColumn(0)] == "received_at":
            plan.orderByConsumed, plan.idxNum = True, int(plan.get_aOrderBy_desc(0))
        plan.idxStr, plan.estimatedCost = json.dumps(used), 10.0 ** (6 - len(used))
        return True

    def Open(self) -> "_Cursor":
        return _Cursor(self._fetch)

    def Disconnect(self) -> None:
        pass


class _Cursor:
    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch
        self._rows: Iterator[Row] = iter(())
        self._row: Row = ()

    def Filter(self, newest_first: int, used: str, values: Sequence[Any]) -> None:
        self._rows = self._fetch(_filter(json.loads(used), values), bool(newest_first))
        self.Next()

    def Next(self) -> None:
        self._row = next(self._rows, ())

    def Eof(self) -> bool:
        return not self._row

    def Column(self, number: int) -> Any:
        return self._row[number]

    def Rowid(self) -> Any:
        return self._row[0]

    def Close(self) -> None:
        pass


def _text(seconds: int) -> str:
    return timestamp(seconds) or ""


def _filter(used: list[tuple[str, int]], values: Sequence[Any]) -> Filter:
    equal: dict[str, Any] = {}
    since, until = 0, math.inf
    for (column, operator), value in zip(used, values, strict=True):
        if type(value) is not (int if column == "id" else str):
            continue
        if column != "received_at":
            equal[column] = value
            continue
        # Times are compared as text, so any text is a bound, such as a date alone.
        if operator in _ABOVE:
            since = max(since, bisect_left(_SECONDS, value, key=_text))
        if operator in _BELOW:
            until = min(until, bisect_right(_SECONDS, value, key=_text))
    return Filter(**equal, since=since, until=until)
