"""A starter contract from a survey of traffic."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from wirevet.authoring import toml_text as toml
from wirevet.authoring.infer import starter_parts
from wirevet.authoring.infer.kinds import find_tag, find_version, having
from wirevet.authoring.infer.profile import Profile
from wirevet.authoring.infer.schema import FEW_SAMPLES, SchemaWriter
from wirevet.authoring.infer.survey import MAX_DEPTH, Groups, Survey
from wirevet.authoring.writing import json_text
from wirevet.contracts.loading.definition import FILE_NAME, FORMAT_VERSION
from wirevet.reports.styling import plural
from wirevet.text.quoting import either, quote

_DRAFT = "https://json-schema.org/draft/2020-12/schema"
_TAG_LEVELS = 2  # a type, and a subtype within it
_SHOWN = 20  # places of each sort of guess, outside contract.toml


class Starter(NamedTuple):
    files: dict[str, str]
    notes: list[str]
    """What was found, and what a person should look over."""


class _Kind(NamedTuple):
    """The messages with certain tags, and how they divide further."""

    key: str
    """Its name in `$defs`."""
    tags: dict[str, str]
    groups: Groups
    field: str | None
    kinds: dict[str, "_Kind"]

    def walk(self) -> Iterator["_Kind"]:
        yield self
        for each in self.kinds.values():
            yield from each.walk()


def starter(survey: Survey, name: str) -> Starter:
    everything = Profile.of(survey.groups.values())
    root = _divide("", {}, survey.groups, everything, set())
    version = find_version(survey.groups)
    writer = SchemaWriter(everything)
    schemas = {
        number: _document(writer, root, (version.field, number) if version else None)
        for number in (version.parts if version else [1])
    }
    files = {number: f"v{number}.schema.json" for number in schemas}
    caveats = list(_caveats(survey, root))
    notes = [*caveats, *starter_parts.review_notes(writer.guesses, _SHOWN)]
    in_full = [*caveats, *starter_parts.review_notes(writer.guesses)]

    head = [toml.setting("format_version", FORMAT_VERSION), toml.setting("name", name)]
    if not version:
        head.append(toml.setting("schema", files[1]))
    tags = {root.field: list(root.kinds)} if root.field else {}
    blocks = [
        [toml.comment(f"Inferred from {plural(survey.messages, 'message')}. To look over:")]
        + [toml.comment(f"- {note}").replace("\n# ", "\n#   ") for note in in_full],
        head,
        starter_parts.detection(everything, survey.detection_keys, tags),
    ]
    if survey.has_non_finite:
        note = "Bare NaN and Infinity are not JSON. Remove this once the producer writes null."
        blocks.append([toml.comment(note), toml.setting("non_finite", "covered")])
    if version:
        listed = {str(number): file for number, file in files.items()}
        note = "Any other version is rejected until it has a schema here."
        table = [toml.setting("field", version.field), toml.setting("schemas", listed)]
        blocks.append([toml.comment(note), "[versioned]", *table])
        notes.insert(0, f"{quote(version.field)} is the version: {either(list(listed))}.")
    if root.field:
        notes.insert(0, f"{quote(root.field)} tells {len(root.kinds)} kinds of message apart.")
    blocks += [_discriminator(kind) for kind in root.walk() if kind.field]
    blocks += starter_parts.number_rules(everything, writer.guesses["nan"])
    texts = {files[number]: json_text(schema) + "\n" for number, schema in schemas.items()}
    return Starter(texts | {FILE_NAME: "\n\n".join(map("\n".join, blocks)) + "\n"}, notes)


def _divide(
    key: str, tags: dict[str, str], groups: Groups, everything: Profile, taken: set[str]
) -> _Kind:
    split = find_tag(groups, everything) if len(tags) < _TAG_LEVELS else None
    if split is None:
        return _Kind(key, tags, groups, None, {})
    kinds = {}
    for tag, part in split.parts.items():
        inner = re.sub(r"[^\w.-]", "_", f"{key}.{tag}" if key else tag)
        while inner in taken:
            inner += "_"
        taken.add(inner)
        kinds[tag] = _divide(inner, tags | {split.field: tag}, part, everything, taken)
    return _Kind(key, tags, groups, split.field, kinds)


def _document(writer: SchemaWriter, root: _Kind, version: tuple[str, int] | None) -> dict[str, Any]:
    definitions: dict[str, Any] = {}

    def schema_of(kind: _Kind) -> dict[str, Any]:
        # Every version needs every kind, so one that was not seen in it is taken from the others.
        groups = (version and having(kind.groups, *version)) or kind.groups
        profile = Profile.of(groups.values())
        if not kind.field:
            return writer.message(profile)
        parts = {each.key: schema_of(each) for each in kind.kinds.values()}
        others = [each for each in groups.values() if not each.kinds["object"]]
        shared = writer.message(Profile.of(others)) if others else {}
        shared |= _hoist(list(parts.values()), kind.field, shared.get("type", []))
        definitions.update(parts)
        return shared

    document = {"$schema": _DRAFT} | schema_of(root)
    return document | ({"$defs": dict(sorted(definitions.items()))} if definitions else {})


def _hoist(kinds: list[dict[str, Any]], tag: str, other_types: str | list[str]) -> dict[str, Any]:
    """Move what the schemas of all kinds share into a new schema, and return it."""
    first = kinds[0]
    required = [
        key for key in first.get("required", ()) if all(key in k.get("required", ()) for k in kinds)
    ]
    parent, _, last = tag.rpartition(".")
    properties: dict[str, Any] = ({} if parent else {tag: {"type": "string"}}) | {
        key: schema
        for key, schema in first.get("properties", {}).items()
        if all(kind.get("properties", {}).get(key) == schema for kind in kinds)
    }
    for kind in kinds:
        kind["required"] = [key for key in kind.get("required", ()) if key not in required]
        if "additionalProperties" not in kind:  # which would apply to the fields taken out
            own = kind.get("properties", {}).items()
            kind["properties"] = {key: schema for key, schema in own if key not in properties}
        for keyword in ("required", "properties"):
            if not kind.get(keyword):
                kind.pop(keyword, None)
    if parent:  # a message without its tag is of no kind, so only this can miss it
        holder = {"type": "object", "required": [last], "properties": {last: {"type": "string"}}}
        properties.setdefault(parent, holder)
    others = [other_types] if isinstance(other_types, str) else other_types
    types = list(dict.fromkeys(["object", *others])) if others else "object"
    return {"type": types, "required": required, "properties": properties}


def _discriminator(kind: _Kind) -> list[str]:
    return [
        toml.comment("A value that is not listed is accepted, with a warning."),
        "[[discriminator]]",
        toml.setting("field", kind.field),
        *([toml.setting("within", kind.tags)] if kind.tags else []),
        toml.setting("unknown", {"code": "unknown_event", "severity": "warning"}),
        "[discriminator.schemas]",
        *(
            f"{toml.setting(tag, f'#/$defs/{each.key}')}  # {plural(_count(each), 'message')}"
            for tag, each in kind.kinds.items()
        ),
    ]


def _count(kind: _Kind) -> int:
    return sum(each.count for each in kind.groups.values())


def _caveats(survey: Survey, root: _Kind) -> Iterator[str]:
    yield "A field that was always there is required. Fields that were never seen are allowed."
    yield "A field takes only the types that were seen, so null only where it was."
    rare = [each.key for each in root.walk() if not each.field and _count(each) < FEW_SAMPLES]
    if rare:
        which = f" of {either(rare, len(rare))}" if root.field else ""
        yield f"Fewer than {FEW_SAMPLES} messages{which} were seen, so too much may be required."
    if survey.depth < MAX_DEPTH:
        yield f"The messages vary so much that only {plural(survey.depth, 'level')} could be kept."
