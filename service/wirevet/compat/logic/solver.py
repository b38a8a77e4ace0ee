"""The search over a formula's alternatives. It branches only where its best guess so far fails."""

from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import Any

from wirevet.compat.logic.arrays import find_array
from wirevet.compat.logic.branch import Branch, Clause
from wirevet.compat.logic.facts import Constraints, Find, Solution, best
from wirevet.compat.logic.formula import FALSE, KINDS, TRUE, Formula, Kind, all_of
from wirevet.compat.logic.numbers import find_number
from wirevet.compat.logic.objects import find_object
from wirevet.compat.logic.strings import find_string
from wirevet.compat.logic.truth import NotModelledError, holds

_Search = Callable[[Constraints, Find], Solution | None]


def _one_of(*values: Any) -> _Search:
    return lambda facts, _: next((Solution(each) for each in values if facts.allow(each)), None)


_SEARCHES: dict[Kind, _Search] = {
    "number": find_number,
    "string": find_string,
    "boolean": _one_of(False, True),
    "object": find_object,
    "array": find_array,
    "null": _one_of(None),
}


class Solver:
    """Finds a JSON value that satisfies a formula, or proves that none does. Results are cached."""

    def __init__(self) -> None:
        self._answers: dict[Formula, Solution | None] = {}
        self._open: dict[Formula, bool] = {}
        """The searches under way, and whether each has been met again inside itself."""

    def find(self, formula: Formula) -> Solution | None:
        if formula in self._answers:
            return self._answers[formula]
        if formula in self._open:
            # A minimal solution never contains another solution, so recursion can stop here.
            self._open[formula] = True
            return None
        self._open[formula] = False
        mark = len(self._answers)
        answer = best(
            self._search(kind, Branch().extended(_for_kind(formula, kind)))
            for kind in dict.fromkeys(KINDS.values())
        )
        if self._open.pop(formula) and answer:
            # Results cached meanwhile assumed that this formula had no solution.
            for other in list(islice(self._answers, mark, None)):
                if self._answers[other] is None:
                    del self._answers[other]
        self._answers[formula] = answer
        return answer

    def _search(self, kind: Kind, branch: Branch | None) -> Solution | None:
        if not branch or not (example := self._guess(kind, branch)):
            return None
        failing = []
        for clause in branch.clauses:
            try:
                if not any(holds(each, example.value) for each in clause):
                    failing.append(clause)
            except NotModelledError:
                failing.append(clause)
        if not failing:
            return example
        forced = (each for each in failing if self._is_forced(kind, branch, each))
        chosen = next(forced, failing[0]) if failing[1:] else failing[0]
        rest = [each for each in branch.clauses if each is not chosen]
        return best(self._search(kind, branch.extended(option, rest)) for option in chosen)

    def _is_forced(self, kind: Kind, branch: Branch, clause: Clause) -> bool:
        trials = (branch.extended(option) for option in clause)
        viable = (each for each in trials if each and self._guess(kind, each))
        return len(list(islice(viable, 2))) < 2

    def _guess(self, kind: Kind, branch: Branch) -> Solution | None:
        """A value that satisfies the branch's atoms, ignoring its open clauses."""
        literals, doubt = [], None
        for each in branch.known:
            positive = ~each if each.operator == "not" else each
            if positive.kind:
                literals.append(each)
            elif positive.operator == "opaque":
                doubt = positive.arguments[0]
        example = _SEARCHES[kind](Constraints(literals), self.find)
        return example and Solution(example.value, example.doubt or doubt)


@cache
def _for_kind(formula: Formula, kind: Kind) -> Formula:
    """What is left of the formula once the value's kind is settled."""
    match formula.operator:
        case "and":
            return all_of(_for_kind(each, kind) for each in formula.arguments)
        case "not":
            return ~_for_kind(~formula, kind)
        case "later":
            return _for_kind(formula.arguments[0](), kind)
        case "opaque":
            return formula
    if formula.kind != kind:
        return FALSE
    return TRUE if formula.operator == "is" else formula
