"""The six plots of a heartbeat experiment. Any other table gets the first."""

from collections.abc import Iterator
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wirevet.studies.plotting import BLUE, GREY, ORANGE, PALETTE, SKY, VERMILION, new_figure
from wirevet.studies.rank.heartbeat import CONVERGENCE, COUPLING, JITTER, Metric
from wirevet.studies.rank.ranking import Group, Ranking
from wirevet.text.quoting import excerpt

NAMES = (
    "01_stability_scores.png",
    "02_jitter_control.png",
    "03_convergence_speed.png",
    "04_load_coupling.png",
    "05_metrics_heatmap.png",
    "06_tradeoff_jitter_vs_convergence.png",
)

_MAX_GROUPS = 40
_MAX_POINTS = 500
_MARKERS = "os^Dv"


def plots(ranking: Ranking) -> Iterator[tuple[str, str, Figure]]:
    """The file name, title and figure of each plot whose columns exist."""
    experiment, metrics = ranking.experiment, ranking.metrics
    groups = ranking.groups[:_MAX_GROUPS]

    def titled(name: str, title: str, axes: Axes) -> tuple[str, str, Figure]:
        if len(groups) < len(ranking.groups):
            title += f" (the best {len(groups)} of {len(ranking.groups):,})"
        figure = cast(Figure, axes.figure)
        figure.suptitle(title, x=0.01, horizontalalignment="left")
        return name, title, figure

    values = [[run.value for run in each.runs] for each in groups]
    target = experiment.value_metric and experiment.targets.get(experiment.value_metric)
    own = " (the score is wirevet's own)" if experiment.own_score_parts else ""
    axes = _boxes(groups, values, _axis(experiment.value, ranking.lowest), target)
    yield titled(NAMES[0], f"Ranking by {_short(experiment.value)}, best first{own}", axes)

    titles = {JITTER: "Jitter control", CONVERGENCE: "Convergence speed", COUPLING: "Load coupling"}
    for name, (metric, title) in zip(NAMES[1:4], titles.items(), strict=True):
        if metric in metrics:
            values = [[r.metrics[metric] for r in g.runs if metric in r.metrics] for g in groups]
            label = _axis(metric.label, metric.lowest)
            yield titled(name, title, _boxes(groups, values, label, experiment.targets.get(metric)))
    if len(metrics) > 1:
        yield titled(NAMES[4], f"The mean of each metric{own}", _heatmap(groups, metrics))
    if any(JITTER in run.metrics and CONVERGENCE in run.metrics for g in groups for run in g.runs):
        axes = _tradeoff(groups, experiment.targets)
        yield titled(NAMES[5], "Jitter against convergence", axes)


def _short(name: str) -> str:
    return excerpt(name, 45)


def _axis(label: str, lowest: bool) -> str:
    return f"{_short(label)}; {'lower' if lowest else 'higher'} is better"


def _rows(groups: list[Group], width: float) -> Axes:
    axes = new_figure(width, 1.7 + 0.42 * len(groups)).add_subplot()
    axes.set_yticks(range(len(groups)), [_short(each.name) for each in groups])
    return axes


def _boxes(
    groups: list[Group], values: list[list[float]], label: str, target: float | None
) -> Axes:
    axes = _rows(groups, 8)
    scatter = np.random.default_rng(0)
    for row, sample in enumerate(values):
        if not sample:
            continue
        low, median, high = np.percentile(sample, [25, 50, 75])
        colour, name = (ORANGE, "ranked first") if row == 0 else (SKY, None)
        axes.barh(row, high - low, 0.6, low, fc=colour, alpha=0.55, ec="black", lw=0.6, label=name)
        axes.vlines(median, row - 0.3, row + 0.3, color="black", linewidth=1)
        axes.hlines(row, min(sample), max(sample), color=GREY, linewidth=0.6, zorder=0.9)
        shown = sorted(sample, reverse=True)[:: 1 + len(sample) // _MAX_POINTS]
        heights = row + scatter.uniform(-0.22, 0.22, len(shown))
        axes.plot(shown, heights, ".", color=BLUE, alpha=0.45, markersize=4, label="run")
        axes.plot(np.mean(sample), row, "D", color="black", markerfacecolor="white", label="mean")
    if target is not None:
        axes.axvline(target, color=VERMILION, linestyle="--", label=f"target {target:g}")
    axes.use_sticky_edges = False
    axes.set(xlabel=label, ylim=(len(groups) - 0.5, -0.5))
    axes.grid(axis="x")
    handles, labels = axes.get_legend_handles_labels()
    key = dict(zip(labels, handles, strict=True))
    axes.legend(key.values(), key, loc="lower right", bbox_to_anchor=(1, 1), ncols=4, borderpad=0)
    return axes


def _heatmap(groups: list[Group], metrics: list[Metric]) -> Axes:
    means = np.array(
        [[g.metrics[m].mean if m in g.metrics else np.nan for m in metrics] for g in groups]
    )
    merit = np.ma.masked_invalid(means * [-1 if each.lowest else 1 for each in metrics])
    span = merit.max(axis=0) - merit.min(axis=0)
    shades = 1 - (merit.max(axis=0) - merit) / np.where(span > 0, span, 1)
    axes = _rows(groups, 3.6 + 0.95 * len(metrics))
    image = axes.imshow(shades, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(metrics)), [each.label.replace(" ", "\n") for each in metrics])
    for (row, column), mean in np.ndenumerate(means):
        known = not np.isnan(mean)
        colour = "white" if known and shades[row, column] > 0.6 else "black"
        axes.text(column, row, f"{mean:.4g}" if known else "-", c=colour, ha="center", va="center")
    axes.figure.colorbar(image, ax=axes).set_ticks([0, 1], labels=["worst", "best"])
    return axes


def _tradeoff(groups: list[Group], targets: dict[Metric, float]) -> Axes:
    axes = new_figure(9, max(5.5, 0.25 * len(groups))).add_subplot()
    handles, labels = [], []
    for index, group in enumerate(groups):
        points = [
            (run.metrics[JITTER], run.metrics[CONVERGENCE])
            for run in group.runs
            if JITTER in run.metrics and CONVERGENCE in run.metrics
        ]
        if not points:
            continue
        colour, marker = PALETTE[index % len(PALETTE)], _MARKERS[index % len(_MARKERS)]
        runs = np.array(points)
        axes.plot(*runs[:_MAX_POINTS].T, marker, color=colour, alpha=0.35, markersize=4)
        handles += axes.plot(*runs.mean(axis=0), marker, color=colour, mec="black", ms=11, zorder=3)
        labels.append(f"{group.rank}. {_short(group.name)}")
    for metric, draw in ((JITTER, axes.axvline), (CONVERGENCE, axes.axhline)):
        if metric in targets:
            handles.append(draw(targets[metric], color="black", linestyle="--", linewidth=0.8))
            labels.append(f"{metric.aspect} target {targets[metric]:g}")
    axes.set(xlabel=_axis(JITTER.label, True), ylabel=_axis(CONVERGENCE.label, False))
    axes.figure.legend(handles, labels, title="means", loc="outside right center")
    axes.grid()
    return axes
