"""Showing that a migration converts every valid message, or finding one that it does not."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

from wirevet.compat.declared import DeclaredFields
from wirevet.compat.direction import DirectionResult, examples
from wirevet.compat.logic.formula import Formula
from wirevet.compat.logic.solver import Solver
from wirevet.compat.logic.truth import NotModelledError
from wirevet.compat.preimage import Preimage
from wirevet.compat.rules import likely_accepted
from wirevet.compat.sides import Side, side_of
from wirevet.compat.sources import Subschema
from wirevet.compat.time_limit import within
from wirevet.compat.translation import FormulaTranslator
from wirevet.contracts.catalog import accepting_retired
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.expressions.functions import FAILURES, Skip
from wirevet.contracts.schema_set import having
from wirevet.contracts.selector import ContractSelector, LazyContract
from wirevet.contracts.versions.arithmetic import compute
from wirevet.contracts.versions.paths import Path, show_path
from wirevet.contracts.versions.step import Step
from wirevet.engine.options import Options
from wirevet.engine.session import check_message
from wirevet.text.quoting import excerpt, printable, quote

_PROBES = ("1", "7", "1234.5", "-3", "86400000")


class MigrationNote(NamedTuple):
    severity: Literal["error", "warning", "info"]
    text: str


def check_migrations(contract: CompiledContract, seconds: float) -> Iterator[MigrationNote]:
    """A note on each step that an accepted message can take."""
    versioning = contract.versioning
    steps = {
        (step.source, step.target): step
        for (start, _), route in contract.routes.items()
        for step in route
        if start in versioning.schemas
        and {step.source, step.target} <= versioning.all_schemas.keys()
    }
    if not steps:
        return
    side = side_of(accepting_retired(LazyContract(contract.definition)))
    for (source, target), step in sorted(steps.items(), key=lambda each: sorted(each[0])):
        label = f"version {source} to {target}"
        result = within(seconds, partial(_decide, side, step))
        if result.verdict == "compatible":
            yield MigrationNote("info", f"{label}: every valid message converts")
        elif result.verdict == "unknown":
            yield MigrationNote(
                "info" if step.may_refuse else "warning",
                f"{label}: it is not proved that every valid message converts: {result.reason}",
            )
        else:
            example = printable(json.dumps(result.witness, ensure_ascii=False))
            yield MigrationNote(
                "info" if step.may_refuse else "error",
                f"{label}: a valid message does not convert: {result.reason}\n    {example}",
            )
        if source < target:
            back = contract.routes[target, source][0]
            yield from (MigrationNote("warning", each) for each in _bad_inverses(step, back))


def _decide(side: Side, step: Step) -> DirectionResult:
    try:
        return _search(side, step)
    except NotModelledError as error:
        return DirectionResult("unknown", reason=str(error))
    except RecursionError:
        return DirectionResult("unknown", reason="the schemas nest too deeply")


def _search(side: Side, step: Step) -> DirectionResult:
    """A producer is taken to send objects, with only the fields that its schema declares."""
    translator, find, cases = FormulaTranslator(), Solver().find, side.cases({})
    sent = translator.formula(cases[step.source]) & translator.formula(side.listed_tags())
    sent &= DeclaredFields(translator).only([cases[step.source]])
    sent &= translator.formula(Subschema(having(side.contract.versioning.path, {"type": "object"})))
    gap = sent & _fails(side.contract, step, translator.formula(cases[step.target]))
    doubt = None
    for formula in (gap & likely_accepted(side), gap) if find(gap) else ():
        for example in examples(find, formula):
            if reason := _refusal(side.contract, example.value, step.target):
                return DirectionResult("breaking", example.value, reason)
            doubt = doubt or example.doubt or f"{quote(example.value)} may be a counterexample"
    return DirectionResult("unknown", reason=doubt) if doubt else DirectionResult("compatible")


def _fails(contract: CompiledContract, step: Step, wanted: Formula) -> Formula:
    """The step is moved out to the whole message, and made to set the version field."""
    versioning = contract.versioning
    section: Path = versioning.path
    tag = (*section, versioning.field)

    def moved(table: dict[Path, Any]) -> dict[Path, Any]:
        return {section + path: each for path, each in table.items()}

    untagged = replace(
        step,
        moves={section + old: section + new for old, new in step.moves.items()},
        drops=[tag, *(section + each for each in step.drops)],
        supplies=moved(step.supplies),
        replacements=moved(step.replacements),
        computed=moved(step.computed),
        creates={section + each for each in step.creates},
        empties={section + each for each in step.empties},
    )
    tagged = replace(untagged, supplies=untagged.supplies | {tag: step.target})
    passes = Preimage(tagged).of(wanted)
    if step.target == versioning.default:
        passes |= Preimage(untagged).of(wanted)
    return ~passes | Preimage(tagged).refused()


def _refusal(contract: CompiledContract, message: Any, target: int) -> str | None:
    """Only the engine's own refusal makes a counterexample."""
    raw, options = json.dumps(message).encode(), Options(convert_to=target)
    verdict = check_message(ContractSelector(contract), options, raw)
    if not verdict or verdict.converted is not None:
        return None
    refusal = verdict.findings[-1]
    return f"{refusal.path and f'at {excerpt(refusal.path)}, '}{refusal.message.partition(': ')[2]}"


def _bad_inverses(up: Step, down: Step) -> Iterator[str]:
    for path, formula in up.computed.items():
        for probe in _PROBES:
            try:
                there = compute(formula, probe)
                back = compute(down.computed[up.follow(path) or path], there)
            except (Skip, *FAILURES):
                continue
            if type(value := json.loads(back)) not in (int, float) or not math.isclose(
                value, float(probe), rel_tol=1e-9
            ):
                yield (
                    f"compute.{show_path(path)}: down does not undo up: "
                    f"{probe} becomes {there}, and then {back}"
                )
                break
