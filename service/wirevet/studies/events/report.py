"""The main columns of the event tables, for a terminal."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from wirevet.studies.columns import aligned
from wirevet.studies.events.metrics import Row
from wirevet.text.quoting import printable

_MEANS = {
    "survived": "survival_rate",
    "raw": "raw_safe_tiles",
    "adjusted": "budget_adjusted_safe_tiles",
    "false flags": "false_flag_per_trial",
    "collapses": "frontier_collapse_per_trial",
}
_RATES = {"mode": "mode", "trials": "trials", **_MEANS} | {
    "hazardous": "hazardous_reveal_rate",
    "risky": "risky_reveal_rate",
}
_MATCHED = {"mode": "mode", "minus": "baseline", "pairs": "pairs", **_MEANS}


def as_text(tables: Mapping[str, Sequence[Row]]) -> str:
    lines = ["Means per trial; raw and budget-adjusted safe tiles; hazardous and risky per reveal"]
    lines += _by_cell(tables["rates"], _RATES, left=[0])
    if tables["matched"]:
        lines += ["", "Deltas on matched seeds", *_by_cell(tables["matched"], _MATCHED, [0, 1])]
    pooled = tables["pooled_sweeps"]
    lines += ["", "Warnings before a reveal, over all cells and modes", ""]
    lines += _table(pooled, {name.replace("_", " "): name for name in pooled[0]}, [0])
    return "\n".join(map(printable, lines))


def _by_cell(rows: Sequence[Row], columns: Mapping[str, str], left: list[int]) -> list[str]:
    lines = []
    for cell, group in groupby(rows, lambda row: (row["phase"], row["preset"], row["sensor_cell"])):
        lines += ["", ":".join(cell), *_table(list(group), columns, left)]
    return lines


def _table(rows: Sequence[Row], columns: Mapping[str, str], left: list[int]) -> list[str]:
    cells = ([_shown(row[name]) for name in columns.values()] for row in rows)
    return [f"  {line}" for line in aligned([list(columns), *cells], left)]


def _shown(value: object) -> str:
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
