"""Rendering who sends which version."""

from collections import defaultdict
from typing import Any

from wirevet.reports.styling import Painter
from wirevet.text.quoting import excerpt, printable

VersionUse = dict[str, Any]
"""A record of `wirevet versions`."""

_COLORS = {"deprecated": "amber", "retired": "red", "unknown": "amber"}
_HEADINGS = ("contract", "version", "source", "release", "messages", "rejected", "last seen")


def in_transition(uses: list[VersionUse]) -> list[VersionUse]:
    """Those of the contracts of which several versions are sent, or one that is on its way out."""
    sent: dict[str, set[tuple[int, str]]] = defaultdict(set)
    for each in uses:
        sent[each["contract"]].add((each["version"], each["status"]))
    return [
        each for each in uses if len(sent[each["contract"]]) > 1 or each["status"] != "accepted"
    ]


def table(uses: list[VersionUse], paint: Painter) -> list[str]:
    rows = [_HEADINGS, *map(_cells, uses)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    heading, *lines = (
        "  ".join(
            cell.rjust(width) if name in ("messages", "rejected") else cell.ljust(width)
            for name, cell, width in zip(_HEADINGS, row, widths, strict=True)
        ).rstrip()
        for row in rows
    )
    return [
        paint.dim(heading),
        *(
            f"{line}  {paint(_standing(each), _COLORS[each['status']])}"
            if each["status"] in _COLORS
            else line
            for line, each in zip(lines, uses, strict=True)
        ),
    ]


def _cells(use: VersionUse) -> tuple[str, ...]:
    names = (excerpt(use["source"], 60), excerpt(use["release"], 40) or "-")
    counts = (f"{use['messages']:,}", f"{use['rejected']:,}")
    return printable(use["contract"]), str(use["version"]), *names, *counts, use["last_seen"]


def _standing(use: VersionUse) -> str:
    if use["status"] == "unknown":
        return "not in the contracts in force"
    return printable(f"{use['status']} {use['deprecation_date']}".rstrip())
