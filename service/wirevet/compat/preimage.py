"""Given a formula about a converted message, the formula about the message before conversion."""

import json
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

from wirevet.compat.logic import formula as f
from wirevet.compat.logic.formula import FALSE, TRUE, Formula, all_of, any_of
from wirevet.compat.logic.truth import holds
from wirevet.contracts.expressions.generate import Expression
from wirevet.contracts.versions.arithmetic import as_line
from wirevet.contracts.versions.paths import Path, array_of, is_under
from wirevet.contracts.versions.step import Step


class _Supplied(NamedTuple):
    value: Any


_Origin = Path | _Supplied
"""Where a value of the converted message comes from."""


class Preimage:
    """Follows `engine.conversion`. A field moves only within one array item, or else within the
    message, so every formula here is about that item or that message.
    """

    def __init__(self, step: Step) -> None:
        self._step = step
        self._sources = {new: old for old, new in step.moves.items()}
        self._taken = [*step.moves, *step.drops, *step.empties]
        self._before = [*self._taken, *step.replacements, *step.computed]
        self._after = [*self._sources, *step.supplies]

    def of(self, formula: Formula) -> Formula:
        return self._holds(formula, (), ())

    def refused(self) -> Formula:
        """The messages on which the step itself may fail, before any schema is asked."""
        step, cases = self._step, []
        for path, formula in step.computed.items():
            if as_line(formula.tree):
                cases.append(_anywhere(path, ~f.is_a("number") & ~f.is_a("null")))
        for old, new in step.moves.items():
            item = array_of(old)
            for length in range(len(item) + 1, len(new) + 1):
                holder = self._sources.get(new[:length]) if length < len(new) else None
                there = holder or self._kept_source(new[:length])
                in_the_way = TRUE if length == len(new) else ~f.is_a("object")
                if there not in (None, old):
                    cases.append(_anywhere(item, _at(old, TRUE) & _at(there, in_the_way)))
        return any_of(cases)

    def _kept_source(self, path: Path) -> Path | None:
        """What stands at a path of the target before a moved field is put there."""
        parent = max((e for e in self._sources if is_under(path[:-1], e)), key=len, default=())
        source = self._sources.get(parent, ()) + path[len(parent) :]
        return source if self._step.follow(source) == path else None

    def _holds(self, formula: Formula, path: Path, origin: _Origin) -> Formula:
        """Of the value at `path`, given that there is one and that it comes from `origin`."""
        touched = dict.fromkeys(_next_steps(self._after, path))
        if not isinstance(origin, _Supplied):
            touched |= dict.fromkeys(_next_steps(self._before, origin))
        if not touched:
            return self._unchanged(formula, origin)
        arguments, names = formula.arguments, [each for each in touched if each is not None]
        match formula.operator:
            case "and":
                return all_of(self._holds(each, path, origin) for each in arguments)
            case "not":
                return ~self._holds(arguments[0], path, origin)
            case "later":
                return self._holds(arguments[0](), path, origin)
            case "field" if arguments[0] in touched:
                cases = self._origins((*path, arguments[0]), origin)
                return self._unchanged(f.is_a("object"), origin) & any_of(
                    when & self._holds(arguments[1], (*path, arguments[0]), each)
                    for when, each in cases
                )
            case "some_field" if names:
                test, value = arguments
                others = self._unchanged(~f.every_field(test & ~f.among(names), ~value), origin)
                named = (f.field(name, value) for name in names if holds(test, name))
                return others | any_of(self._holds(each, path, origin) for each in named)
            case "item" | "count" if None in touched and not isinstance(origin, _Supplied):
                each = self._holds(arguments[1], (*path, None), (*origin, None))
                formula = f.atom(formula.operator, "array", arguments[0], each, *arguments[2:])
            case "size" | "repeats" if formula.kind == "object" or formula.operator == "repeats":
                reason = "the migration changes fields that a schema counts or compares"
                formula = f.atom("opaque", None, reason, (formula, path))
        return self._unchanged(formula, origin)

    def _origins(self, path: Path, parent: _Origin) -> Iterator[tuple[Formula, _Origin]]:
        """Each with the condition under which it is the one. If none holds, the field is absent."""
        step, name, absent = self._step, str(path[-1]), TRUE
        cases: list[tuple[Formula, _Origin]] = []
        if path in self._sources:
            cases.append((_at(self._sources[path], TRUE), self._sources[path]))
        if isinstance(parent, _Supplied):
            if isinstance(parent.value, dict) and name in parent.value:
                cases.append((TRUE, _Supplied(parent.value[name])))
        elif (own := (*parent, name)) not in self._taken:
            cases.append((_at(own, TRUE), own))
        elif own not in step.moves and own not in step.drops:  # it stays unless it is emptied
            gone = f.among(each[-1] for each in self._taken if each[:-1] == own)
            cases.append((_at(own, ~f.is_a("object") | ~f.every_field(~gone, FALSE)), own))
        if path in step.supplies:
            cases.append((TRUE, _Supplied(step.supplies[path])))
        arrivals = [_at(old, TRUE) for new, old in self._sources.items() if _inside(new, path)]
        is_filled = path in step.creates and any(_inside(each, path) for each in step.supplies)
        cases.append((TRUE if is_filled else any_of(arrivals), _Supplied({})))
        for when, origin in cases:
            yield absent & when, origin
            absent &= ~when

    def _unchanged(self, formula: Formula, origin: _Origin) -> Formula:
        if isinstance(origin, _Supplied):
            return TRUE if holds(formula, origin.value) else FALSE
        if origin in self._step.computed:
            formula = _before_computing(formula, self._step.computed[origin])
        for text, replacement in self._step.replacements.get(origin, {}).items():
            outcome = TRUE if holds(formula, replacement) else FALSE
            is_replaced = f.among(_spelt_as(text))
            formula = f.choice(is_replaced, outcome, formula)
        return _at(origin, formula)


def _next_steps(paths: list[Path], at: Path) -> list[str | None]:
    return [each[len(at)] for each in paths if is_under(each[:-1], at)]


def _inside(path: Path, holder: Path) -> bool:
    return is_under(path[:-1], holder) and None not in path[len(holder) :]


def _at(path: Path, formula: Formula) -> Formula:
    for name in reversed(path[len(array_of(path)) :]):
        formula = f.field(str(name), formula)
    return formula


def _anywhere(path: Path, formula: Formula) -> Formula:
    """About the whole message: in some item of each array on the way."""
    for step in reversed(path):
        formula = f.count(formula, 1) if step is None else f.field(step, formula)
    return formula


def _spelt_as(text: str) -> list[Any]:
    with suppress(ValueError):
        if not isinstance(value := json.loads(text, parse_constant=str), str):
            return [text, value]
    return [text]


def _before_computing(formula: Formula, computation: Expression) -> Formula:
    if line := as_line(computation.tree):
        return _before_scaling(formula, *line)
    reason = f"{computation.key} is more than a change of scale and offset"
    return f.choice(f.is_a("null"), formula, f.atom("opaque", None, reason, formula))


def _before_scaling(formula: Formula, scale: Fraction, offset: Fraction) -> Formula:
    arguments = formula.arguments
    match formula.operator:
        case "and":
            return all_of(_before_scaling(each, scale, offset) for each in arguments)
        case "not":
            return ~_before_scaling(arguments[0], scale, offset)
        case "later":
            return _before_scaling(arguments[0](), scale, offset)
        case "among" if formula.kind == "number":
            return f.atom("among", "number", frozenset((e - offset) / scale for e in arguments[0]))
        case "above":
            bound, or_equal = (arguments[0] - offset) / scale, arguments[1]
            if scale > 0:
                return f.atom("above", "number", bound, or_equal)
            return f.is_a("number") & ~f.atom("above", "number", bound, not or_equal)
        case "multiple" | "no_point":  # a whole result is written without a point
            unit = arguments[0] if arguments else Fraction(1)
            if offset % unit:
                return f.atom(
                    "opaque", None, "an offset shifts a multipleOf or an integer", formula
                )
            return f.atom("multiple", "number", unit / abs(scale))
    return formula
