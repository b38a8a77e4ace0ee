"""Warnings about suspect rows in a ranking. No row is dropped here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean

from wirevet.model.verdicts import Verdict
from wirevet.reports.styling import plural
from wirevet.studies.table import StudyTable, is_blank
from wirevet.text.quoting import either, quote


def repeated_runs(verdicts: list[Verdict], used: dict[int, float]) -> Iterator[str]:
    lines = [
        each.line
        for each in verdicts
        if each.line in used and any(x.code == "run_repeated" for x in each.findings)
    ]
    if lines:
        yield (
            f"Warning: an earlier row has the configuration and run number of "
            f"{plural(len(lines), 'row')}, first at line {lines[0]}. "
            "A run that counts twice makes every test look more significant than it is."
        )


def incomplete_rows(table: StudyTable, used: dict[int, float], value: str) -> Iterator[str]:
    """Warn of rows with empty cells and outlying values, which are often failed runs."""
    rows = [(line, row) for line, row in zip(table.lines, table.rows, strict=True) if line in used]
    reported = set()
    for index, name in enumerate(table.names):
        gaps = frozenset(line for line, row in rows if is_blank(row[index]))
        if not name or not 0 < len(gaps) < len(used) / 2 or gaps in reported:
            continue
        mean = fmean(used[line] for line in gaps)
        others = [number for line, number in used.items() if line not in gaps]
        if not min(others) <= mean <= max(others):
            reported.add(gaps)
            yield (
                f"Warning: {name} is missing in {plural(len(gaps), 'row')}, first at line "
                f"{min(gaps)}, where {value} averages {mean:.4g}; elsewhere it runs from "
                f"{min(others):.4g} to {max(others):.4g}. "
                f"If those runs failed, leave them out with --require {quote(name)}."
            )


def lookalike_groups(names: Iterable[str]) -> Iterator[str]:
    spellings = defaultdict(list)
    for name in names:
        spellings["".join(name.casefold().split())].append(quote(name))
    for alike in spellings.values():
        if alike[1:]:
            yield (
                f"Warning: a group may be spelt {either(alike)}; "
                "each spelling is ranked on its own."
            )
