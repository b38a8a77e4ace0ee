"""Reading messages from the store in the order of their arrival, as far as they are wanted."""

from collections.abc import Iterator, Mapping
from itertools import accumulate, takewhile

from wirevet.store.database import Database, Row, marks

_MOST_PAGE_ROWS = 500
_PAGE_BYTES = 4 * 1024 * 1024


def scan(
    database: Database,
    table: str,
    columns: str,
    equal: Mapping[str, object],
    span: tuple[float, float],
    newest_first: bool = False,
    until_id: int = 0,
) -> Iterator[Row]:
    """The rows that arrived within `span`, and have those values in `equal` that are not None.

    Newest first, the rows at the very end of the span count too if their id is below `until_id`.
    It reads a page at a time, since a long read would keep SQLite from recycling its log.
    """
    tests = {name: value for name, value in equal.items() if value is not None}
    if any("\0" in str(each) or not database.can_hold(str(each)) for each in tests.values()):
        return
    # SQLite would choose the contract's index, though a source's is the narrower.
    unindexed = {"contract": "contract || ''"} if "source" in tests else {}
    where = "".join(f" AND {unindexed.get(name, name)} = ?" for name in tests)
    if newest_first:
        where, order = f"(at, id) < (?, ?) AND at >= ?{where}", "at DESC, id DESC"
        position, end = (span[1], until_id), span[0]
    else:
        where, order = f"(at, id) > (?, ?) AND at < ?{where}", "at, id"
        position, end = (span[0], 0), span[1]
    page_rows = 8
    while True:
        with database.transaction(write=False):
            keys = database.run(
                f"SELECT at, id, size FROM {table} WHERE {where} ORDER BY {order} LIMIT ?",
                *(float(position[0]), position[1], float(end), *tests.values(), page_rows),
            )
            if not keys:
                return
            sizes = accumulate(size for *_, size in keys)
            keys = keys[: len(list(takewhile(lambda size: size < _PAGE_BYTES, sizes))) + 1]
            ids = [key[1] for key in keys]
            sql = f"SELECT id, {columns} FROM {table} WHERE id IN ({marks(ids)})"
            page = {row[0]: row[1:] for row in database.run(sql, *ids)}
        yield from map(page.__getitem__, ids)
        position, page_rows = keys[-1][:2], min(4 * page_rows, _MOST_PAGE_ROWS)
