"""The verdict: the groups in order, and how sure that order is."""

from dataclasses import dataclass

from wirevet.studies.rank.experiment import Experiment, ExperimentRun
from wirevet.studies.rank.heartbeat import METRICS, SCORE, Metric
from wirevet.studies.rank.statistics import ALPHA, Anova, Sample, Welch, anova, ranks, welch


@dataclass(frozen=True)
class Group:
    name: str
    rank: int
    runs: list[ExperimentRun]
    sample: Sample
    metrics: dict[Metric, Sample]
    behind_best: Welch | None

    @property
    def separated(self) -> bool:
        """Two-sided, since the best group was picked after looking at the data."""
        return self.behind_best is not None and self.behind_best.p_two_sided < ALPHA


@dataclass(frozen=True)
class Ranking:
    experiment: Experiment
    lowest: bool
    groups: list[Group]
    """Best first; on a tie, by name."""
    anova: Anova
    against_rest: Welch | None

    @property
    def best(self) -> Group:
        return self.groups[0]

    @property
    def runner_up(self) -> Group | None:
        return self.groups[1] if len(self.groups) > 1 else None

    @property
    def separated(self) -> bool:
        return self.runner_up is not None and self.runner_up.separated

    @property
    def contenders(self) -> list[Group]:
        """The other groups that the data cannot tell from the best."""
        return [each for each in self.groups[1:] if not each.separated]

    @property
    def below_floor(self) -> list[Group] | None:
        """The groups whose mean stability score is too low. None if there are no scores."""
        floor, scored = self.experiment.floor, [x for x in self.groups if SCORE in x.metrics]
        if floor is None or not scored:
            return None
        return [each for each in scored if each.metrics[SCORE].mean < floor]

    @property
    def metrics(self) -> list[Metric]:
        return [m for m in METRICS if any(m in each.metrics for each in self.groups)]


def rank(experiment: Experiment, *, lowest: bool) -> Ranking:
    samples = {name: _values(runs) for name, runs in experiment.groups.items()}
    names = sorted(sorted(samples), key=lambda name: samples[name].mean, reverse=not lowest)
    best = samples[names[0]]
    places = ranks([samples[name].mean for name in names], lowest=lowest)
    groups = [
        Group(
            name,
            place,
            experiment.groups[name],
            samples[name],
            _metrics(experiment.groups[name]),
            welch(best, samples[name]) if name != names[0] else None,
        )
        for name, place in zip(names, places, strict=True)
    ]
    rest = [run for each in groups[1:] for run in each.runs]
    against_rest = welch(best, _values(rest)) if rest else None
    return Ranking(experiment, lowest, groups, anova(list(samples.values())), against_rest)


def _values(runs: list[ExperimentRun]) -> Sample:
    return Sample.of([run.value for run in runs])


def _metrics(runs: list[ExperimentRun]) -> dict[Metric, Sample]:
    columns = {m: [run.metrics[m] for run in runs if m in run.metrics] for m in METRICS}
    return {metric: Sample.of(values) for metric, values in columns.items() if values}
