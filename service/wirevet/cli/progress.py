"""A progress bar on stderr, shown only on a terminal and only for a slow input."""

import sys
import time
from typing import TYPE_CHECKING

from wirevet.text.quoting import printable

if TYPE_CHECKING:
    import rich.progress

_DELAY_SECONDS = 0.5


class Progress:
    def __init__(self, label: str, total: int | None, *, enabled: bool) -> None:
        self._label = label
        self._total = total
        self._due = time.monotonic() + _DELAY_SECONDS if enabled and sys.stderr.isatty() else None
        self._bar: rich.progress.Progress | None = None

    def update(self, done: int) -> None:
        if self._bar is None and self._due and time.monotonic() > self._due:
            self._bar = self._start()
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _start(self) -> "rich.progress.Progress":
        from rich import progress
        from rich.console import Console

        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.DownloadColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        bar.add_task(printable(self._label), total=self._total)
        bar.start()
        return bar
