"""A regular expression as an automaton. The validator decides which characters a class has."""

import re
from collections.abc import Iterable
from functools import cache

from wirevet.compat.logic.truth import NotModelledError, matcher
from wirevet.text.quoting import quote

State = frozenset[int]
_Tree = tuple[str, ...] | tuple[str, "list[_Tree]"] | tuple[str, "_Tree", int, int | None]

_MAX_NODES = 20_000
_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|c[A-Za-z]|[pP]\{[^}]*\}|[dDsSwWtnrfv]|[^\w<>])"
_CHARACTER = re.compile(rf"\[\^?+(?:{_ESCAPE}|[^\[\]\\])+\]|{_ESCAPE}|[^\\\[(){{|*+?^$]")
_GROUP = re.compile(r"\((?:\?:|\?P?<\w+>|(?!\?))")
_REPEAT = re.compile(r"(?:([*+?])|\{([0-9]+)(,?)([0-9]*)\})\??")
_CODE_POINT = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4}))")
_ACCEPT = 0
MATCHED: State = frozenset([_ACCEPT])


class Automaton:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.classes: set[str] = set()
        self._position = 0
        # A node is a test ("" for none, an anchor, or a character class) and the nodes after it.
        self._nodes: list[tuple[str, list[int]]] = [("", [])]
        tree = self._alternatives()
        if self._position < len(pattern):
            raise self._unsupported()
        self._entry = self._build(tree, _ACCEPT)
        self._steps: dict[tuple[State, str], State] = {}
        self.start = self._reach([self._entry], "^")
        self.matches_empty = self._reach([self._entry], "^", "$") == MATCHED

    @property
    def edges(self) -> set[int]:
        """The code points that the pattern names. Its classes change only there."""
        escaped = {int(x or u, 16) for x, u in _CODE_POINT.findall(self.pattern)}
        return escaped | set(map(ord, self.pattern))

    @property
    def has_unicode_classes(self) -> bool:
        return "\\p" in self.pattern.lower()

    def step(self, state: State, character: str) -> State:
        if state != MATCHED and (state, character) not in self._steps:
            nodes = (self._nodes[index] for index in state)
            passed = [after[0] for test, after in nodes if test != "$" and admits(test, character)]
            # A match may begin anywhere.
            self._steps[state, character] = self._reach([*passed, self._entry])
        return self._steps.get((state, character), MATCHED)

    def accepts(self, state: State) -> bool:
        """At the end of a string that is not empty."""
        return self._reach(state, "$") == MATCHED

    def _reach(self, nodes: Iterable[int], *anchors: str) -> State:
        seen, waiting = set(), list(nodes)
        while waiting:
            if (index := waiting.pop()) not in seen:
                seen.add(index)
                test, after = self._nodes[index]
                waiting += after if not test or test in anchors else ()
        if _ACCEPT in seen:
            return MATCHED
        return frozenset(index for index in seen if self._nodes[index][0] not in ("", "^"))

    def _take(self, token: re.Pattern[str] | str) -> re.Match[str] | None:
        match = re.compile(token).match(self.pattern, self._position)
        self._position = match.end() if match else self._position
        return match

    def _alternatives(self) -> _Tree:
        branches = [self._sequence()]
        while self._take(r"\|"):
            branches.append(self._sequence())
        return ("either", branches)

    def _sequence(self) -> _Tree:
        parts: list[_Tree] = []
        while True:
            part: _Tree
            if test := self._take("[$^]") or self._take(_CHARACTER):
                part = ("test", test[0])
                self.classes |= {test[0]} - {"^", "$"}
            elif self._take(_GROUP):
                part = self._alternatives()
                if not self._take(r"\)"):
                    raise self._unsupported()
            else:
                return ("sequence", parts)
            if repeat := self._take(_REPEAT):
                sign, least, comma, most = repeat.groups()
                if sign:
                    part = ("repeat", part, int(sign == "+"), 1 if sign == "?" else None)
                else:
                    limit = int(most or least) if most or not comma else None
                    part = ("repeat", part, int(least), limit)
            parts.append(part)

    def _build(self, tree: _Tree, after: int) -> int:
        match tree:
            case ("test", str(test)):
                return self._node(test, [after])
            case ("either", list(branches)):
                return self._node("", [self._build(each, after) for each in branches])
            case ("sequence", list(parts)):
                for part in reversed(parts):
                    after = self._build(part, after)
            case ("repeat", tuple(part), int(least), most):
                end = after
                if isinstance(most, int):
                    for _ in range(most - least):
                        after = self._node("", [self._build(part, after), end])
                else:
                    after = self._node("", [end])
                    self._nodes[after][1].append(self._build(part, after))
                for _ in range(least):
                    after = self._build(part, after)
        return after

    def _node(self, test: str, after: list[int]) -> int:
        if len(self._nodes) == _MAX_NODES:
            raise self._unsupported()
        self._nodes.append((test, after))
        return len(self._nodes) - 1

    def _unsupported(self) -> NotModelledError:
        return NotModelledError(f"the pattern {quote(self.pattern)} cannot be compared")


automaton = cache(Automaton)


@cache
def admits(character_class: str, character: str) -> bool:
    return matcher(f"^(?:{character_class})$")(character)
