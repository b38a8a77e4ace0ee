"""What the framers hand to the parser."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from wirevet.model.verdicts import Finding

DEFAULT_MAX_BYTES = 16 * 1024 * 1024

Metadata = Mapping[str, Any]
"""What a transport says about a message, such as the name of an event."""


class Payload(NamedTuple):
    """The bytes of a message that came with metadata."""

    raw: bytes
    metadata: Metadata
    message: Any = None
    """What `raw` parses into, if that is known already and has no non-finite number."""


Frame = tuple[int, bytes | Payload | Finding]
"""A line number, and the bytes of a message or else the reason why there are none."""


def too_large(size: int, limit: int) -> Finding:
    message = f"the message has {size:,} bytes; the limit is {limit:,} (--max-message-bytes)"
    return Finding("too_large", "error", "", message)


class NonFinite(NamedTuple):
    path: tuple[str | int, ...]
    spelling: str
    """NaN, Infinity and -Infinity are not JSON; 1e999 is, but no double holds it."""


Parsed = tuple[int, bytes, Any, Sequence[NonFinite], Metadata | None]
"""Line, bytes, the message (or a Finding, if it is unreadable), its non-finite numbers, and
its metadata. A plain tuple, since one is made for every message."""

Parser = Callable[[Sequence[Frame]], Iterator[Parsed]]
