"""Exporting a ranking as JSON and as stability_rankings.csv."""

from statistics import fmean
from typing import Any

from wirevet.studies.rank.heartbeat import Metric
from wirevet.studies.rank.ranking import Group, Ranking
from wirevet.studies.rank.statistics import Welch, ranks


def as_object(ranking: Ranking) -> dict[str, Any]:
    experiment, runner_up = ranking.experiment, ranking.runner_up
    return {
        "best": ranking.best.name,
        "runner_up": runner_up and runner_up.name,
        "separated": ranking.separated,
        "not_separated_from": [each.name for each in ranking.contenders],
        "floor": None if ranking.below_floor is None else experiment.floor,
        "below_floor": [each.name for each in ranking.below_floor or ()],
        "by": experiment.by,
        "value": experiment.value,
        "lowest": ranking.lowest,
        "own_score_from": [each.column for each in experiment.own_score_parts] or None,
        "groups": [_group(each) for each in ranking.groups],
        "anova": ranking.anova._asdict(),
        "best_vs_runner_up": _test(runner_up.behind_best if runner_up else None),
        "best_vs_rest": _test(ranking.against_rest),
        "rows": experiment.rows,
        "dropped": [
            {"reason": reason, "lines": lines} for reason, lines in experiment.dropped.items()
        ],
        "notes": experiment.notes,
    }


def _group(group: Group) -> dict[str, Any]:
    return {
        "name": group.name,
        "rank": group.rank,
        "n": group.sample.n,
        "mean": group.sample.mean,
        "sd": group.sample.sd,
        "ci95": group.sample.interval,
        "p_vs_best": group.behind_best and group.behind_best.p_two_sided,
    }


def _test(test: Welch | None) -> dict[str, Any] | None:
    return test and test._asdict() | {"p_two_sided": test.p_two_sided}


def as_table(ranking: Ranking) -> tuple[list[str], list[tuple[Any, ...]]]:
    groups, experiment = ranking.groups, ranking.experiment
    columns: dict[str, list[Any]] = {
        "configuration": [each.name for each in groups],
        "n_runs": [each.sample.n for each in groups],
        "rank": [each.rank for each in groups],
        "ranked_by": [experiment.value] * len(groups),
        "mean": [each.sample.mean for each in groups],
        "sd": [each.sample.sd for each in groups],
    }
    for metric in ranking.metrics:
        samples = [each.metrics.get(metric) for each in groups]
        columns[f"mean_{metric.stem}"] = [each and each.mean for each in samples]
        columns[f"sd_{metric.stem}"] = [each and each.sd for each in samples]
    aspects = {f"rank_{m.aspect}": _ranks(groups, m) for m in ranking.metrics if m.aspect}
    if aspects:
        places = zip(*aspects.values(), strict=True)
        overall = [fmean(each) if None not in each else None for each in places]
        columns |= {**aspects, "overall_rank": overall}
    return list(columns), list(zip(*columns.values(), strict=True))


def _ranks(groups: list[Group], metric: Metric) -> list[int | None]:
    means = {each.name: each.metrics[metric].mean for each in groups if metric in each.metrics}
    places = dict(zip(means, ranks(list(means.values()), lowest=metric.lowest), strict=True))
    return [places.get(each.name) for each in groups]
