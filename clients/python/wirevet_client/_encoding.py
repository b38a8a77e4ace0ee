"""Python values to JSON bytes, without hiding the faults that a contract looks for."""

import json
from collections.abc import Iterable
from typing import Any

import orjson

# Left to `_plain`, so that both serialisers accept the same values.
_OPTIONS = orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_PASSTHROUGH_DATACLASS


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
        if data.find(b"null") < 0 or _surely_finite((message,)):
            return data
    return json.dumps(message, default=_plain).encode()


def _surely_finite(values: Iterable[Any]) -> bool:
    """Exact types, commonest first: this runs in the producer's hot loop."""
    for value in values:
        kind = type(value)
        if kind is float:
            if value - value:  # zero, unless it is not finite
                return False
        elif kind is int or kind is str or value is None or kind is bool:
            continue
        elif kind is dict:
            if not _surely_finite(value.values()):
                return False
        elif not ((kind is list or kind is tuple) and _surely_finite(value)):
            return False
    return True


def _plain(value: Any) -> object:
    if hasattr(value, "tolist"):  # numpy and torch, scalars included
        return value.tolist()
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")
