"""Finding a string: the shortest one that all the patterns, run side by side, allow."""

import re
import string
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice

from wirevet.compat.logic.facts import Constraints, Find, Solution
from wirevet.compat.logic.patterns import MATCHED, Automaton, admits, automaton
from wirevet.compat.logic.truth import NotModelledError
from wirevet.text.quoting import quote

_MAX_LENGTH = 500_000
_MAX_STATES = 100_000
_TRIES = 200
# Outside ASCII, `\s` and `.` change at these.
_SPACES = [0x85, 0xA0, 0x1680, 0x180E, *range(0x2000, 0x200C), 0x2028, 0x2029, 0x202F, 0x205F]
_SPACES += [0x3000, 0xFEFF]
_WORD = re.compile(r"\\.|\(\?\w+|(\w+)")
_READABLE = string.ascii_letters + string.digits + string.punctuation + " éÉ٣中😀"
_FORMATTED = (
    *("2000-01-01T00:00:00Z", "2000-01-01", "00:00:00Z", "P1D", "a@example.com", "example.com"),
    *("https://example.com/", "https://example.com/é", "192.0.2.1", "::1", "/a", "0", "{}", "e30="),
    *("00000000-0000-4000-8000-000000000000", "é@example.com", "é.example", "a", "% [\\"),
)


def find_string(facts: Constraints, _: Find) -> Solution | None:
    if (listed := facts.listed()) is not None:
        return next((Solution(each) for each in listed if facts.allow(each)), None)
    least, most = facts.sizes()
    if least > most:
        return None
    if least > _MAX_LENGTH:
        return Solution("", f"a counterexample would need a string of {least:,} characters")
    if facts.allow("a" * least):
        return Solution("a" * least)
    search = _StringSearch(facts)
    disputed, guess = None, None
    for text in islice(search, _TRIES):
        guess = guess or Solution(text, search.doubt or "`format` and `content…` are not compared")
        if facts.allow(text):
            if not text.endswith("\n"):  # the second validator's `$` matches before it
                return Solution(text)
            disputed = disputed or Solution(text)
    if guess is None and search.doubt is None:
        return None
    words = [word for (each,) in facts.asserted("pattern") for word in _WORD.findall(each)]
    variants = (each for word in words for each in (word, word.swapcase(), f"a{word}a"))
    samples = filter(facts.allow, chain(_FORMATTED, variants))
    return next(map(Solution, samples), disputed or guess or Solution("", search.doubt))


class _StringSearch:
    """Enumerates candidate strings. It skips what it cannot model, so it misses none."""

    def __init__(self, facts: Constraints) -> None:
        self.doubt: str | None = None
        self._least, self._most = facts.sizes()
        self._excluded = {text for (texts,) in facts.denied("among") for text in texts}
        self._automata: list[Automaton] = []
        self._wanted: list[bool] = []
        for wanted, tests in ((True, facts.asserted("pattern")), (False, facts.denied("pattern"))):
            for (pattern,) in tests:
                try:
                    self._automata.append(automaton(pattern))
                    self._wanted.append(wanted)
                except NotModelledError as error:
                    self.doubt = str(error)
        for each in self._automata:
            if each.has_unicode_classes:
                self.doubt = f"the pattern {quote(each.pattern)} has a Unicode class"

    def __iter__(self) -> Iterator[str]:
        automata, wanted, alphabet = self._automata, self._wanted, self._alphabet()
        prefixes = {text[:end] for text in self._excluded for end in range(len(text) + 1)}
        queue = deque([("", tuple(each.start for each in automata))])
        seen = set()
        while queue:
            text, states = queue.popleft()
            if any(
                not state if want else state == MATCHED
                for state, want in zip(states, wanted, strict=True)
            ):
                continue
            if len(text) >= self._least and text not in self._excluded:
                results = [
                    each.accepts(state) if text else each.matches_empty
                    for each, state in zip(automata, states, strict=True)
                ]
                if results == wanted:
                    yield text
            for character in alphabet if len(text) < self._most else ():
                longer = text + character
                after = tuple(
                    each.step(state, character)
                    for each, state in zip(automata, states, strict=True)
                )
                prefix = longer if longer in prefixes else None
                key = (after, min(len(longer), self._least), prefix, character == "\n")
                if key not in seen:
                    seen.add(key)
                    queue.append((longer, after))
            if len(seen) > _MAX_STATES:
                self.doubt = "the patterns and lengths have too many cases to compare"
                return

    def _alphabet(self) -> list[str]:
        """One character for each group that no pattern and no excluded string tells apart."""
        named = {character for text in self._excluded for character in text}
        edges = {*_SPACES, *map(ord, named), 0xD7FF, 0xE000}
        edges = edges.union(*(each.edges for each in self._automata))
        points = {*range(129), *(edge + offset for edge in edges for offset in (-1, 0, 1))}
        others = (chr(p) for p in sorted(points) if 0 <= p < 0xD800 or 0xE000 <= p <= 0x10FFFF)
        classes = sorted({test for each in self._automata for test in each.classes})
        groups: dict[object, str] = {}
        for character in dict.fromkeys(chain(_READABLE, others)):
            tests = tuple(admits(each, character) for each in classes)
            groups.setdefault(character if character in named else tests, character)
        return list(groups.values())
