"""Summaries, readings and what holds them, as JSON and back."""

import json
from collections import Counter
from dataclasses import fields
from typing import Any

from wirevet.health.readings import Reading
from wirevet.health.sources import EmptyRun, Ended, Noted, Since, Source, Track
from wirevet.model import accumulators, incidents
from wirevet.model.causes import FindingCounts
from wirevet.model.health import Cause
from wirevet.model.summary import Summary

# These names, and the names of the classes' fields, are part of the store's format. A new
# accumulator needs a line here. A new field needs only a default.
_CLASSES: dict[str, Any] = {
    "source": Source,
    "track": Track,
    "ended": Ended,
    "noted": Noted,
    "empty_run": EmptyRun,
    "summary": Summary,
    "reading": Reading,
    "cause": Cause,
    "incident": incidents.Incident,
    "observation": incidents.Observation,
    "tracked_incident": incidents.TrackedIncident,
    "announcement": incidents.Announcement,
    "notification": incidents.Notification,
    "mute": incidents.Mute,
    "findings": FindingCounts,
    "since": Since,
    "tally": accumulators.Tally,
    "moments": accumulators.Moments,
    "comoments": accumulators.Comoments,
    "last": accumulators.Last,
    "quantiles": accumulators.Quantiles,
    "tail": accumulators.Tail,
    "peaks": accumulators.Peaks,
    "distinct": accumulators.Distinct,
}
_SHAPES = {each: (name, [f.name for f in fields(each)]) for name, each in _CLASSES.items()}
_SCALARS = {int, float, str, bool, type(None)}
# Not orjson: a sum may be infinite, or an integer beyond 64 bits.
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def encode(value: Any) -> bytes:
    return _to_json(_plain(value)).encode()


def decode(body: bytes) -> Any:
    return json.loads(body, object_hook=_revive)


def _plain(value: Any) -> Any:
    if shape := _SHAPES.get(type(value)):
        members = {"$": shape[0]}
        for name in shape[1]:
            each = getattr(value, name)
            members[name] = each if type(each) in _SCALARS else _plain(each)
        return members
    if isinstance(value, Counter):
        keys = value if _SCALARS.issuperset(map(type, value)) else map(_plain, value)
        return {"$": "counter", "items": list(zip(keys, value.values(), strict=True))}
    if isinstance(value, dict):
        return {"$": "mapping", "items": [(_plain(k), _plain(each)) for k, each in value.items()]}
    if isinstance(value, tuple):
        items = value if _SCALARS.issuperset(map(type, value)) else list(map(_plain, value))
        return {"$": "tuple", "items": items}
    return value


def _revive(members: dict[str, Any]) -> Any:
    kind = members.pop("$")
    if kind in _CLASSES:
        return _CLASSES[kind](**members)
    if kind == "tuple":
        return tuple(members["items"])
    return Counter(dict(members["items"])) if kind == "counter" else dict(members["items"])
