"""Detecting the contract of every message in a feed, without running every contract's `detect`.

A test's result follows from the names of a message's fields and the values that it reads. Those
are mostly absent, or short strings such as a `type`, and so the same for thousands of messages.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from wirevet.contracts.compiled import CompiledContract, Expression
from wirevet.contracts.expressions.analysis import path_of
from wirevet.contracts.expressions.functions import Origin
from wirevet.contracts.expressions.tree import Node, walk
from wirevet.contracts.selector import ContractSelector, LazyContract, holds

_MOST_PLANS, _MOST_OUTCOMES = 256, 4096
_MOST_NAME_CHARACTERS = 10_000
_LONGEST_VALUE = 64
_VARIES = ...
"""Stands for a value that is not worth remembering."""


class _Inputs(NamedTuple):
    fields: frozenset[str]
    metadata: frozenset[str]


class _Plan(NamedTuple):
    """For messages with the same field names."""

    fields: list[str]
    outcomes: dict[tuple[Any, ...], list[tuple[LazyContract, bool]]]
    """By the values read: the candidates that are left, and whether each is certain to hold."""


class DetectionCache:
    """Gives what `ContractSelector.detect` gives."""

    def __init__(self, selector: ContractSelector) -> None:
        self._selector = selector
        self._inputs = {x: _inputs(x.detect) for x in selector.detection_order if x.detect}
        known = [each for each in self._inputs.values() if each]
        self._fields = frozenset().union(*(each.fields for each in known))
        self._metadata = sorted(frozenset().union(*(each.metadata for each in known)))
        self._plans: dict[tuple[str, ...], _Plan] = {}
        self._outcomes = 0

    def detect(
        self, message: Any, line: int, metadata: Mapping[str, Any]
    ) -> CompiledContract | None:
        if type(message) is not dict:
            return None
        if (plan := self._plans.get(names := tuple(message))) is None:
            if sum(map(len, names)) > _MOST_NAME_CHARACTERS:
                return self._selector.detect(message, Origin(line, metadata))
            if len(self._plans) >= _MOST_PLANS:
                self._forget()
            plan = self._plans[names] = _Plan([each for each in names if each in self._fields], {})
        key: tuple[Any, ...] = ()
        for name in plan.fields:
            value = message[name]
            key += (value if type(value) is str and len(value) <= _LONGEST_VALUE else _VARIES,)
        for name in self._metadata:
            value = metadata.get(name)
            key += (value if type(value) is str and len(value) <= _LONGEST_VALUE else _VARIES,)
        if (left := plan.outcomes.get(key)) is None:
            if self._outcomes >= _MOST_OUTCOMES:
                self._forget()
            self._outcomes += 1
            left = plan.outcomes[key] = self._narrow(plan, key, message, Origin(line, metadata))
        for candidate, is_certain in left:
            if is_certain or holds(candidate.detect, message, Origin(line, metadata)):
                return candidate.contract
        return None

    def _forget(self) -> None:
        self._plans, self._outcomes = {}, 0

    def _narrow(
        self, plan: _Plan, key: tuple[Any, ...], message: Any, origin: Origin
    ) -> list[tuple[LazyContract, bool]]:
        def varying(names: list[str], values: tuple[Any, ...]) -> set[str]:
            return {name for name, value in zip(names, values, strict=False) if value is _VARIES}

        fields = varying(plan.fields, key)
        metadata = varying(self._metadata, key[len(plan.fields) :])
        left = []
        for candidate, inputs in self._inputs.items():
            if not inputs or inputs.fields & fields or inputs.metadata & metadata:
                left.append((candidate, False))
            elif holds(candidate.detect, message, origin):
                return [*left, (candidate, True)]
        return left


@lru_cache(maxsize=4)
def shared_cache(selector: ContractSelector) -> DetectionCache:
    """An exporter's next request is another session, but holds the same kinds of message."""
    return DetectionCache(selector)


@lru_cache(maxsize=256)
def _inputs(test: Expression) -> _Inputs | None:
    """None if the test reads the line, or more of the whole message than its field names."""
    fields: set[str] = set()
    metadata: set[str] = set()
    for node in walk(test.tree):
        path = path_of(node)
        if path and path.steps and (name := path.steps[0]) is not None:
            (metadata if path.base == "meta" else fields).add(name)
        elif node.op == "line" or any(map(_is_root, _values_used(node))):
            return None
    return _Inputs(frozenset(fields), frozenset(metadata))


def _values_used(node: Node) -> tuple[Node, ...]:
    """Asking whether an object has a name, or how many it has, uses none of its values."""
    asks_for_names = node.op == "contains" or (node.op == "call" and node.name == "len")
    return node.operands[1:] if asks_for_names else node.operands


def _is_root(node: Node) -> bool:
    return node.op == "variable" and node.name == "root"
