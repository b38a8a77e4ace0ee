"""Reading files and stdin in pieces, through gzip when need be."""

import io
import os
import stat
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import cast

from wirevet.cli.progress import Progress
from wirevet.model.errors import WirevetError
from wirevet.model.verdicts import Finding
from wirevet.text.quoting import excerpt, printable

STDIN = "-"

PIECE_BYTES = 128 * 1024


class Inputs:
    """Iterates over (label, pieces). When one breaks off, what was read is still reported."""

    def __init__(self, files: Sequence[str], *, show_progress: bool = False) -> None:
        self.failure: BaseException | None = None
        self._names = _existing(files)
        self.show_progress = show_progress
        self._position = 0

    def __iter__(self) -> Iterator[tuple[str, Iterator[bytes]]]:
        for name in self._names:
            if not self.failure:
                self._position += 1
                yield _label(name), self._until_failure(name)

    @property
    def are_files(self) -> bool:
        """As opposed to pipes, whose messages may come one at a time."""
        return all(stat.S_ISREG(os.stat(0 if n == STDIN else n).st_mode) for n in self._names)  # noqa: PTH116

    def failure_findings(self) -> list[Finding]:
        """For the input just read, so that no report of a broken-off run passes."""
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
            for piece in _pieces(name, self.show_progress):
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
                raise _unreadable(name, "it is a folder")
        except OSError as error:
            raise _unreadable(name, error.strerror) from None
    return list(files) or [STDIN]


def _label(name: str) -> str:
    return "<stdin>" if name == STDIN else name


def _pieces(name: str, show_progress: bool) -> Iterator[bytes]:
    """Each piece as soon as it is there, so that a live pipe is checked live."""
    try:
        with ExitStack() as stack:
            raw = cast(io.BufferedReader, sys.stdin.buffer)
            if name != STDIN:
                raw = stack.enter_context(Path(name).open("rb"))
            reader: io.BufferedIOBase = raw
            if raw.peek(2).startswith(b"\x1f\x8b"):
                import gzip

                reader = stack.enter_context(gzip.GzipFile(fileobj=raw))
            size = os.fstat(raw.fileno()).st_size if raw.seekable() else None
            progress = Progress(_label(name), size, enabled=show_progress)
            stack.callback(progress.close)
            done = 0
            while piece := reader.read1(PIECE_BYTES):
                yield piece
                done += len(piece)
                progress.update(raw.tell() if size else done)
    except EOFError:
        raise _unreadable(name, "its gzip data is cut short") from None
    except (zlib.error, OSError) as error:
        raise _unreadable(
            name, getattr(error, "strerror", "") or "its gzip data is damaged"
        ) from None


def _unreadable(name: str, cause: object) -> WirevetError:
    return WirevetError(f"cannot read {printable(_label(name))}: {cause}")
