"""One mode in one cell: its deltas, its gates and its class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from wirevet.contracts.compiled import Expression
from wirevet.model.errors import WirevetError
from wirevet.model.verdicts import Finding
from wirevet.studies.envelope.inference import bootstrap_interval
from wirevet.studies.envelope.plan import Delta, StudyPlan
from wirevet.studies.envelope.trials import Seed, Trials
from wirevet.studies.fnv import fnv1a
from wirevet.text.quoting import printable, quote
from wirevet.text.suggestions import did_you_mean

_PRIVILEGED = "a trial of the mode or of a baseline read privileged state, or does not say"


class Comparison(NamedTuple):
    """One delta of a row, over the seeds that the mode and the baseline share."""

    baseline: str
    column: str
    pairs: int
    delta: float
    ci_low: float
    ci_high: float


@dataclass(frozen=True)
class GradedRow:
    """The result of one mode in one cell: a row of envelope.csv."""

    results: dict[str, Any]
    """Unrounded, under the names that a plan's expressions and columns use."""
    deltas: list[float]
    """The primary ones, in order of seed."""
    representative: int
    """The trial from which the table's own columns are carried over."""
    uncitable: list[str]
    """The reasons, if any."""
    lacks_seeds: bool
    """Whether a baseline shares fewer seeds with it than the plan asks."""
    comparisons: list[Comparison]
    across: dict[str, bool | None]
    """Whether each `[across]` test holds here. None where it does not apply, or has no data."""
    remarks: list[str]

    def __getitem__(self, name: str) -> Any:
        return self.results[name]

    @property
    def delta(self) -> float:
        return math.fsum(self.deltas) / len(self.deltas)


class _Scope:
    """What a plan's expressions read: the results so far, then the settings of one trial."""

    def __init__(
        self, plan: StudyPlan, trials: Trials, trial: int, results: dict[str, Any]
    ) -> None:
        self._plan, self._trials, self._trial, self._figures = plan, trials, trial, results
        self._read: list[str] = []
        self._key = ""

    def get(self, name: str) -> Any:
        if name in self._figures:
            return self._figures[name]
        table = self._trials.table
        if not self._trials.find(name):
            raise WirevetError(
                f"{table.label} has no column {quote(name)}, which {self._plan.path.name} needs "
                f"for {printable(self._key)}{did_you_mean(name, [*self._figures, *table.names])}"
            )
        self._read.append(name)
        return self._trials.value(name, self._trial)

    def holds(self, test: Expression) -> bool | None:
        """None if it rests on a delta that has no pairs."""
        failures: list[Finding] = []
        self._key, self._read = test.key, []
        result: bool | None = test(self, self, None, failures)
        if failures:
            for name in self._read:  # one bad cell makes text of a whole column
                self._trials.require_numeric(name)
            raise WirevetError(f"{self._plan.path}: {printable(failures[0].message)}")
        return result


def grade(plan: StudyPlan, trials: Trials, cell_id: str, mode: str) -> GradedRow:
    own, graded = trials.of(cell_id, mode), mode in plan.graded
    first_trial = next(iter(own.values()))
    results: dict[str, Any] = {"cell_id": cell_id, "label": trials.labels[cell_id], "mode": mode}
    scope = _Scope(plan, trials, first_trial, results)

    for name, (column, other) in plan.means.items():
        played = trials.of(cell_id, other or mode).values() if trials.find(column) else ()
        results[name] = _mean([trials.measure(column, trial) for trial in played])
    deltas = {name: _deltas(trials, cell_id, own, delta) for name, delta in plan.deltas.items()}
    results |= {name: _mean(list(by_seed.values())) for name, by_seed in deltas.items()}
    primary = deltas[plan.primary]
    comparisons = {
        name: _compare(plan, f"{cell_id}:{mode}", name, list(by_seed.values()))
        for name, by_seed in deltas.items()
        if by_seed
    }
    low, high = comparisons[plan.primary][-2:] if primary else (None, None)
    results |= {"seed_count": len(primary), "ci_low": low, "ci_high": high}

    status, codes = _static_boundary(plan, scope)
    results |= {"static_boundary_status": status, "static_boundary_mechanisms": _listed(codes)}
    gates = {name: scope.holds(gate.when) for name, gate in plan.gates.items()}
    results |= {name: bool(passed) for name, passed in gates.items()}
    harms = scope.holds(plan.failure.when)
    codes += [plan.gates[name].code for name, passed in gates.items() if passed is False]
    codes += [plan.failure.code] if harms else []

    pairs = min(len(deltas[name]) for name, delta in plan.deltas.items() if not delta.optional)
    privileged = _is_privileged(plan, trials, cell_id, mode)
    counts = graded and bool(primary) and not privileged
    candidate = counts and pairs >= plan.min_seeds and all(gates.values())
    failure = counts and bool(harms)
    seed = _representative(primary, candidate, failure)
    results |= {
        "graded_candidate": graded,
        "candidate": candidate,
        "failure_regime": failure,
        "cell_class": _cell_class(candidate, failure, status),
        "mechanism_codes": _listed(codes) or "none",
        "representative_seed": seed,
    }
    every_trial = [_Scope(plan, trials, trial, results) for trial in own.values()]
    uncitable = [why for test, why in plan.uncitable if any(x.holds(test) for x in every_trial)]
    return GradedRow(
        results,
        list(primary.values()),
        first_trial if seed is None else own[seed],
        uncitable + [_PRIVILEGED] * privileged,
        pairs < plan.min_seeds,
        list(comparisons.values()),
        {
            name: scope.holds(gate.when) if scope.holds(gate.where) else None
            for name, gate in plan.across.items()
        },
        [text for test, text in plan.remarks if scope.holds(test)],
    )


def _is_privileged(plan: StudyPlan, trials: Trials, cell_id: str, mode: str) -> bool:
    if not trials.find(plan.privileged):
        return False
    flags = trials.flags(plan.privileged)
    played = (trials.of(cell_id, each).values() for each in (mode, *plan.baselines))
    return any(flags[trial] is not False for each in played for trial in each)


def _mean(values: Sequence[float]) -> float | None:
    return math.fsum(values) / len(values) if values else None


def _deltas(trials: Trials, cell_id: str, own: dict[Seed, int], delta: Delta) -> dict[Seed, float]:
    column, baseline = delta.column, trials.of(cell_id, delta.baseline)
    if delta.optional and not trials.find(column):
        return {}
    return {
        seed: trials.measure(column, trial) - trials.measure(column, baseline[seed])
        for seed, trial in own.items()
        if seed in baseline
    }


def _compare(plan: StudyPlan, row: str, name: str, deltas: list[float]) -> Comparison:
    """All deltas of a row draw the same resamples, so equal deltas get equal intervals."""
    resamples, level, salt = plan.bootstrap
    interval = bootstrap_interval(deltas, fnv1a(f"{row}:{salt}"), resamples, level)
    delta, mean = plan.deltas[name], math.fsum(deltas) / len(deltas)
    return Comparison(delta.baseline, delta.column, len(deltas), mean, *interval)


def _static_boundary(plan: StudyPlan, scope: _Scope) -> tuple[str, list[str | None]]:
    unsafe = [line for line in plan.boundary if scope.holds(line.unsafe)]
    crossed = [line for line in plan.boundary if line in unsafe or scope.holds(line.caution)]
    status = "do_not_use" if unsafe else "watch_boundary" if crossed else "likely_readable"
    return status, [line.code for line in crossed]


def _listed(codes: list[str | None]) -> str:
    return "|".join(dict.fromkeys(filter(None, codes)))


def _cell_class(candidate: bool, failure: bool, status: str) -> str:
    if candidate or failure:
        return "candidate_positive" if candidate else "failure_regime"
    return {"do_not_use": "static_boundary", "likely_readable": "neutral"}.get(status, status)


def _representative(deltas: dict[Seed, float], candidate: bool, failure: bool) -> Seed | None:
    """Of equals, `min` and `max` take the first, which is the lowest seed."""
    if (mean := _mean(list(deltas.values()))) is None:
        return None
    if candidate or failure:
        return (max if candidate else min)(deltas, key=deltas.__getitem__)
    return min(deltas, key=lambda seed: abs(deltas[seed] - mean))
