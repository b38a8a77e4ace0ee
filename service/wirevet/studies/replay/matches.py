"""Which trials to show side by side, and in which order: the failure comes before the success."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from wirevet.model.errors import WirevetError
from wirevet.studies.envelope.plan import MINES_PLAN, read_plan
from wirevet.studies.replay.verification import Paired
from wirevet.text.quoting import either, quote

MAX_MATCHES = 100

# A replay's id leaves out the settings that it overrides, so they are part of its cell.
_CELL = (
    *("phase", "cell_id", "preset", "sensor_cell", "width", "height", "mine_count"),
    *("cluster_strength", "sigma", "sigma_noise", "dropout_rate", "delay_steps"),
)


class Match(NamedTuple):
    own: Paired
    baseline: Paired
    delta: float
    """In budget-adjusted safe tiles, by the traces."""
    cell_mean: float
    cell_pairs: int
    role: str = ""
    """"failure" or "success", for the two that lead the page."""


def find_matches(
    trials: Sequence[Paired], modes: Sequence[str], baseline: str | None, seeds: Sequence[int]
) -> list[Match]:
    """All of them, in the page's order."""
    plan = read_plan(MINES_PLAN)
    played = list(dict.fromkeys(each.mode for each in trials))
    usual = [each for each in plan.baselines if each in played and each not in modes]
    baseline = baseline or next(iter(usual or [x for x in played[::-1] if x not in modes]), "")
    matches = [
        each
        for each in _pair(trials, baseline)
        if (not modes or each.own.mode in modes)
        and (not seeds or each.own.trace.first.get("seed") in seeds)
    ]
    if not matches:
        found = either([quote(each) for each in played]) or "no mode"
        raise WirevetError(
            f"there is no page to write: no {'chosen ' * bool(modes or seeds)}trial shares its "
            f"cell and seed with {quote(baseline) if baseline else 'another mode'}; "
            f"the files have both a trace and a row for {found}"
        )
    fair = [each for each in matches if not (each.own.is_privileged or each.baseline.is_privileged)]
    featured = [each for each in fair if each.own.mode in plan.graded] or fair
    losses, gains = ([x for x in featured if x.delta * sign > 0] for sign in (-1, 1))
    leaders = {
        "failure": min(losses, key=_standing, default=None),
        "success": max(gains, key=_standing, default=None),
    }
    rest = [each for each in matches if not any(each is x for x in leaders.values())]
    # If some must be cut, those with a fault stay.
    rest.sort(key=lambda each: (not (each.own.problems or each.baseline.problems), each.delta))
    return [x._replace(role=role) for role, x in leaders.items() if x] + rest


def _standing(match: Match) -> tuple[float, float]:
    """As in the envelope: the extreme seed of the extreme cell."""
    return match.cell_mean, match.delta


def _pair(trials: Sequence[Paired], baseline: str) -> list[Match]:
    played: dict[tuple[object, ...], dict[str, Paired]] = defaultdict(dict)
    for each in trials:
        played[each.mode, *map(each.row.get, _CELL)].setdefault(each.seed, each)
    matches = []
    for (mode, *cell), by_seed in played.items():
        others = played.get((baseline, *cell), {}) if mode != baseline else {}
        pairs = [(own, others[seed]) for seed, own in by_seed.items() if seed in others]
        deltas = [own.adjusted_safe_tiles - other.adjusted_safe_tiles for own, other in pairs]
        mean = fmean(deltas or [0])
        matches += [
            Match(*x, delta, mean, len(pairs)) for x, delta in zip(pairs, deltas, strict=True)
        ]
    return matches
