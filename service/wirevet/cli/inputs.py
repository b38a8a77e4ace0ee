"""The files that a command names, or stdin, read in pieces."""

import io
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import cast

from wirevet.cli.progress import Progress
from wirevet.inputs.files import read_pieces, unreadable
from wirevet.model.errors import InputError, WirevetError
from wirevet.model.verdicts import Finding
from wirevet.text.quoting import excerpt

STDIN = "-"


class Inputs:
    """Iterates over a command's inputs as (label, chunks of bytes).

    If reading fails part way, the error is kept in `failure`, so what was read is still reported.
    """

    def __init__(
        self, files: Sequence[str], encoding: str | None = None, *, show_progress: bool = False
    ) -> None:
        self.failure: BaseException | None = None
        self._names = _existing(files)
        self._encoding = encoding
        self.show_progress = show_progress
        self._position = 0

    def __iter__(self) -> Iterator[tuple[str, Iterator[bytes]]]:
        for name in self._names:
            if not self.failure:
                self._position += 1
                yield _label(name), self._until_failure(name)

    @property
    def are_files(self) -> bool:
        """Whether all are regular files, and not pipes, whose messages may come one at a time."""
        return all(stat.S_ISREG(os.stat(0 if n == STDIN else n).st_mode) for n in self._names)  # noqa: PTH116

    def failure_findings(self) -> list[Finding]:
        """An error finding if reading failed, so that no report of a partial input passes."""
        if not self.failure:
            return []
        message = str(self.failure) or "the check was interrupted"
        if rest := self._names[self._position :]:
            message += f"; not checked: {excerpt(', '.join(map(_label, rest)))}"
        return [Finding("input_broken_off", "error", "", message)]

    def raise_failure(self) -> None:
        if self.failure:
            raise self.failure

    def _until_failure(self, name: str) -> Iterator[bytes]:
        started = False
        try:
            for piece in _pieces(name, self._encoding, self.show_progress):
                started = True
                yield piece
        except (WirevetError, KeyboardInterrupt) as error:
            if not started:
                raise
            self.failure = error


def _existing(files: Sequence[str]) -> list[str]:
    """Fail before any work is done, rather than after the first files have been recorded."""
    if not files and (sys.stdin is None or sys.stdin.isatty()):
        raise WirevetError("name a file to check, or pipe messages in")
    for name in files:
        if name == STDIN:
            continue
        try:
            if stat.S_ISDIR(Path(name).stat().st_mode):
                raise unreadable(name, "it is a folder")
        except OSError as error:
            raise unreadable(name, error) from None
    return list(files) or [STDIN]


def _label(name: str) -> str:
    return "<stdin>" if name == STDIN else name


def _pieces(name: str, encoding: str | None, show_progress: bool) -> Iterator[bytes]:
    try:
        with ExitStack() as stack:
            raw = cast(io.BufferedReader, sys.stdin and sys.stdin.buffer)
            if name != STDIN:
                raw = stack.enter_context(Path(name).open("rb"))
            size = os.fstat(raw.fileno()).st_size if raw.seekable() else None
            progress = Progress(_label(name), size, enabled=show_progress)
            stack.callback(progress.close)
            done = 0
            for piece in read_pieces(raw, encoding):
                yield piece
                done += len(piece)
                progress.update(raw.tell() if size else done)
    except (OSError, InputError) as error:
        raise unreadable(_label(name), error) from None
