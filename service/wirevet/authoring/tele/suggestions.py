"""Looking through a sample log for places that may hold each field."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from wirevet.authoring.tele.documents import Record
from wirevet.authoring.tele.fields import Field
from wirevet.authoring.tele.places import STEP, EventPath, Places, key_of
from wirevet.inputs.frames import Parsed
from wirevet.inputs.reader import read_json
from wirevet.model.errors import WirevetError
from wirevet.reports.styling import plural

_MAX_PLACES = 20_000
_MAX_DEPTH = 6
_MAX_LISTED = 3
_STEP = re.compile(STEP)
_TYPES: dict[str, set[type]] = {
    "number": {int, float},
    "integer": {int, float},
    "boolean": {bool},
    "string": {str},
    "series": {list},
    "array": {list},
    "object": {dict},
}
# These say how a thing is measured, not what it is, so sharing one does not make names similar.
_MEASURES = {"avg", "count", "fraction", "max", "mean", "min", "percent", "rate", "ratio", "std"}


class Suggestion(NamedTuple):
    key: str
    field: Field
    place: EventPath
    seen: int
    has_same_name: bool

    @property
    def reason(self) -> str:
        return f"{'same' if self.has_same_name else 'similar'} name, {plural(self.seen, 'value')}"


class SampleLog:
    """How often each place held a value, and of which types."""

    def __init__(self, file: str, pieces: Iterable[bytes], max_bytes: int) -> None:
        self.seen: Counter[EventPath] = Counter()
        self.types: dict[EventPath, set[type]] = defaultdict(set)
        self._learn(read_json(pieces, max_bytes))
        if not self.seen:
            raise WirevetError(f"the sample {file} holds no JSON object to learn from")
        names = {place.path[-1] for place in self.seen}
        self.words = Counter(word for name in names for word in _words(name))

    def _learn(self, messages: Iterable[Parsed]) -> None:
        for _, _, message, *_ in messages:
            if type(message) is dict:
                data = message.get("data")
                event = _tag(message.get("event_type")) if "data" in message else ""
                kind = _tag(data.get("kind")) if event and type(data) is dict else ""
                self._note(message, EventPath((), event, kind))

    def _note(self, part: dict[str, Any], parent: EventPath) -> None:
        for key, value in part.items():
            place = EventPath((*parent.path, key), parent.event, parent.kind)
            if place in self.seen or (len(self.seen) < _MAX_PLACES and _tag(key)):
                self.seen[place] += value is not None
                self.types[place] |= {type(value)} - {type(None)}
                if type(value) is dict and len(place.path) < _MAX_DEPTH:
                    self._note(value, place)


def _tag(value: object) -> str:
    return value if isinstance(value, str) and _STEP.fullmatch(value) else ""


def suggest(records: list[Record], places: Places, samples: list[SampleLog]) -> list[Suggestion]:
    """Suggest paths for each field, likeliest first. Samples are searched one by one."""
    keys = {field.key for field in places if field.is_declared}
    suggestions = []
    for record in records:
        for field in record.fields:
            found: Counter[EventPath] = Counter()
            for sample in samples:
                if not any(sample.seen[x] for x in sample.seen if _is_among(x, places[field])):
                    found.update(_candidates(record, field, sample, keys))
            for place in sorted(found, key=lambda x: _order(record, field, x, found[x])):
                same = place.path[-1] == field.key
                if place != EventPath((field.key,)):  # a flat record needs no mapping
                    key = key_of(record, field)
                    suggestions.append(Suggestion(key, field, place, found[place], same))
    return suggestions


def unseen(places: Places, samples: list[SampleLog]) -> Iterator[tuple[Field, EventPath]]:
    for field, mapped in places.items():
        for place in mapped if samples else ():
            if not any(place.covers(x) for sample in samples for x in sample.seen):
                yield field, place


def _is_among(place: EventPath, mapped: list[EventPath]) -> bool:
    return any(each.covers(place) for each in mapped)


def _candidates(
    record: Record, field: Field, sample: SampleLog, keys: set[str]
) -> dict[EventPath, int]:
    allowed = _TYPES.get(field.kind)
    fitting = [
        place
        for place, seen in sample.seen.items()
        if seen and (allowed is None or sample.types[place] <= allowed)
    ]
    best = [place for place in fitting if place.path[-1] == field.key]
    if not best and field.is_declared:
        unclaimed = [place for place in fitting if place.path[-1] not in keys]
        best = [place for place in unclaimed if _is_alike(field.key, place.path[-1], sample)]
    best.sort(key=lambda place: _order(record, field, place, sample.seen[place]))
    return {place: sample.seen[place] for place in best[:_MAX_LISTED]}


def _is_alike(key: str, other: str, sample: SampleLog) -> bool:
    """A word is added or dropped, or replaced beside a rare one: approx_kl and kl_divergence."""
    ours, theirs = _words(key), _words(other)
    shared, different = ours & theirs, ours ^ theirs
    if not shared - _MEASURES or different & _MEASURES:
        return False
    is_replaced = len(different) == 2 and len(ours) == len(theirs)
    return len(different) == 1 or (is_replaced and any(sample.words[x] == 1 for x in shared))


def _words(name: str) -> set[str]:
    return set(name.lower().split("_"))


def _order(record: Record, field: Field, place: EventPath, seen: int) -> tuple[int, ...]:
    hints = set(re.findall(r"\w+", record.place))
    return (
        place.path[-1] != field.key,
        -len(hints & set(place.path[:-1])),
        -len(_words(field.key) & _words(place.path[-1])),
        -seen,
        len(place.path),
    )
