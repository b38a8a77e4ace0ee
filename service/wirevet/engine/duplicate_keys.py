"""Keys that an object has twice. A parser keeps the last value, and drops the rest in silence."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import orjson

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.schema.explain import MAX_FAULTS
from wirevet.model.verdicts import Finding, Verdict
from wirevet.text.pointers import pointer
from wirevet.text.quoting import quote


class _Pairs(list[tuple[str, Any]]):
    """An object with all of its keys."""


_KEEPS_ALL = json.JSONDecoder(object_pairs_hook=_Pairs, parse_int=str, parse_float=str)


def duplicate_keys(
    contract: CompiledContract, raw: bytes, message: Any, verdict: Verdict
) -> list[Finding]:
    if contract.reads_text or verdict.status == "ignored" or _surely_none(raw, message):
        return []
    try:
        return list(islice(_find(_KEEPS_ALL.decode(raw.decode("utf-8-sig")), ()), MAX_FAULTS))
    except ValueError:  # a table's row, whose reader has looked for twin columns itself
        return []


def _surely_none(raw: bytes, message: Any) -> bool:
    """A dropped key takes its colon with it, unless an escaped colon makes up the number."""
    with suppress(TypeError):
        return b"\\u003" not in raw and raw.count(b":") == orjson.dumps(message).count(b":")
    return False


def _find(value: Any, path: tuple[str | int, ...]) -> Iterator[Finding]:
    if isinstance(value, _Pairs):
        for key, count in Counter(key for key, _ in value).items():
            if count > 1:
                problem = f"{quote(key)} is there {count} times; only the last value counts"
                yield Finding("duplicate_key", "warning", pointer((*path, key)), problem)
        for key, item in dict(value).items():
            yield from _find(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _find(item, (*path, index))
