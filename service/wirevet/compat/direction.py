"""One direction: does the reader accept every message that the writer accepts?"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from wirevet.compat.declared import DeclaredFields
from wirevet.compat.logic.facts import Find, Solution
from wirevet.compat.logic.formula import FALSE, TRUE, Formula, among, any_of
from wirevet.compat.logic.solver import Solver
from wirevet.compat.logic.truth import NotModelledError
from wirevet.compat.rules import likely_accepted, unproved
from wirevet.compat.sides import Side
from wirevet.compat.sources import SchemaSource
from wirevet.compat.translation import FormulaTranslator
from wirevet.model.verdicts import Verdict
from wirevet.text.quoting import excerpt, quote

_TRIES = 4


@dataclass(frozen=True)
class DirectionResult:
    """Whether one direction is compatible. If breaking, `witness` is a counterexample."""

    verdict: Literal["compatible", "breaking", "unknown"]
    witness: Any = None
    reason: str | None = None
    version: int | None = None
    """The witness's version, according to the writer."""
    assumed: bool = False
    """Whether `compatible` rests on producers sending only declared fields and listed tags."""


def decide(writer: Side, reader: Side | None, *, strict: bool) -> DirectionResult:
    """Whether `reader` accepts all that `writer` does. A reader of None accepts nothing."""
    try:
        return _Direction(writer, reader).decide(strict)
    except NotModelledError as error:
        return DirectionResult("unknown", reason=str(error))
    except RecursionError:
        return DirectionResult(
            "unknown", reason="the schemas nest or refer to themselves too deeply"
        )


class _Direction:
    def __init__(self, writer: Side, reader: Side | None) -> None:
        self._writer, self._reader = writer, reader
        self._find = Solver().find
        self._doubts: list[str] = []

    def decide(self, strict: bool) -> DirectionResult:
        writer, reader, translator = self._writer, self._reader, FormulaTranslator()
        declared = DeclaredFields(translator)
        shared: dict[str, SchemaSource] = {}
        cases = writer.cases(shared)
        accepted = any_of(map(translator.formula, reader.cases(shared).values() if reader else ()))
        changed_rules = list(unproved(writer, reader)) if reader else []
        refused_by_rule = ~likely_accepted(reader) if reader and changed_rules else FALSE
        passes_rules = likely_accepted(writer)
        listed_tags = translator.formula(writer.listed_tags())
        assumed = False
        for place in cases.values():
            sent = translator.formula(place)
            assumption = TRUE if strict else declared.only([place]) & listed_tags
            gaps = [refused_by_rule & sent & assumption & passes_rules]
            if self._find(gap := ~accepted & sent):
                assumed = True
                if example := self._find(gap := gap & assumption):
                    self._doubts += [example.doubt] if example.doubt else []
                    gaps = [gap & passes_rules, gap, *gaps]
            for each in gaps:
                for example in examples(self._find, each):
                    if answer := self._confirmed(example):
                        return answer
        if doubts := changed_rules + self._doubts:
            return DirectionResult("unknown", reason=doubts[0])
        return DirectionResult("compatible", assumed=assumed)

    def _confirmed(self, example: Solution) -> DirectionResult | None:
        """Confirm a counterexample with the engine and both validators before reporting a break."""
        message, reader = example.value, self._reader
        sent = self._writer.verdict(message)
        received = reader.verdict(message) if reader else None
        problem = (
            "both sides accept it" if sent else f"its own side refuses it: {rejection_reason(sent)}"
        )
        try:
            if sent and not received:
                if self._writer.validators_agree(message, sent.version) and (
                    not reader
                    or received is None
                    or reader.validators_agree(message, received.version)
                ):
                    return DirectionResult(
                        "breaking", message, rejection_reason(received), sent.version
                    )
                problem = "the two validators disagree on it"
        except Exception as error:  # such as a pattern that only the first validator can read
            problem = f"the second validator fails on it: {excerpt(str(error), 80)}"
        self._doubts.append(f"{quote(message)} looks like a counterexample, but {problem}")
        return None


def examples(find: Find, formula: Formula) -> Iterator[Solution]:
    """A few different values that satisfy the formula, since the engine may not confirm one."""
    for _ in range(_TRIES):
        if not (example := find(formula)):
            return
        yield example
        if example.doubt:
            return
        formula &= ~among([example.value])


def rejection_reason(verdict: Verdict | None) -> str:
    if verdict is None:
        return "the contract is gone"
    if verdict.status == "ignored":
        return "it is ignored as other traffic"
    finding = max(verdict.findings, key=lambda each: (each.severity == "error", bool(each.path)))
    return f"{finding.code}{finding.path and ' at '}{finding.path}: {finding.message}"
