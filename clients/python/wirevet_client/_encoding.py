"""Python values to JSON bytes, without hiding the faults that a contract looks for."""

import json
from typing import Any

import orjson

# Left to `_plain`, so that both serialisers accept the same values.
_OPTIONS = orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_PASSTHROUGH_DATACLASS


def encode(message: object) -> bytes:
    """Bytes and str are JSON text already; anything else is serialised.

    Raises TypeError, ValueError or RecursionError for a value that JSON cannot hold.
    """
    if isinstance(message, bytes):
        return message
    if isinstance(message, str):
        return message.encode("utf-8", "surrogatepass")
    if isinstance(message, bytearray | memoryview):
        return bytes(message)
    try:
        data = orjson.dumps(message, _plain, _OPTIONS)
    except TypeError:  # among others: an integer beyond 64 bits
        data = b"null"
    # orjson writes NaN and the infinities as null; json keeps them visible.
    return json.dumps(message, default=_plain).encode() if b"null" in data else data


def _plain(value: Any) -> object:
    if hasattr(value, "tolist"):  # numpy and torch, scalars included
        return value.tolist()
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")
