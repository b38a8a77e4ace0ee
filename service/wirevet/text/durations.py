"""Lengths of time as people write them, such as 90s, 2h or 1h30m."""

import re

from wirevet.text.quoting import quote

_UNITS = {
    name: seconds
    for seconds, names in (
        (1, "s sec secs second seconds"),
        (60, "m min mins minute minutes"),
        (3600, "h hr hrs hour hours"),
        (86400, "d day days"),
        (604800, "w week weeks"),
    )
    for name in names.split()
}
_PART = re.compile(r"\s*([0-9]{1,12}(?:\.[0-9]{1,12})?)\s*([A-Za-z]+)\s*")


def parse_duration(text: str) -> float:
    """In seconds. A bare number, or `M` that may mean months, raises ValueError."""
    parts = _PART.findall(text) if len(text) <= 100 else []
    if (
        not parts
        or _PART.sub("", text)
        or any(u == "M" or u.lower() not in _UNITS for _, u in parts)
    ):
        raise ValueError(
            f"write a number and its unit, such as 90s, 30m, 2h or 1d; found {quote(text)}"
        )
    return sum(float(number) * _UNITS[unit.lower()] for number, unit in parts)


def duration_text(seconds: float) -> str:
    """In its two largest units, such as `1 h 30 min`."""
    left = max(round(seconds), 0)
    parts: list[tuple[int, str]] = []
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if parts or left >= size:
            parts.append((left // size, unit))
        left %= size
    return " ".join(f"{count} {unit}" for count, unit in parts[:2] if count) or "0 s"
