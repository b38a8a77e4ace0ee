"""A source's health as separate rows, so that a commit writes only what has changed."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from typing import Any

from wirevet.health.readings import Reading
from wirevet.health.sources import Source, Track
from wirevet.model import accumulators
from wirevet.model.summary import Summary

# These names, and the names of their fields, are part of the store's format.
_CLASSES: dict[str, Any] = {
    "summary": Summary,
    "reading": Reading,
    "tally": accumulators.Tally,
    "moments": accumulators.Moments,
    "comoments": accumulators.Comoments,
    "last": accumulators.Last,
    "quantiles": accumulators.Quantiles,
    "tail": accumulators.Tail,
}
_NAMES = {each: name for name, each in _CLASSES.items()}


def parts_of(source: Source) -> dict[str, Any]:
    """A part that has not changed is the same object as before."""
    parts: dict[str, Any] = {"seen": source.last_seen, "empty_run": source.empty_run_at}
    parts |= {f"ended/{indicator}": reading for indicator, reading in source.ended.items()}
    for contract, track in source.tracks.items():
        parts[f"track/{contract}"] = None
        for kind, summaries in vars(track).items():
            parts |= {f"{kind}/{contract}/{key}": each for key, each in summaries.items()}
    return parts


def source_from(rows: Iterable[tuple[str, bytes]]) -> Source:
    parts = {part: json.loads(body, object_hook=_revive) for part, body in sorted(rows)}
    source = Source(parts.pop("seen"), empty_run_at=parts.pop("empty_run"))
    for part, value in parts.items():
        kind, name, *key = part.split("/")
        if kind == "ended":
            source.ended[name] = value
            continue
        track = source.tracks.setdefault(name, Track())
        if key:
            getattr(track, kind)[key[0] if kind == "open_streams" else int(key[0])] = value
    return source


def encode(part: Any) -> bytes:
    """Not with orjson: a sum may be infinite, or an integer beyond 64 bits."""
    return json.dumps(_plain(part), separators=(",", ":")).encode()


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        members = {each.name: _plain(getattr(value, each.name)) for each in fields(value)}
        return {"$": _NAMES[type(value)], **members}
    if isinstance(value, Counter):
        return {"$": "counter", "items": list(value.items())}
    if isinstance(value, dict):
        return {"$": "mapping", "items": [(key, _plain(each)) for key, each in value.items()]}
    return {"$": "tuple", "items": value} if isinstance(value, tuple) else value


def _revive(members: dict[str, Any]) -> Any:
    kind = members.pop("$")
    if kind in _CLASSES:
        return _CLASSES[kind](**members)
    if kind == "tuple":
        return tuple(members["items"])
    return Counter(dict(members["items"])) if kind == "counter" else dict(members["items"])
