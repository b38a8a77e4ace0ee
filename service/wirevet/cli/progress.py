"""A progress bar on stderr, shown only on a terminal and only for a slow input."""

import itertools
import sys
import time
from contextlib import ExitStack
from typing import Any

import click

from wirevet.text.quoting import excerpt

_DELAY_SECONDS = 0.5
_ERASE_LINE_ABOVE = "\x1b[A\x1b[2K"


class Progress:
    def __init__(self, label: str, total: int | None, *, enabled: bool) -> None:
        self._label = label
        self._total = total
        self._due = time.monotonic() + _DELAY_SECONDS if enabled and sys.stderr.isatty() else None
        self._shown = ExitStack()
        self._bar: Any = None

    def update(self, done: int) -> None:
        if self._bar is None and self._due and time.monotonic() > self._due:
            self._start()
        if self._bar:
            self._bar.update(done - self._bar.pos, done)

    def close(self) -> None:
        self._shown.close()

    def _start(self) -> None:
        bar = click.progressbar(
            itertools.count(),  # for a pipe, which has no length
            length=self._total,
            label=excerpt(self._label, 30),
            item_show_func=lambda done: f"{(done or 0) / 1e6:,.1f} MB",
            width=16,
            file=sys.stderr,
        )
        self._shown.callback(click.echo, _ERASE_LINE_ABOVE, err=True, nl=False)
        self._bar = self._shown.enter_context(bar)
