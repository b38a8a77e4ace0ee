"""Rendering who sends which version."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from wirevet.reports.styling import Painter
from wirevet.text.quoting import excerpt, printable
from wirevet.text.times import seconds_of

VersionUse = dict[str, Any]
"""A record of `wirevet versions`."""

_COLORS = {"deprecated": "amber", "retired": "red", "unknown": "amber"}
_FADING = ("deprecated", "retired")
_RECENT_SECONDS = 24 * 3600
_SHOWN = 10
_HEADINGS = ("contract", "version", "source", "release", "messages", "rejected", "last seen")


def in_transition(uses: list[VersionUse], now: float) -> list[VersionUse]:
    """The last day's, of contracts that are sent in several versions or in one on its way out."""
    uses = [each for each in uses if now - seconds_of(each["last_seen"]) < _RECENT_SECONDS]
    sent: dict[str, set[tuple[int, str]]] = defaultdict(set)
    for each in uses:
        sent[each["contract"]].add((each["version"], each["status"]))
    return [each for each in uses if len(sent[each["contract"]]) > 1 or each["status"] in _FADING]


def digest(uses: Sequence[VersionUse], paint: Painter) -> list[str]:
    """A few lines for a doctor. The oldest versions come first, since their sources have to act."""
    shown = sorted(uses, key=lambda each: (each["status"] not in _FADING, each["version"]))
    rest = [f"and {len(uses) - _SHOWN:,} more; `wirevet versions` lists them"] * bool(uses[_SHOWN:])
    return [*table(shown[:_SHOWN], paint), *rest]


def table(uses: Sequence[VersionUse], paint: Painter) -> list[str]:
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
        return "no such version in the contracts"
    return printable(f"{use['status']} {use['deprecation_date']}".rstrip())
