"""The input and the result of the search for each type of value."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from wirevet.compat.logic.formula import Formula, Operator
from wirevet.compat.logic.truth import holds


class Solution(NamedTuple):
    """A value that satisfies a formula. With a `doubt`, it is only a guess."""

    value: Any
    doubt: str | None = None
    """Why the value is only a guess, and why there may be none."""


Find = Callable[[Formula], Solution | None]


class Constraints:
    """The atoms that a value of one type must satisfy (asserted) or must not (denied)."""

    def __init__(self, literals: Iterable[Formula]) -> None:
        self._literals = list(literals)

    def asserted(self, operator: Operator) -> list[tuple[Any, ...]]:
        return [each.arguments for each in self._literals if each.operator == operator]

    def denied(self, operator: Operator) -> list[tuple[Any, ...]]:
        atoms = (each.arguments[0] for each in self._literals if each.operator == "not")
        return [each.arguments for each in atoms if each.operator == operator]

    def allow(self, value: Any) -> bool:
        return all(holds(each, value) for each in self._literals)

    def sizes(self) -> tuple[int, float]:
        """The minimum and maximum size."""
        least = max((n for (n,) in self.asserted("size")), default=0)
        return least, min((n - 1 for (n,) in self.denied("size")), default=math.inf)

    def listed(self) -> list[Any] | None:
        """All the candidates, if an enum lists them."""
        lists = [values for (values,) in self.asserted("among")]
        return sorted(min(lists, key=len)) if lists else None


def best(examples: Iterable[Solution | None]) -> Solution | None:
    """The first certain solution, or else the first guess."""
    guess = None
    for example in examples:
        if example and not example.doubt:
            return example
        guess = guess or example
    return guess


def doubt_in(examples: Iterable[Solution]) -> str | None:
    return next((each.doubt for each in examples if each.doubt), None)


def regions(
    whole: Formula, tests: Sequence[Formula], find: Find
) -> Iterator[tuple[Formula, tuple[bool, ...]]]:
    """Partition `whole` by the tests. Yields each non-empty part with the tests' results."""
    if not find(whole):
        return
    if not tests:
        yield whole, ()
        return
    for result, test in ((True, tests[0]), (False, ~tests[0])):
        for part, results in regions(test & whole, tests[1:], find):
            yield part, (result, *results)
