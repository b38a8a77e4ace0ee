"""Rendering each indicator's history as a sparkline."""

from typing import Any

from wirevet.model.health import RANK
from wirevet.reports.styling import Painter
from wirevet.text.quoting import printable
from wirevet.text.times import seconds_of

Point = dict[str, Any]

_BARS = "▁▂▃▄▅▆▇█"
_WIDTH = 40
_LEVEL_HEIGHT = {"red": 0.0, "amber": 0.5, "green": 1.0}


def thinned(points: list[Point], most: int) -> list[Point]:
    """Downsample to at most `most` points, keeping each group's worst so that no red is lost."""
    size = -(-len(points) // most)
    groups = (points[start : start + size] for start in range(0, len(points), size or 1))
    return [max(reversed(group), key=lambda each: RANK[each["level"]]) for group in groups]


def heights(points: list[Point]) -> list[float | None]:
    """Bar heights from 0 to 1: a ratio as is, other numbers scaled, and text by its level."""
    numbers = [each["value"] for each in points if isinstance(each["value"], int | float)]
    low, high = min(numbers, default=0), max(numbers, default=0)
    if low >= 0 and high <= 1:
        low, high = 0, 1

    def height(point: Point) -> float | None:
        if not isinstance(point["value"], int | float):
            return _LEVEL_HEIGHT.get(point["level"])
        return (point["value"] / 2 - low / 2) / (high / 2 - low / 2) if high / 2 > low / 2 else 0.5

    return [height(point) for point in points]


def trends(history: dict[str, list[Point]], paint: Painter) -> str:
    known = {
        name: points
        for name, points in history.items()
        if any(each["level"] != "unknown" for each in points)
    }
    if not known:
        return "History: none yet\n"
    since = min((points[0]["at"] for points in known.values()), key=seconds_of)
    lines = [f"History since {since}, oldest first"]
    name_width = max(map(len, known))
    bars_width = max(len(thinned(points, _WIDTH)) for points in known.values())
    for name, points in known.items():
        shown = thinned(points, _WIDTH)
        bars = [
            paint("·" if height is None else _BARS[round(height * 7)], point["level"])
            for point, height in zip(shown, heights(shown), strict=True)
        ]
        worst = max(reversed(points), key=lambda each: RANK[each["level"]])
        change = f"{_describe_point(points[0])} → " * (len(points) > 1) + _describe_point(
            points[-1]
        )
        if RANK[worst["level"]] > RANK[points[-1]["level"]]:
            change += f"; last {worst['level']} at {worst['at']}"
        padding = " " * (bars_width - len(bars))
        lines.append(f"  {printable(name):{name_width}}  {padding}{''.join(bars)}  {change}")
    return "\n".join(lines) + "\n"


def _describe_point(point: Point) -> str:
    if point["level"] == "unknown":
        return printable(point["display"] or "unknown")
    return f"{printable(point['display'] or '-')} {point['level']}"
