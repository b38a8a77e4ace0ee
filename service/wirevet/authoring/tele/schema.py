"""The imported schema, which holds the types. Ranges are rules, so that they only warn."""

from typing import Any

from wirevet.authoring.tele.fields import Field
from wirevet.authoring.tele.places import EventPath, Places

Json = dict[str, Any]

_IS_EVENT = {"required": ["event_type", "data"], "properties": {"event_type": {"type": "string"}}}


def build_schema(places: Places) -> Json:
    anywhere: Json = {}
    flat: Json = {}
    events: dict[tuple[str, str], Json] = {}
    for field, mapped in places.items():
        _declare(flat, EventPath((field.key,)), field)
        for place in mapped:
            part = events.setdefault((place.event, place.kind), {}) if place.event else anywhere
            _declare(part, place, field)
    branches = [{"if": _is(*scope), "then": part} for scope, part in events.items()]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A training event, or a flat record keyed by field name",
        "type": "object",
        **anywhere,
        "if": _IS_EVENT,
        **({"then": {"allOf": branches}} if branches else {}),
        "else": flat,
        "$defs": {field.name: _definition(field) for field in places if _is_typed(field)},
    }


def _is(event: str, kind: str) -> Json:
    properties: Json = {"event_type": {"const": event}}
    if kind:
        tag = {"kind": {"const": kind}}
        properties["data"] = {"type": "object", "required": ["kind"], "properties": tag}
    return {"properties": properties}


def _is_typed(field: Field) -> bool:
    """Any keyword at all would make NaN a reason to reject, so such a field is typed by a rule."""
    return field.kind != "any" and not field.may_be_nan


def _declare(schema: Json, place: EventPath, field: Field) -> None:
    for step in place.path:
        schema = schema.setdefault("properties", {}).setdefault(step, {})
    if not _is_typed(field):
        return
    reference = {"$ref": f"#/$defs/{field.name}"}
    if "$ref" in schema:  # another record has the same place
        schema["anyOf"] = [{"$ref": schema.pop("$ref")}]
    if "anyOf" in schema:
        schema["anyOf"].append(reference)
    else:
        schema.update(reference)


def _definition(field: Field) -> Json:
    definition: Json = {"description": field.record, "type": [field.kind, "null"]}
    if field.kind == "series":
        definition |= {"type": ["array", "null"], "items": {"type": ["number", "null"]}}
    return definition if field.default is None else definition | {"default": field.default}
