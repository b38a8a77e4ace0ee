"""One pass over traffic, in bounded memory.

Which field tells the kinds of message apart is known only at the end. So there is a profile for
each combination of the fields that still might, and profiles merge as those fields drop out.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from wirevet.authoring.infer import names
from wirevet.authoring.infer.profile import Profile
from wirevet.inputs.frames import Frame
from wirevet.inputs.json.framing import Framer
from wirevet.inputs.json.parsing import parse_each
from wirevet.model.verdicts import Finding

Marks = frozenset[tuple[str, str | int]]
"""A message's possible tags and versions, each with its value."""
Groups = dict[Marks, Profile]

MAX_DEPTH = 12

_MAX_GROUPS = 400
_MAX_MARKS = 16
_MAX_DISMISSED = 10_000
_MAX_PLACES = 60_000
_BYTES_BETWEEN_WEIGHINGS = 256 * 1024
_MAX_TELLTALES = 8
_MAX_LISTED = 5


class Survey:
    def __init__(self) -> None:
        self.groups: Groups = {}
        self.messages = 0
        self.depth = MAX_DEPTH
        self.has_non_finite = False
        self.telltales: list[str] | None = []
        """A few keys, of which every object had at least one; None if there are no such."""
        self.skipped = 0
        self.first_skipped: list[tuple[str, int, Finding]] = []
        self._dismissed: set[str] = set()
        self._unweighed = 0

    def read(self, file: str, pieces: Iterable[bytes], max_bytes: int) -> None:
        framer = Framer(max_bytes)
        for piece in pieces:
            self._learn(file, framer.feed(piece))
        self._learn(file, framer.finish())

    def _learn(self, file: str, frames: Sequence[Frame]) -> None:
        for line, raw, message, non_finite, _ in parse_each(frames):
            if non_finite and not non_finite[0].path:
                message = Finding("non_finite", "error", "", "the whole message is not finite")
            if type(message) is Finding:
                self.skipped += 1
                if len(self.first_skipped) < _MAX_LISTED:
                    self.first_skipped.append((file, line, message))
                continue
            self.messages += 1
            self.has_non_finite |= bool(non_finite)
            self._add(message)
            self._unweighed += len(raw)
            if self._unweighed > _BYTES_BETWEEN_WEIGHINGS:
                self._unweighed = 0
                self._lighten()

    def _add(self, message: Any) -> None:
        marks: Marks = frozenset()
        if type(message) is dict:
            marks = self._marks(message)
            self._note_telltale(message)
        if marks not in self.groups:
            self.groups[marks] = Profile()
        self.groups[marks].add(message, self.depth)
        while len(self.groups) > _MAX_GROUPS:
            self._dismiss(self._least_promising())

    def _marks(self, message: dict[str, Any]) -> Marks:
        is_full = len(self._dismissed) >= _MAX_DISMISSED
        marks = [
            (key, value)
            for key, value in message.items()
            if key not in self._dismissed and _is_mark(key, value) and (not is_full or _rank(key))
        ]
        if len(marks) > _MAX_MARKS:
            marks.sort(key=lambda mark: (-_rank(mark[0]), mark[0]))
        return frozenset(marks[:_MAX_MARKS])

    def _note_telltale(self, message: dict[str, Any]) -> None:
        if self.telltales is None or any(key in message for key in self.telltales):
            return
        key = next((k for k in message if names.can_be_written(k) and not names.is_data(k)), None)
        is_lost = key is None or len(self.telltales) == _MAX_TELLTALES
        self.telltales = None if key is None or is_lost else [*self.telltales, key]

    def _least_promising(self) -> str:
        values = defaultdict(set)
        for marks in self.groups:
            for key, value in marks:
                values[key].add(value)
        return max(
            values,
            key=lambda key: (
                len(values[key]) > _MAX_GROUPS / 2,
                -_rank(key),
                len(values[key]),
                key,
            ),
        )

    def _dismiss(self, key: str) -> None:
        if len(self._dismissed) < _MAX_DISMISSED:
            self._dismissed.add(key)
        groups, self.groups = self.groups, {}
        for marks, profile in groups.items():
            rest = frozenset(mark for mark in marks if mark[0] != key)
            if self.groups.setdefault(rest, profile) is not profile:
                self.groups[rest].merge(profile)

    def _lighten(self) -> None:
        """Give up unlikely tags first, then the deepest level, then the likely tags."""
        while sum(profile.size for profile in self.groups.values()) > _MAX_PLACES:
            key = self._least_promising() if len(self.groups) > 1 else None
            if key is not None and (not _rank(key) or self.depth == 1):
                self._dismiss(key)
            else:
                self.depth -= 1
                for profile in self.groups.values():
                    profile.prune(self.depth)


def _is_mark(key: str, value: Any) -> bool:
    if type(value) is str:
        is_tag = names.is_label(value) and names.can_be_written(key) and _may_be_a_tag(key)
        return is_tag and bool(names.tag_rank(key) or names.is_plain_words(value))
    is_small = type(value) is int and 0 <= value < 10_000
    return is_small and names.can_be_written(key) and names.names_a_version(key)


def _may_be_a_tag(key: str) -> bool:
    if not key or "." in key or not key.isprintable():  # a discriminator reads a dot as a step
        return False
    return not (names.holds_secrets(key) if names.tag_rank(key) else names.is_open_ended(key))


def _rank(key: str) -> int:
    return names.tag_rank(key) or int(names.names_a_version(key))
