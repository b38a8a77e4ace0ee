"""The envelope as a whole: all its rows, the verdict, and what a reader should know of the data."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from wirevet.model.errors import WirevetError
from wirevet.studies import checking
from wirevet.studies.envelope.across import (
    AcrossResult,
    Outcome,
    Retirement,
    judge,
    overall,
    retirements,
)
from wirevet.studies.envelope.grading import GradedRow, grade
from wirevet.studies.envelope.inference import holm, paired_p
from wirevet.studies.envelope.plan import StudyPlan
from wirevet.studies.envelope.trials import Seed, Trials
from wirevet.studies.table import StudyTable
from wirevet.text.quoting import either, quote


class Unpaired(NamedTuple):
    cell_id: str
    mode: str
    baseline: str
    seeds: list[Seed]
    """Those that only one of the two played."""


class Correction(NamedTuple):
    row: GradedRow
    p: float
    adjusted_p: float
    survives: bool


@dataclass(frozen=True)
class Envelope:
    """The result of a study: its graded rows, and the verdict that follows from them."""

    plan: StudyPlan
    trials: Trials
    rows: list[GradedRow]

    @cached_property
    def candidates(self) -> list[GradedRow]:
        """The citable ones, of modes that pass any gates across cells; best first."""
        rows = [row for row in self._citable("candidate") if self.outcomes[row["mode"]] == "PASS"]
        return sorted(rows, key=lambda row: -row.delta)

    @cached_property
    def across(self) -> list[AcrossResult]:
        return list(judge(self.plan, self.rows))

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """For each graded mode that has trials, the outcome of its gates across cells."""
        played = [mode for mode in self.plan.graded if mode in self.trials.modes]
        return {mode: overall(self.plan, self.across, mode) for mode in played}

    @cached_property
    def retired(self) -> list[Retirement]:
        return list(retirements(self.plan, self.rows))

    @property
    def lacking_seeds(self) -> list[GradedRow]:
        return [x for x in self.rows if x["graded_candidate"] and x.deltas and x.lacks_seeds]

    @cached_property
    def failures(self) -> list[GradedRow]:
        """The citable ones, worst first."""
        return sorted(self._citable("failure_regime"), key=lambda row: row.delta)

    @property
    def contradictions(self) -> list[GradedRow]:
        """Candidates that also fail or are unsafe, which a plan with weak gates allows."""
        return [
            row
            for row in self.candidates
            if row["failure_regime"] or row["static_boundary_status"] == "do_not_use"
        ]

    @property
    def verdict(self) -> str:
        confirmed = self.candidates and self.failures and not self.contradictions
        return "CONFIRM" if confirmed else "NO_ENVELOPE"

    @property
    def published(self) -> list[GradedRow]:
        """A positive cell is never shown without a negative one."""
        return self.candidates if self.failures else []

    @cached_property
    def comparisons(self) -> list[Correction]:
        """Corrected p-values over all graded rows, since each could be a candidate by chance."""
        rows = [row for row in self.rows if row["graded_candidate"] and row.deltas]
        p_values = [paired_p(row.deltas) for row in rows]
        return [
            Correction(row, p, adjusted, adjusted <= 1 - self.plan.bootstrap.level)
            for row, p, adjusted in zip(rows, p_values, holm(p_values), strict=True)
        ]

    def correction(self, row: GradedRow) -> Correction:
        return next(each for each in self.comparisons if each.row is row)

    @cached_property
    def unpaired(self) -> list[Unpaired]:
        found = []
        for row in self.rows:
            cell_id, mode = row["cell_id"], row["mode"]
            own = self.trials.of(cell_id, mode).keys()
            for baseline in self.plan.baselines:
                if seeds := own ^ self.trials.of(cell_id, baseline).keys():
                    found.append(Unpaired(cell_id, mode, baseline, sorted(seeds)))
        return found

    @cached_property
    def rejections(self) -> list[str]:
        table = self.trials.table
        used = set(table.lines) - {each.line for each in self.trials.duplicates}
        return checking.rejections(checking.verdicts(table), used)

    def _citable(self, flag: str) -> list[GradedRow]:
        return [row for row in self.rows if row[flag] and not row.uncitable]


def study(table: StudyTable, plan: StudyPlan) -> Envelope:
    trials = Trials(table, plan)
    for wanted in (plan.graded, *([each] for each in plan.baselines)):
        if not set(wanted) & set(trials.modes):
            raise WirevetError(
                f"{table.label} has no trial of {either([quote(each) for each in wanted])}, "
                f"only of {either([quote(each) for each in trials.modes])}; "
                "for other modes, give a --plan"
            )
    rows = [
        grade(plan, trials, cell_id, mode)
        for cell_id in trials.labels
        for mode in (*plan.graded, *plan.ungraded)
        if trials.of(cell_id, mode)
    ]
    # As a space, the underscore sorts before digits: 0p1_noise, then 0p16_noise.
    rows.sort(key=lambda row: (row["mode"], row["cell_class"], row["cell_id"].replace("_", " ")))
    envelope = Envelope(plan, trials, rows)
    if not envelope.comparisons:
        baseline = quote(plan.deltas[plan.primary].baseline)
        raise WirevetError(
            f"{table.label}: no graded trial shares its cell and seed with {baseline}"
        )
    return envelope
