"""Finding a stream's contract, and saying why when there is none."""

from collections.abc import Iterator
from typing import Any

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.expressions.functions import Origin
from wirevet.contracts.selector import ContractSelector, unbound
from wirevet.inputs.frames import DEFAULT_MAX_BYTES, Parsed
from wirevet.inputs.reader import Reader
from wirevet.model.summary import Summary, SummaryUpdate
from wirevet.model.verdicts import Counts, Finding

LOOKAHEAD = 100


class ContractDetector:
    """Holds back the first messages of a stream until one of them shows its contract."""

    def __init__(self, selector: ContractSelector) -> None:
        self._selector = selector
        self._held: list[Parsed] = []
        self._held_bytes = 0

    def detect(self, messages: Iterator[Parsed]) -> CompiledContract | None:
        """Takes messages until the contract is known or the lookahead is used up."""
        for parsed in messages:
            self._held.append(parsed)
            self._held_bytes += len(parsed[1])
            if contract := self._selector.detect(*with_origin(parsed)):
                return contract
            if len(self._held) == LOOKAHEAD or self._held_bytes > 2 * DEFAULT_MAX_BYTES:
                last_resort = self._selector.last_resort
                return self.guess() or (last_resort.contract if last_resort else unbound())
        return None

    def guess(self) -> CompiledContract | None:
        return self._selector.guess([with_origin(parsed) for parsed in self._held])

    def release(self) -> list[Parsed]:
        held, self._held = self._held, []
        return held


def with_origin(parsed: Parsed) -> tuple[Any, Origin]:
    line, _, message, _, metadata = parsed
    return message, Origin(line, metadata)


def no_contract(problem: str) -> Finding:
    return Finding("no_contract", "error", "", problem)


def why_unchecked(contract: CompiledContract, counts: Counts, reader: Reader) -> Finding | None:
    """An input of which nothing was checked must not pass in silence."""
    if not counts.messages:
        return no_contract(reader.why_empty())
    if not contract.name:
        if problem := reader.format.why_unrecognised():
            return no_contract(f"{problem}; name a contract with --contract")
        problem = f"no contract recognises the input (the first {LOOKAHEAD} lines count)"
        return no_contract(f"{problem}; name one with --contract")
    if counts.ignored == counts.messages:
        problem = f"all {counts.ignored:,} messages are other traffic to {contract.name}"
        purpose = contract.definition.description
        return no_contract(problem + (f", which checks: {purpose}" if purpose else ""))
    return None


def recognition(recognised: int, unrecognised: int, now: float) -> SummaryUpdate:
    """The update that `input_validity` is computed from."""
    return SummaryUpdate("", Summary(recognised, unrecognised, now))
