"""Which run a row is. Most logs of ticks do not say, so their names or a run matrix must."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from wirevet.model.errors import WirevetError
from wirevet.reports.styling import plural
from wirevet.studies.table import StudyTable
from wirevet.text.quoting import printable, quote

Row = dict[str, Any]

# Only a number after the word "run" counts: that of window-512.csv names a configuration.
_RUN = re.compile(r"(?:^|[-_. ])run[-_ ]?([0-9]{1,18})(?![0-9])", re.IGNORECASE)
_EXTENSIONS = re.compile(r"(\.[A-Za-z][A-Za-z0-9]{1,5})?(\.gz)?$")


def give_ids(rows: list[Row]) -> None:
    """A run's own id; or the number in the name of a log that holds it alone; or its place."""
    runs_in = Counter(row["tick_log"] for row in rows)
    for place, row in enumerate(rows, 1):
        log = row["tick_log"]
        numbered = _RUN.search(Path(log).name) if runs_in[log] == 1 else None
        row.setdefault("run_id", int(numbered[1]) if numbered else place)


def join_matrix(rows: list[Row], matrix: StudyTable, carried: list[str]) -> list[str]:
    """Add to each run the cells of the matrix's row with its `run_id`. Returns warnings."""
    ids = [_key(each or "") for each in matrix.text("run_id")]
    for where, keys in (
        (matrix.label, ids),
        ("the logs", [_key(str(row["run_id"])) for row in rows]),
    ):
        if repeated := [key for key, count in Counter(keys).items() if count > 1]:
            raise WirevetError(f"two runs of {where} have the run_id {quote(repeated[0])}")
    identity = [name for name in ("configuration", "run_number") if matrix.find(name)]
    columns = {name: matrix.text(name) for name in (*identity, *carried)}
    unused = {key: index for index, key in enumerate(ids)}
    for row in rows:
        if (index := unused.pop(_key(str(row["run_id"])), None)) is None:
            run = f"run_id {quote(row['run_id'])}, of {printable(row['tick_log'])}"
            raise WirevetError(f"{matrix.label} has no row for {run}")
        if "configuration" in identity and columns["configuration"][index] is None:
            raise WirevetError(f"{matrix.label}:{matrix.lines[index]}: configuration is empty")
        row |= {name: cells[index] for name, cells in columns.items() if cells[index] is not None}
    if not unused:
        return []
    first = quote(next(iter(unused)))
    return [f"{matrix.label}: no ticks for {plural(len(unused), 'run')}, first run_id {first}"]


def give_configurations(rows: list[Row], configuration: str | None) -> None:
    """Runs without a number are counted from 1 within their configuration."""
    taken = defaultdict(set)
    for row in rows:
        row.setdefault("configuration", configuration or _configuration(row["tick_log"]))
        taken[row["configuration"]].add(str(row.get("run_number")))
    latest: Counter[str] = Counter()
    for row in rows:
        name = row["configuration"]
        while "run_number" not in row:
            latest[name] += 1
            if str(latest[name]) not in taken[name]:
                row["run_number"] = latest[name]


def _configuration(log: str) -> str:
    """The file's name up to its run number, or else its folder's."""
    path = Path(log)
    return _RUN.split(_EXTENSIONS.sub("", path.name, 1))[0] or path.resolve().parent.name or log


def _key(run_id: str) -> str:
    """A spreadsheet may write 7 as 007 or 7.0."""
    whole = re.fullmatch(r"([0-9]+)(?:[.,]0+)?", run_id)
    return (whole[1].lstrip("0") or "0") if whole else run_id
