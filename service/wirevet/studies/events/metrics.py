"""Event rates by cell and mode, their deltas on matched seeds, and sweeps of warning thresholds."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from wirevet.studies.events.trials import EVENTS, Trial

Row = dict[str, Any]

_GROUP = {"phase": "phase", "preset": "preset", "sensor_cell": "sensorCell", "mode": "mode"}


def _count(event: str) -> Callable[[Trial], float]:
    return lambda trial: trial.events[event]


# What each trial has one of. A group has their means.
_MEASURES: dict[str, Callable[[Trial], float]] = {
    "survival_rate": lambda trial: not trial.events["mine_trigger"],
    "raw_safe_tiles": lambda trial: trial.last["rawSafeTiles"],
    "budget_adjusted_safe_tiles": lambda x: x.last["rawSafeTiles"] - x.last["scanCount"],
    **{f"{event}_per_trial": _count(event) for event in EVENTS},
}


def _groups(trials: Sequence[Trial]) -> dict[tuple[str, ...], list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[tuple(trial.last[key] for key in _GROUP.values())].append(trial)
    return dict(sorted(groups.items()))


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def rates(trials: Sequence[Trial]) -> Iterator[Row]:
    for key, group in _groups(trials).items():
        reveals = sum(len(each.reveals) for each in group)
        total = {event: sum(each.events[event] for each in group) for event in EVENTS}
        gained = sum(x.last["safeTilesAfterOpening"] for x in group if x.last["scanCount"])
        leads = [x.turns_before_risk for x in group if x.turns_before_risk is not None]
        yield {
            **dict(zip(_GROUP, key, strict=True)),
            "trials": len(group),
            **{name: fmean(map(measure, group)) for name, measure in _MEASURES.items()},
            "hazardous_reveal_rate": _ratio(total["mine_trigger"], reveals),
            "risky_reveal_rate": _ratio(total["risky_reveal"], reveals),
            "safe_tiles_per_scan": _ratio(gained, total["scan_success"]),
            "turns_before_risk": _ratio(sum(leads), len(leads)),
        }


def matched(trials: Sequence[Trial], baselines: Sequence[str]) -> Iterator[Row]:
    """Means of mode minus baseline, over the seeds that both played."""
    by_seed = {key: {x.last["seed"]: x for x in group} for key, group in _groups(trials).items()}
    for key, own in by_seed.items():
        for baseline in baselines:
            other = by_seed.get((*key[:-1], baseline), {})
            pairs = [(trial, other[seed]) for seed, trial in own.items() if seed in other]
            if pairs and other is not own:
                yield {
                    **dict(zip(_GROUP, key, strict=True)),
                    "baseline": baseline,
                    "pairs": len(pairs),
                    **{x: fmean(of(a) - of(b) for a, b in pairs) for x, of in _MEASURES.items()},
                }


def sweeps(trials: Sequence[Trial], thresholds: Mapping[str, Sequence[float]]) -> Iterator[Row]:
    for key, group in _groups(trials).items():
        for row in sweep(group, thresholds):
            yield dict(zip(_GROUP, key, strict=True)) | row


def sweep(trials: Sequence[Trial], thresholds: Mapping[str, Sequence[float]]) -> Iterator[Row]:
    """How well "the signal is at or above the threshold" would have warned of each mine.

    A reveal without a reading gets no warning, so a mine under it counts as missed.
    """
    reveals = [reveal for trial in trials for reveal in trial.reveals]
    mines = sum(each.hit_mine for each in reveals)
    for signal, levels in thresholds.items():
        sensed = [(x, each.hit_mine) for each in reveals if (x := each.signals[signal]) is not None]
        on_mines = sorted(value for value, hit in sensed if hit)
        on_safe = sorted(value for value, hit in sensed if not hit)
        for level in levels:
            caught, false = (len(each) - bisect_left(each, level) for each in (on_mines, on_safe))
            yield {
                "signal": signal,
                "threshold": level,
                "reveals": len(reveals),
                "unread": len(reveals) - len(sensed),
                "mines": mines,
                "warnings": caught + false,
                "mines_warned": caught,
                "precision": _ratio(caught, caught + false),
                "recall": _ratio(caught, mines),
                "false_alarm_rate": _ratio(false, len(reveals) - mines),
            }
