"""Where events hold each field: the lines of the mapping file, and of --map."""

import keyword
import re
from collections.abc import Iterable
from typing import NamedTuple

from wirevet.authoring.tele.documents import Record
from wirevet.authoring.tele.fields import Field
from wirevet.model.errors import WirevetError
from wirevet.text.quoting import either, quote
from wirevet.text.suggestions import did_you_mean

STEP = r"[A-Za-z0-9_-]+"
EXAMPLE = "TELE-110 = PPO_UPDATE_COMPLETED:data.kl_divergence"

_LINE = re.compile(
    rf"(?P<key>[\w.-]+)\s*=\s*(?:(?P<event>{STEP})(?:/(?P<kind>{STEP}))?:)?"
    rf"(?P<path>{STEP}(?:\.{STEP}){{0,11}})"
)


class EventPath(NamedTuple):
    """Where a field's value is found: a path, in all events or in one type or kind."""

    path: tuple[str, ...]
    event: str = ""
    kind: str = ""

    def __str__(self) -> str:
        scope = "/".join(filter(None, [self.event, self.kind]))
        return f"{scope}:{'.'.join(self.path)}".lstrip(":")

    def covers(self, other: "EventPath") -> bool:
        is_in_scope = self.event in ("", other.event) and self.kind in ("", other.kind)
        return is_in_scope and self.path == other.path

    @property
    def guard(self) -> str:
        """An expression that is true of the events meant, or nothing if all messages are."""
        tests = [f"root.event_type == {self.event!r}"] if self.event else []
        return " and ".join(tests + ([f"root.data.kind == {self.kind!r}"] if self.kind else []))


Places = dict[Field, list[EventPath]]


class MappingEntry(NamedTuple):
    """One line of the mapping: a record or field, its path, and where it was written."""

    key: str
    place: EventPath
    origin: str

    def __str__(self) -> str:
        return f"{self.key} = {self.place}"


def path_expression(path: Iterable[str]) -> str:
    """An expression for a path. It starts at root, since a value may have the name of a step."""
    steps = (f".{x}" if x.isidentifier() and not keyword.iskeyword(x) else f"[{x!r}]" for x in path)
    return "root" + "".join(steps)


def read_entry(text: str, origin: str) -> MappingEntry:
    if not (line := _LINE.fullmatch(text.strip())):
        raise WirevetError(f"{origin}: write {quote(text.strip())} in the form {EXAMPLE}")
    place = EventPath(tuple(line["path"].split(".")), line["event"] or "", line["kind"] or "")
    return MappingEntry(re.sub(r"(?i)^tele-", "TELE-", line["key"]), place, origin)


def read_entries(text: str, file: str) -> list[MappingEntry]:
    lines = enumerate((line.partition("#")[0] for line in text.splitlines()), 1)
    return [read_entry(line, f"{file}:{number}") for number, line in lines if line.strip()]


def key_of(record: Record, field: Field) -> str:
    is_alone = field.is_declared and sum(each.is_declared for each in record.fields) == 1
    return record.id if is_alone and not record.group else f"{record.id}.{field.key}"


def targets(entry: MappingEntry, records: list[Record]) -> list[tuple[Field, EventPath]]:
    """The fields that an entry maps. It names a record, a record's field, or a contract name."""
    number, _, key = entry.key.partition(".")
    for record in records:
        declared = [field for field in record.fields if field.is_declared]
        if entry.key in (record.id, record.group):
            if len(declared) == 1 and not record.group:
                return [(declared[0], entry.place)]
            path = entry.place.path
            return [(each, entry.place._replace(path=(*path, each.key))) for each in declared]
        for field in record.fields:
            if entry.key == field.name or (number, key) == (record.id, field.key):
                return [(field, entry.place)]
    return []


def why_unknown(entry: MappingEntry, records: list[Record]) -> str:
    fields = [(key_of(record, field), field) for record in records for field in record.fields]
    if sharing := [key for key, field in fields if field.key == entry.key]:
        return f"{entry.origin}: {quote(entry.key)} is ambiguous; write {either(sharing)}"
    # Ids differ by a digit, so the nearest is no likelier than any other.
    names = [each for key, field in fields for each in (key, field.name)]
    hint = "" if re.fullmatch(r"TELE-\d+", entry.key) else did_you_mean(entry.key, names)
    return f"{entry.origin}: {quote(entry.key)} is not among these records{hint}"


def resolve(entries: list[MappingEntry], records: list[Record]) -> Places:
    places: Places = {field: [] for record in records for field in record.fields}
    for entry in entries:
        for field, place in targets(entry, records):
            if place not in places[field]:
                places[field].append(place)
    return places
