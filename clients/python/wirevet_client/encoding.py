"""Python values to JSON bytes, without hiding the faults that a contract looks for."""

import json
from collections.abc import Iterable
from typing import Any

import orjson

# Left to `_plain`, so that both serialisers accept the same values.
_OPTIONS = orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_PASSTHROUGH_DATACLASS
_LEAVES = frozenset({float, int, str, bool})


def encode(message: object) -> bytes:
    """Bytes and str are JSON text already; anything else is serialised.

    Raises TypeError, ValueError or RecursionError for a value that JSON cannot hold.
    """
    if type(message) is not dict:  # the commonest kind skips these tests
        if isinstance(message, bytes):
            return message
        if isinstance(message, str):
            return message.encode("utf-8", "surrogatepass")
        if isinstance(message, bytearray | memoryview):
            return bytes(message)
    try:
        data = orjson.dumps(message, _plain, _OPTIONS)
    except TypeError:  # among others: an integer beyond 64 bits
        pass
    else:
        # orjson writes NaN and the infinities as null; json is slow, but keeps them visible.
        nulls = data.count(b"null")
        if not nulls or _holds_nones(message, nulls):
            return data
    try:
        return json.dumps(message, default=_plain).encode()
    except _UnwritableError as error:
        (value,) = error.args
        place = _pointer(message, value)
        problem = f"JSON cannot hold a {type(value).__name__}"
        raise TypeError(f"{problem} (at {place})" if place else problem) from None


class _UnwritableError(TypeError):
    """Its argument is the value."""


def _pointer(within: object, wanted: object) -> str | None:
    if within is wanted:
        return ""
    if isinstance(within, dict | list | tuple):
        for key, value in within.items() if isinstance(within, dict) else enumerate(within):
            if (rest := _pointer(value, wanted)) is not None:
                return f"/{key}{rest}"
    return None


def _holds_nones(message: Any, wanted: int) -> bool:
    """Whether the message has `wanted` Nones, so that no null in the output was a NaN."""
    groups: list[Iterable[Any]] = [message.values() if type(message) is dict else (message,)]
    for values in groups:
        for value in values:
            if type(value) in _LEAVES:
                continue
            if value is None:
                wanted -= 1
                if not wanted:
                    return True
            elif type(value) is dict:
                groups.append(value.values())
            elif type(value) is list or type(value) is tuple:
                groups.append(value)
    return False


def _plain(value: Any) -> object:
    if hasattr(value, "tolist"):  # numpy and torch, scalars included
        return value.tolist()
    raise _UnwritableError(value)
