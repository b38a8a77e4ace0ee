"""Reading a file as UTF-8 bytes. Front ends call this; the engine itself does no I/O."""

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from wirevet.inputs.compression import PIECE_BYTES, decompressed
from wirevet.inputs.encoding import transcoded
from wirevet.model.errors import InputError
from wirevet.text.quoting import printable


def read_pieces(file: io.BufferedIOBase, encoding: str | None = None) -> Iterator[bytes]:
    """Each piece as soon as it is there, so that a live pipe is checked live."""
    return transcoded(decompressed(iter(partial(file.read1, PIECE_BYTES), b"")), encoding)


def read_file(path: Path, encoding: str | None = None) -> bytes:
    try:
        with path.open("rb") as file:
            return b"".join(read_pieces(file, encoding))
    except (OSError, ValueError, InputError) as error:
        raise unreadable(str(path), error) from None


def unreadable(name: str, cause: object) -> InputError:
    return InputError(f"cannot read {printable(name)}: {getattr(cause, 'strerror', '') or cause}")
