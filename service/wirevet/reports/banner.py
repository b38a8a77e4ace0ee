"""The health banner."""

import textwrap
import time

from wirevet.model.health import RANK, Health, IndicatorHealth, is_degraded, worst_level
from wirevet.reports.styling import Painter
from wirevet.text.quoting import printable

_CONTRACT_COLORS = ("blue", "cyan", "magenta", "white")
_OTHER_SOURCES_SHOWN = 5


def banner(health: Health, paint: Painter, now: float | None = None) -> str:
    """Render health as text. With `now`, each indicator also shows its source and its age."""
    level, indicators = health.level, health.indicators
    reason = health.reason or _qualifier(health)
    lines = [
        f"Health: {paint(level.upper(), level, bold=True)}" + (f" ({reason})" if reason else "")
    ]
    known = {name: each for name, each in health.worst_first() if each.level != "unknown"}
    name_width = max(map(len, known), default=0)
    value_width = max(
        (len(_display_value(each)) for each in known.values() if not each.color), default=0
    )
    for name, each in known.items():
        color = each.color if each.color in _CONTRACT_COLORS else each.level
        cells = [
            paint(f"{each.level:5}", each.level),
            printable(name).ljust(name_width),
            paint(_display_value(each), color) + " " * (value_width - len(_display_value(each))),
            paint("MUTED", bold=True) if each.muted else "",
            printable(each.reason),
            paint.dim(f"({printable(each.checker)})") if each.checker else "",
            paint.dim(_origin(each, now)) if now else "",
        ]
        lines.append(("  " + "  ".join(filter(None, cells))).rstrip())
        lines += [" " * 9 + line for line in _explanation(each, now)]
        if others := _other_sources(each):
            lines.append(" " * 9 + paint.dim(others))
    if missing := [printable(name) for name in indicators if name not in known]:
        listing = textwrap.fill(
            ", ".join(missing), 100, initial_indent="  no data: ", subsequent_indent=" " * 11
        )
        lines.append(paint.dim(listing))
    return "\n".join(lines) + "\n"


def _qualifier(health: Health) -> str:
    readings = [x for each in health.indicators.values() for x in each.sources.values() if x.muted]
    if health.level == "unknown":
        has_data = any(each.level != "unknown" for each in readings)
        return "everything with data is muted" if has_data else "no data"
    hidden = worst_level(each.level for each in readings)
    another = "another " if hidden == health.level else ""
    return f"{another}{hidden} is muted" if is_degraded(hidden) else ""


def _display_value(indicator: IndicatorHealth) -> str:
    value = indicator.value
    return printable(indicator.display or ("-" if value is None else str(value)))


def _explanation(indicator: IndicatorHealth, now: float | None) -> list[str]:
    """Since when and why: a line for each cause."""
    if not is_degraded(indicator.level):
        return []
    if not now:  # a report, which has listed the findings' messages above
        return [printable(str(each)) for each in indicator.causes]
    causes = [
        printable(f"{each}: {each.message}" if each.message != indicator.reason else str(each))
        for each in indicator.causes
    ]
    if not indicator.since:
        return causes
    pattern = "%H:%M" if abs(now - indicator.since) < 12 * 3600 else "%Y-%m-%d %H:%M"
    since = time.strftime(pattern, time.localtime(indicator.since))
    head = f"{indicator.level} since {since}, {printable(indicator.source)}"
    return [": ".join([head, *causes[:1]]), *causes[1:]]


def _origin(indicator: IndicatorHealth, now: float) -> str:
    updated = indicator.updated_at
    age = f", {_duration(now - updated)} ago" if updated else ""
    return f"[{printable(indicator.source)}{age}]"


def _other_sources(indicator: IndicatorHealth) -> str:
    others = [(name, each) for name, each in indicator.sources.items() if name != indicator.source]
    others.sort(key=lambda each: -RANK[each[1].level])
    shown = [
        f"{printable(name)} {each.level}{' (muted)' * each.muted}"
        for name, each in others[:_OTHER_SOURCES_SHOWN]
    ]
    if len(others) > len(shown):
        shown.append(f"{len(others) - len(shown)} more")
    return f"also: {', '.join(shown)}" if shown else ""


def _duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
