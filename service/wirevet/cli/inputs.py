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
from wirevet.contracts.errors import WirevetError
from wirevet.contracts.text import printable

STDIN = "-"

_PIECE_BYTES = 128 * 1024


def resolve(files: Sequence[str]) -> list[str]:
    """Fail before any work is done, rather than after the first files have been recorded."""
    if not files and (sys.stdin is None or sys.stdin.isatty()):
        raise WirevetError("name a file to check, or pipe messages in")
    for name in files:
        if name == STDIN:
            continue
        try:
            if stat.S_ISDIR(Path(name).stat().st_mode):
                raise UnreadableInputError(name, "it is a folder")
        except OSError as error:
            raise UnreadableInputError(name, error.strerror) from None
    return list(files) or [STDIN]


def label(name: str) -> str:
    return "<stdin>" if name == STDIN else name


def pieces(name: str, *, show_progress: bool) -> Iterator[bytes]:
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
            progress = Progress(label(name), size, enabled=show_progress)
            stack.callback(progress.close)
            done = 0
            while piece := reader.read1(_PIECE_BYTES):
                yield piece
                done += len(piece)
                progress.update(raw.tell() if size else done)
    except EOFError:
        raise UnreadableInputError(name, "its gzip data is cut short") from None
    except zlib.error:
        raise UnreadableInputError(name, "its gzip data is damaged") from None
    except OSError as error:
        raise UnreadableInputError(
            name, error.strerror or f"its gzip data is damaged ({error})"
        ) from None


class UnreadableInputError(WirevetError):
    def __init__(self, name: str, cause: object) -> None:
        super().__init__(f"cannot read {printable(label(name))}: {cause}")
