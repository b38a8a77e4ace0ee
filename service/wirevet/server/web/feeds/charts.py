"""An indicator's history, thinned for drawing, and the thresholds to draw it against."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable
from itertools import groupby, pairwise

from wirevet.contracts.compiled import Indicator
from wirevet.contracts.expressions.tree import Node, walk
from wirevet.model.health import Level, Value
from wirevet.reports.trends import heights, thinned
from wirevet.server.web.feeds.past import Record
from wirevet.store import browsing
from wirevet.store.history import Point, with_turns
from wirevet.text.times import seconds_of, timestamp

_FEWEST_BARS, _MOST_BARS = 10, 48
_CHART_STRETCHES = 200
_GAP_SECONDS = 150  # a running service records a point every minute
_MOST_TURNS = 10
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / b if b else math.nan,
}


def trends(history: browsing.History, now: float) -> dict[str, Record]:
    """Bars on one time axis, each the worst of its stretch. A stretch without service is a gap."""

    def age(point: Record) -> int:
        return max(int(now // 60 - seconds_of(point["at"]) // 60), 0)

    oldest = max((age(points[0]) for points in history.values()), default=0)
    minutes = max(-(-oldest // _MOST_BARS), 1)
    count = min(max(oldest // minutes + 1, _FEWEST_BARS), _MOST_BARS)
    drawn = {}
    for name, points in history.items():
        stretches = defaultdict(list)
        for point in points:
            stretches[max(count - 1 - age(point) // minutes, 0)].append(point)
        worst = [thinned(each, 1)[0] for each in stretches.values()]
        bars: list[Record | None] = [None] * count
        for place, point, height in zip(stretches, worst, heights(worst), strict=True):
            bars[place] = {"height": height} | {x: point[x] for x in ("at", "level", "display")}
        drawn[name] = {"seconds": count * minutes * 60, "bars": bars}
    return drawn


def lines(
    points: list[Point], since: float, until: float
) -> list[list[tuple[float, Level, Value]]]:
    """A line of (time, level, value) for each period without a gap. No short red is lost."""
    periods: list[list[Point]] = []
    for point in points:
        if not periods or point.at - periods[-1][-1].at > _GAP_SECONDS:
            periods.append([])
        periods[-1].append(point)
    width = (until - since) / _CHART_STRETCHES
    drawn = []
    for period in periods:
        stretches = groupby(period, lambda each: each.at // width)
        kept = [point for _, each in stretches for point in with_turns(each)]
        if kept[-1] is not period[-1]:
            kept.append(period[-1])
        drawn.append([each[:3] for each in kept])
    return drawn


def turns(points: list[Point]) -> list[Record]:
    """One source's latest changes of level, the newest first."""
    changes = [(a, b) for a, b in pairwise(points) if a.level != b.level][-_MOST_TURNS:]
    return [
        {"at": timestamp(b.at), "level": b.level, "value": b.value, "before": a.level}
        for a, b in reversed(changes)
    ]


def thresholds(indicator: Indicator) -> list[Record]:
    """Each comparison of the value with a constant, in the conditions for its levels."""
    found = []
    for level, test in indicator.levels:
        for node in walk(test.tree):
            if node.op != "ordering":
                continue
            left, right = map(_unchecked, node.operands)
            for one, symbol, other in (left, node.name, right), (right, _MIRRORED[node.name], left):
                if one.op == "variable" and math.isfinite(value := _constant(other)):
                    found.append({"level": level, "symbol": symbol, "value": value})
    return found


def _unchecked(node: Node) -> Node:
    return node.operands[0] if node.op == "check" else node


def _constant(node: Node) -> float:
    """NaN if it is none."""
    node = _unchecked(node)
    if node.op == "literal" and type(node.value) in (int, float) and abs(node.value) < 1e308:
        return float(node.value)
    if node.op == "arithmetic" and node.name in _ARITHMETIC:
        *_, left, right = 0.0, *map(_constant, node.operands)
        return _ARITHMETIC[node.name](left, right)
    return math.nan
