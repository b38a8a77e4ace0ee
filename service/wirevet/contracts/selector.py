"""Telling which contract a message belongs to."""

from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from wirevet.contracts.compiled import CompiledContract, Expression
from wirevet.contracts.compiler import compile_contract, compile_detection
from wirevet.contracts.expressions.functions import Origin
from wirevet.contracts.loading.definition import Definition
from wirevet.contracts.requests import request_tools
from wirevet.model.errors import UnknownContractError


class LazyContract:
    """A contract that is compiled when it is first needed."""

    def __init__(self, definition: Definition, rank: tuple[bool, int] = (False, 0)) -> None:
        self.definition = definition
        self.name, self.is_abstract = definition.name, definition.abstract
        self.detection_rank = rank
        """A user's contract is tried first, and then those that cost least to load."""

    @cached_property
    def contract(self) -> CompiledContract:
        return compile_contract(self.definition)

    @cached_property
    def detect(self) -> Expression | None:
        return compile_detection(self.definition, "detect")

    @cached_property
    def guess(self) -> Expression | None:
        return compile_detection(self.definition, "guess")


class ContractSelector(NamedTuple):
    """What an input is checked against: one contract, or whichever candidate recognises it."""

    contract: CompiledContract | None
    candidates: tuple[LazyContract, ...] = ()
    last_resort: LazyContract | None = None
    """For a running producer that is known to be of a family, but matches none of it."""
    ranked: tuple[LazyContract, ...] = ()

    @property
    def detection_order(self) -> tuple[LazyContract, ...]:
        """Only the order within a family decides anything, and ranking keeps that."""
        return self.ranked or self.candidates

    def detect(self, message: Any, origin: Origin | None = None) -> CompiledContract | None:
        """The first candidate whose `detect` holds."""
        hits = (e.contract for e in self.detection_order if holds(e.detect, message, origin))
        return next(hits, None)

    def guess(self, messages: list[tuple[Any, Origin]]) -> CompiledContract | None:
        """The candidate whose weaker test, `guess`, holds for the most messages.

        Where there is a last resort, it must hold for most objects: one event that looks familiar
        does not make a producer known.
        """
        hits = {e: sum(holds(e.guess, *each) for each in messages) for e in self.candidates}
        best = max(hits, key=hits.__getitem__, default=None)
        objects = sum(type(message) is dict for message, _ in messages) if self.last_resort else 0
        return best.contract if best and hits[best] > objects / 2 else None

    def require_version(self, version: int) -> None:
        """For a conversion's target. It compiles no candidate, and one with the version will do."""
        if self.contract:
            self.contract.require_version(version)
        elif not any(version in each.definition.versions for each in self.candidates):
            problem = f"no contract has a version {version}"
            raise UnknownContractError(f"{problem}; give your own with --contracts")

    def request_tools(self, request: Any) -> dict[str, bytes]:
        """For `Options.tools`: the tools in a request's parsed body, whichever dialect it is in."""
        entries = [self.contract] if self.contract else self.candidates
        return request_tools([each.definition for each in entries], request)

    def request_contract(self, path: str) -> CompiledContract | None:
        """The first contract whose `request.paths` has an ending of this path."""
        for each in [self.contract] if self.contract else self.candidates:
            if path.endswith(tuple(each.definition.data.get("request", {}).get("paths", ()))):
                return self.find(each.definition.name)
        return None

    def find(self, name: str) -> CompiledContract | None:
        """The contract that a summary update names."""
        if not name:
            return unbound()
        if self.contract and self.contract.name == name:
            return self.contract
        return next((e.contract for e in self.candidates if e.name == name), None)


def holds(test: Expression | None, message: Any, origin: Origin | None = None) -> bool:
    return bool(test and type(message) is dict and test(message, message, origin, []))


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
        "cause": {"code": "no_contract", "count": "rejected"},
    }
    data = {
        "name": "",
        "select": "false",
        "conformance": "input_validity",
        "indicator": [indicator],
    }
    return compile_contract(Definition(data, Path(), Path()))
