"""Terminal colours and small text helpers for reports."""

import os
from typing import TextIO

import click

from wirevet.model.verdicts import Counts

_COLORS = {
    "green": "green",
    "amber": "yellow",
    "red": "red",
    "unknown": "bright_black",
    "error": "red",
    "warning": "yellow",
    "info": "cyan",
}


class Painter:
    """Colours text if the output is a terminal. It honours NO_COLOR and FORCE_COLOR."""

    def __init__(self, out: TextIO) -> None:
        terminal = out.isatty() and os.environ.get("TERM") != "dumb"
        self._on = not os.environ.get("NO_COLOR") and (
            terminal or bool(os.environ.get("FORCE_COLOR"))
        )

    def __call__(self, text: str, color: str | None = None, *, bold: bool = False) -> str:
        """`color` is a level, a severity or a colour's name."""
        if not self._on:
            return text
        return click.style(text, fg=color and _COLORS.get(color, color), bold=bold or None)

    def dim(self, text: str) -> str:
        return click.style(text, dim=True) if self._on else text


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tally(counts: Counts, paint: Painter | None = None) -> str:
    rejected = f"{counts.rejected:,} rejected"
    if paint and counts.rejected:
        rejected = paint(rejected, "red")
    return (
        f"{plural(counts.messages, 'message')}, {counts.accepted:,} accepted, {rejected}, "
        f"{counts.ignored:,} ignored"
    )
