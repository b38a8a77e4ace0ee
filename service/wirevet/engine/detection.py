"""Telling from messages which contract they belong to."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from wirevet.contracts.catalog import Catalog, Entry
from wirevet.contracts.compiler import compile_contract
from wirevet.contracts.definition import Definition
from wirevet.contracts.model import CompiledContract, Expression

LOOKAHEAD = 100


def holds(test: Expression | None, message: Any) -> bool:
    return bool(test and type(message) is dict and test(message, message, None, []))


def detect(candidates: Iterable[Entry], message: Any) -> CompiledContract | None:
    return next((each.contract for each in candidates if holds(each.detect, message)), None)


def guess(candidates: Iterable[Entry], messages: list[Any]) -> CompiledContract | None:
    """The contract whose weaker test holds for the most messages."""
    hits = {each: sum(holds(each.guess, message) for message in messages) for each in candidates}
    best = max(hits, key=hits.__getitem__, default=None)
    return best.contract if best and hits[best] else None


def in_force(catalog: Catalog, name: str) -> CompiledContract | None:
    """The contract that evidence was recorded under, unless it has been removed since."""
    if not name:
        return unbound()
    return catalog.entry(name).contract if name in catalog else None


@cache
def unbound() -> CompiledContract:
    """Stands in where no contract was detected, so that such traffic is still parsed and counted.

    In its summaries, `accepted` counts the messages that found a contract and `rejected` the rest.
    """
    indicator = {
        "name": "input_validity",
        "description": "Messages that some contract recognised, of all messages.",
        "value": "accepted / (accepted + rejected)",
        "reason": "{rejected} of {accepted + rejected} messages match no contract",
    }
    data = {
        "name": "",
        "select": "false",
        "conformance": "input_validity",
        "indicator": [indicator],
    }
    return compile_contract(Definition(data, Path(), Path()))
