"""Writing query results as a table, CSV, JSON or JSON Lines."""

import csv
import math
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from typing import Any, TextIO

from wirevet.reports.json_formats import to_json
from wirevet.reports.styling import plural
from wirevet.text.quoting import printable, spreadsheet_safe

Rows = Iterable[Sequence[Any]]

_ROWS_THAT_SET_WIDTHS = 1000
_WIDEST_PADDING = 60


def _table(names: list[str], rows: Rows, out: TextIO) -> None:
    rows = iter(rows)
    head = [names, *islice(rows, _ROWS_THAT_SET_WIDTHS)]
    widths = [
        min(max(len(_shown(cell)) for cell in column), _WIDEST_PADDING)
        for column in zip(*head, strict=True)
    ]
    count = 0
    for row in chain([names, ["-" * width for width in widths]], head[1:], rows):
        cells = [
            _shown(cell).rjust(width)
            if isinstance(cell, int | float)
            else _shown(cell).ljust(width)
            for cell, width in zip(row, widths, strict=True)
        ]
        print("  ".join(cells).rstrip(), file=out)
        count += 1
    print(f"({plural(count - 2, 'row')})", file=out)


def _shown(cell: Any) -> str:
    return "NULL" if cell is None else printable(str(_plain(cell)))


def _csv(names: list[str], rows: Rows, out: TextIO) -> None:
    on_terminal = out.isatty()

    def safe(cell: Any) -> object:
        cell = spreadsheet_safe(_plain(cell))
        return printable(cell) if on_terminal and isinstance(cell, str) else cell

    csv.writer(out, lineterminator="\n").writerows(map(safe, row) for row in chain([names], rows))


def _objects(names: list[str], rows: Rows) -> Iterable[str]:
    # Two columns of one name would leave only the last in an object.
    keys = [name + "_" * names[:index].count(name) for index, name in enumerate(names)]
    return (to_json(dict(zip(keys, map(_plain, row), strict=True))) for row in rows)


def _json(names: list[str], rows: Rows, out: TextIO) -> None:
    opening = "["
    for each in _objects(names, rows):
        out.write(f"{opening}\n  {each}")
        opening = ","
    out.write("[]\n" if opening == "[" else "\n]\n")


def _json_lines(names: list[str], rows: Rows, out: TextIO) -> None:
    out.writelines(f"{each}\n" for each in _objects(names, rows))


def _plain(cell: Any) -> Any:
    if isinstance(cell, float) and not math.isfinite(cell):
        return str(cell)
    return cell.hex() if isinstance(cell, bytes) else cell


WRITERS: dict[str, Callable[[list[str], Rows, TextIO], None]] = {
    "table": _table,
    "csv": _csv,
    "json": _json,
    "jsonl": _json_lines,
}
