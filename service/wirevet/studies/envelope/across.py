"""What holds of a mode over all its cells: the plan's `[across]` gates, and dominance."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from wirevet.studies.envelope.grading import GradedRow
from wirevet.studies.envelope.plan import AcrossGate, StudyPlan

Outcome = Literal["PASS", "FAIL", "UNDECIDED"]


class AcrossResult(NamedTuple):
    mode: str
    gate: str
    outcome: Outcome
    held: list[GradedRow]
    missed: list[GradedRow]
    needed: int


class Retirement(NamedTuple):
    mode: str
    dominated_by: str
    cells: int


def judge(plan: StudyPlan, rows: Sequence[GradedRow]) -> Iterator[AcrossResult]:
    """Only cells that can be cited, and have their seeds, count."""
    for mode in plan.graded:
        if not (own := [row for row in rows if row["mode"] == mode]):
            continue
        usable = [row for row in own if not row.uncitable and not row.lacks_seeds]
        for name, gate in plan.across.items():
            if not gate.modes or mode in gate.modes:
                held = [row for row in usable if row.across[name]]
                missed = [row for row in usable if row.across[name] is False]
                outcome, needed = _outcome(gate, len(held), len(missed))
                yield AcrossResult(mode, name, outcome, held, missed, needed)


def _outcome(gate: AcrossGate, held: int, missed: int) -> tuple[Outcome, int]:
    """With more cells than planned, the same share of them is needed."""
    cells = max(gate.cells, held + missed)
    needed = -(-cells * gate.passing // gate.cells)
    if missed > cells - needed:
        return "FAIL", needed
    return "PASS" if held + missed == cells else "UNDECIDED", needed


def overall(plan: StudyPlan, results: Sequence[AcrossResult], mode: str) -> Outcome:
    deciding = {x.outcome for x in results if x.mode == mode and plan.across[x.gate].decides}
    return "FAIL" if "FAIL" in deciding else "UNDECIDED" if "UNDECIDED" in deciding else "PASS"


def retirements(plan: StudyPlan, rows: Sequence[GradedRow]) -> Iterator[Retirement]:
    """A mode is dominated if another does as well in each of its cells, and better in one."""
    cells = {
        mode: {x["cell_id"]: x for x in rows if x["mode"] == mode and x.deltas and not x.uncitable}
        for mode in plan.graded
    }
    for mode, other in itertools.permutations(plan.graded, 2):
        if not cells[mode].keys() <= cells[other].keys():
            continue
        pairs = [(row, cells[other][cell_id]) for cell_id, row in cells[mode].items()]
        if all(itertools.starmap(_is_matched, pairs)) and any(a.delta < b.delta for a, b in pairs):
            yield Retirement(mode, other, len(pairs))


def _is_matched(row: GradedRow, rival: GradedRow) -> bool:
    """A lead does not count where it was bought by failing a gate, or rests on too few seeds."""
    if row.lacks_seeds or rival.lacks_seeds:
        return False
    return rival.delta >= row.delta and (rival["candidate"] or not row["candidate"])
