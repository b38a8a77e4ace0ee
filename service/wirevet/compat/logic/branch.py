"""One branch of the solver's search: the formulas assumed so far, and the open clauses."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from wirevet.compat.logic.formula import Formula, field
from wirevet.compat.logic.truth import NotModelledError, holds

Clause = list[Formula]
"""Alternatives, of which one must hold."""

_Values = frozenset[tuple[type, Any]]
"""Values with their types, because in Python True equals 1."""


class Branch:
    def __init__(self) -> None:
        self.known: dict[Formula, None] = {}
        self.clauses: list[Clause] = []
        # The fields that an enum limits. A known tag settles every case of a union at once.
        self._tags: dict[str, _Values] = {}

    def extended(self, formula: Formula, clauses: Iterable[Clause] = ()) -> "Branch | None":
        """Assume a formula and propagate what it forces. None on a contradiction."""
        branch = Branch()
        branch.known, branch._tags = dict(self.known), dict(self._tags)
        branch.clauses = list(clauses)
        waiting: list[Formula] | None = [formula]
        while waiting:
            waiting = branch._narrow() if branch._learn(waiting) else None
        return None if waiting is None else branch

    def _learn(self, waiting: list[Formula]) -> bool:
        newest = []
        while waiting:
            if (each := waiting.pop()) in self.known:
                continue
            if ~each in self.known:
                return False
            self.known[each] = None
            if each.operator == "and":
                waiting += reversed(each.arguments)
            elif (~each).operator == "and":
                newest.append(_options(each))
            elif each.operator == "field":
                self.known[field(each.arguments[0])] = None
                self._limit(*each.arguments)
            elif (~each).operator == "field":
                self._limit((~each).arguments[0], ~(~each).arguments[1])
        # The newest come first, so that the search is depth first.
        self.clauses[:0] = newest
        return all(values or field(name) not in self.known for name, values in self._tags.items())

    def _limit(self, name: str, demand: Formula) -> None:
        if (values := _listed(demand)) is not None:
            self._tags[name] = self._tags.get(name, values) & values

    def _narrow(self) -> list[Formula] | None:
        """Remove the options that cannot hold, and return those that are then forced."""
        forced: list[Formula] = []
        settled: dict[Formula, bool | None] = {}
        self.clauses, before = [], self.clauses
        for clause in before:
            results = [self._settle(option, settled) for option in clause]
            if True not in results:
                options = [o for o, result in zip(clause, results, strict=True) if result is None]
                if not options:
                    return None
                if options[1:]:
                    self.clauses.append(options)
                else:
                    forced += options
        return forced

    def _settle(self, formula: Formula, settled: dict[Formula, bool | None]) -> bool | None:
        if formula in settled:
            return settled[formula]
        result = None
        if formula in self.known or ~formula in self.known:
            result = formula in self.known
        elif formula.operator == "not":
            inner = self._settle(~formula, settled)
            result = None if inner is None else not inner
        elif formula.operator == "and":
            result = True
            for each in formula.arguments:
                if (inner := self._settle(each, settled)) is False:
                    result = False
                    break
                result = result and inner
        elif formula.operator == "field" and (name := formula.arguments[0]) in self._tags:
            result = _of_all(formula.arguments[1], self._tags[name])
            if result and field(name) not in self.known:
                result = None
        settled[formula] = result
        return result


@cache
def _options(formula: Formula) -> Clause:
    if (~formula).operator == "and":
        return list(dict.fromkeys(o for each in (~formula).arguments for o in _options(~each)))
    return [formula]


@cache
def _listed(formula: Formula) -> _Values | None:
    """A superset of the values that satisfy the formula, if it enumerates them."""
    if formula.operator == "and":
        return next((v for each in formula.arguments if (v := _listed(each)) is not None), None)
    if formula.operator != "among":
        return None
    (values,) = formula.arguments
    if formula.kind != "number":
        return frozenset((type(each), each) for each in values)
    if any(each.denominator != 1 or abs(each) > 2**53 for each in values):
        return None
    return frozenset((spelling, spelling(each)) for each in values for spelling in (int, float))


@cache
def _of_all(formula: Formula, values: _Values) -> bool | None:
    """The formula's truth value, if it is the same for all the values."""
    try:
        results = {holds(formula, value) for _, value in values}
    except NotModelledError:
        return None
    return None if len(results) == 2 else any(results)
