"""A ranking for people: the same sentences and table, for a terminal or in Markdown."""

import math

from wirevet.health.markdown import markdown_text as plain
from wirevet.reports.styling import plural
from wirevet.studies.columns import aligned
from wirevet.studies.rank.heartbeat import SCORE
from wirevet.studies.rank.ranking import Ranking
from wirevet.studies.rank.statistics import ALPHA, Anova, Welch
from wirevet.text.quoting import printable

_LISTED = 8
_REASONS_LISTED = 10


def as_text(ranking: Ranking) -> str:
    table = aligned(_table(ranking), left=[1])
    blocks = (_subject(ranking), table, _tests(ranking), _verdict(ranking))
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks)


def as_markdown(ranking: Ranking, plots: dict[str, str]) -> str:
    """`plots` holds a title for each file name."""
    header, *rows = (f"| {' | '.join(map(plain, row))} |" for row in _table(ranking))
    blocks = [
        f"# Ranking by {plain(ranking.experiment.value)}",
        "\n".join(map(plain, _verdict(ranking))),
        "\n".join([header, "|--:|---|--:|--:|--:|--:|--:|", *rows]),
        "## Data",
        _bullets(_subject(ranking)),
        "## Tests",
        _bullets(_tests(ranking)),
        f"A group is separated from the best when a two-sided Welch test gives p < {ALPHA}. The "
        "test against the rest pooled does not show that the best beats the runner-up.",
        "## Plots",
        *(f"![{plain(title)}]({name})" for name, title in plots.items()),
    ]
    return "\n\n".join(blocks) + "\n"


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {plain(line)}" for line in lines)


def _subject(ranking: Ranking) -> list[str]:
    experiment = ranking.experiment
    used = sum(each.sample.n for each in ranking.groups)
    lines = [
        f"{experiment.label}: {experiment.value} by {', '.join(experiment.by)}, "
        f"{'lowest' if ranking.lowest else 'highest'} first; "
        f"{used:,} of {plural(experiment.rows, 'row')} in {plural(len(ranking.groups), 'group')}"
    ]
    if parts := [each.aspect for each in experiment.own_score_parts]:
        lines.append(
            "No stability score is supplied, so this one is wirevet's own: "
            f"the mean of points for {_listed(parts)}, each worth 75 at its target."
        )
    reasons = list(experiment.dropped.items())
    lines += [
        f"Left out {plural(len(where), 'row')}: {reason} "
        f"(line{'s' * (len(where) > 1)} {_listed([str(line) for line in where])})."
        for reason, where in reasons[:_REASONS_LISTED]
    ]
    if others := sum(len(where) for _, where in reasons[_REASONS_LISTED:]):
        lines.append(f"Left out {plural(others, 'row')} more, which --format json lists.")
    if (metric := experiment.value_metric) and metric.lowest != ranking.lowest:
        advice = "add" if metric.lowest else "leave out"
        lines.append(f"This puts the worst {metric.label} first; {advice} --lowest for the best.")
    return lines + experiment.notes


def _table(ranking: Ranking) -> list[list[str]]:
    decimals = _decimals(ranking)
    by = ranking.experiment.by
    rows = [["rank", "group" if by[1:] else by[0], "n", "mean", "sd", "95% CI", "p vs best"]]
    for group in ranking.groups:
        sample, test = group.sample, group.behind_best
        rows.append(
            [
                str(group.rank),
                group.name,
                str(sample.n),
                _number(sample.mean, decimals),
                _number(sample.sd, decimals),
                " to ".join(_number(end, decimals) for end in sample.interval or [None]),
                "" if group is ranking.best else f"{test.p_two_sided:.3g}" if test else "-",
            ]
        )
    return rows


def _decimals(ranking: Ranking) -> int:
    """Enough for four digits of the means, and two of the best group's lead."""
    means = [each.sample.mean for each in ranking.groups]
    size = max(map(abs, means)) or 1
    lead = abs(means[0] - means[1]) if len(means) > 1 else 0
    finest = min(size / 1000, max(lead / 10, size / 1e9) if lead else math.inf)
    return max(0, -math.floor(math.log10(finest or size)))


def _number(number: float | None, decimals: int) -> str:
    if number is None:
        return "-"
    return f"{number:.6g}" if decimals > 12 or abs(number) >= 1e16 else f"{number:.{decimals}f}"


def _tests(ranking: Ranking) -> list[str]:
    lines = [f"ANOVA: {_anova(ranking.anova, len(ranking.groups))}"]
    if ranking.runner_up:
        lines.append(f"Best against the runner-up: {_welch(ranking.runner_up.behind_best)}")
    if len(ranking.groups) > 2:
        lines.append(f"Best against the rest pooled: {_welch(ranking.against_rest)}")
    return lines


def _anova(anova: Anova, groups: int) -> str:
    if anova.df is None:
        return "not possible with " + ("one group" if groups == 1 else "one row in each group")
    if anova.p is None:
        return "not possible, since all values are equal"
    if anova.F is None:
        return "the groups differ, and nothing varies within them"
    statistics = f"F{anova.df} = {anova.F:.3f}, p = {anova.p:.3g}"
    return f"{statistics}; the groups explain {anova.eta_squared:.0%} of the variance"


def _welch(test: Welch | None) -> str:
    if test is None:
        return "no test, since a side has only one row"
    if test.t is None:
        return f"a difference of {test.difference:.4g}, and nothing varies on either side"
    return (
        f"Welch t({test.df:.1f}) = {test.t:.3f}, p = {test.p_two_sided:.3g} "
        f"(one-sided {test.p:.3g}), Cohen's d = {test.cohens_d:.3f}"
    )


def _verdict(ranking: Ranking) -> list[str]:
    experiment, best, second = ranking.experiment, ranking.best, ranking.runner_up
    title = "Golden configuration" if experiment.by == ["configuration"] else "Best"
    if second is None:
        standing = "the only group, so nothing was compared"
    elif second.rank == 1:
        standing = f"by name only: it is tied with {second.name}, and not separated"
    elif second.behind_best is None:
        standing = f"not separated from the runner-up, {second.name}: one row is too few to test"
    else:
        standing = (
            f"{'' if second.separated else 'not '}separated from the runner-up, {second.name}"
        )
    lines = [f"{title}: {best.name}, {standing}."]
    if others := [each.name for each in ranking.contenders if each is not second]:
        opening = "But it is not" if ranking.separated else "Nor is it"
        lines.append(f"{opening} separated from {_listed(others)}.")
    if missed := [
        f"{metric.label} ({sample.mean:.4g} {'>=' if metric.lowest else '<='} {target:g})"
        for metric, target in experiment.targets.items()
        if (sample := best.metrics.get(metric))
        and (sample.mean >= target if metric.lowest else sample.mean <= target)
    ]:
        lines.append(f"Its mean misses the target for {_listed(missed)}.")
    if low := [f"{x.name} ({x.metrics[SCORE].mean:.4g})" for x in ranking.below_floor or ()]:
        lines.append(f"Below the stability score's floor of {experiment.floor:g}: {_listed(low)}.")
    return lines


def _listed(items: list[str]) -> str:
    if len(items) > _LISTED:
        items = [*items[:_LISTED], f"{len(items) - _LISTED:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
