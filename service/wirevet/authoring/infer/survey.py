"""One pass over traffic, in bounded memory.

Which field tells the kinds of message apart is known only at the end. So there is a profile for
each combination of the fields that still might, and profiles merge as those fields drop out.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from wirevet.authoring.infer.profile import Profile
from wirevet.inputs.reader import read_json
from wirevet.model.verdicts import Finding
from wirevet.text import names

Tags = frozenset[tuple[str, str | int]]
"""A message's possible tags and versions, each with its value."""
Groups = dict[Tags, Profile]

MAX_DEPTH = 12

_MAX_GROUPS = 400
_MAX_CANDIDATES = 16
_MAX_DISMISSED = 10_000
_MAX_PLACES = 60_000
_SIZE_CHECK_INTERVAL_BYTES = 256 * 1024
_MAX_DETECTION_KEYS = 8
_MAX_LISTED = 5


class Survey:
    """Profiles sample traffic, grouped by the fields that might be its tag or version."""

    def __init__(self) -> None:
        self.groups: Groups = {}
        self.messages = 0
        self.depth = MAX_DEPTH
        self.has_non_finite = False
        self.detection_keys: list[str] | None = []
        """A few keys, of which every object had at least one; None if there are no such."""
        self.skipped = 0
        self.first_skipped: list[tuple[str, int, Finding]] = []
        self._dismissed: set[str] = set()
        self._bytes_since_size_check = 0

    def read(self, file: str, pieces: Iterable[bytes], max_bytes: int) -> None:
        for line, raw, message, non_finite, _ in read_json(pieces, max_bytes):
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
            self._bytes_since_size_check += len(raw)
            if self._bytes_since_size_check > _SIZE_CHECK_INTERVAL_BYTES:
                self._bytes_since_size_check = 0
                self._shrink()

    def _add(self, message: Any) -> None:
        candidates: Tags = frozenset()
        if type(message) is dict:
            candidates = self._candidate_tags(message)
            self._note_detection_key(message)
        if candidates not in self.groups:
            self.groups[candidates] = Profile()
        self.groups[candidates].add(message, self.depth)
        while len(self.groups) > _MAX_GROUPS:
            self._dismiss(self._least_promising())

    def _candidate_tags(self, message: dict[str, Any]) -> Tags:
        is_full = len(self._dismissed) >= _MAX_DISMISSED
        candidates = [
            (key, value)
            for key, value in _fields(message)
            if key not in self._dismissed
            and _is_candidate(key, value)
            and (not is_full or _rank(key))
        ]
        if len(candidates) > _MAX_CANDIDATES:
            candidates.sort(key=lambda candidate: (-_rank(candidate[0]), candidate[0]))
        return frozenset(candidates[:_MAX_CANDIDATES])

    def _note_detection_key(self, message: dict[str, Any]) -> None:
        if self.detection_keys is None or any(key in message for key in self.detection_keys):
            return
        key = next((k for k in message if names.can_be_written(k) and not names.is_data(k)), None)
        is_lost = key is None or len(self.detection_keys) == _MAX_DETECTION_KEYS
        self.detection_keys = None if key is None or is_lost else [*self.detection_keys, key]

    def _least_promising(self) -> str:
        values = defaultdict(set)
        for candidates in self.groups:
            for key, value in candidates:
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
        for candidates, profile in groups.items():
            rest = frozenset(candidate for candidate in candidates if candidate[0] != key)
            if self.groups.setdefault(rest, profile) is not profile:
                self.groups[rest].merge(profile)

    def _shrink(self) -> None:
        """Stay within the size limit: drop unlikely tags, the deepest level, then likely tags."""
        while sum(profile.size for profile in self.groups.values()) > _MAX_PLACES:
            key = self._least_promising() if len(self.groups) > 1 else None
            if key is not None and (not _rank(key) or self.depth == 1):
                self._dismiss(key)
            else:
                self.depth -= 1
                for profile in self.groups.values():
                    profile.prune(self.depth)


def _fields(message: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The message's own fields, then those one level down that are named like a tag."""
    # A discriminator reads a dot as a step.
    yield from (each for each in message.items() if "." not in each[0] or type(each[1]) is int)
    for parent, inner in message.items():
        if type(inner) is dict and _may_hold_a_tag(parent):
            for key, value in inner.items():
                if type(value) is str and "." not in key and (key == "name" or names.tag_rank(key)):
                    yield f"{parent}.{key}", value


def _may_hold_a_tag(key: str) -> bool:
    return bool(key) and "." not in key and not (names.is_data(key) or names.holds_secrets(key))


def _is_candidate(key: str, value: Any) -> bool:
    if type(value) is str:
        is_tag = names.is_label(value) and names.can_be_written(key) and _may_be_a_tag(key)
        return is_tag and bool(names.tag_rank(key) or names.is_plain_words(value))
    is_small = type(value) is int and 0 <= value < 10_000
    return is_small and names.can_be_written(key) and names.names_a_version(key)


def _may_be_a_tag(key: str) -> bool:
    if not key or not key.isprintable():
        return False
    parent, _, last = key.rpartition(".")
    if parent and last == "name":  # info.name may be a tag, but user.name is not
        return not names.is_open_ended(parent)
    return not (names.holds_secrets(key) if names.tag_rank(key) else names.is_open_ended(key))


def _rank(key: str) -> int:
    return names.tag_rank(key) or int(names.names_a_version(key))
