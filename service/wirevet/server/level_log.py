"""Logging each change of a source's level for an indicator, with its cause."""

import structlog

from wirevet.model.health import Health, Level, SourceHealth, is_degraded
from wirevet.text.times import timestamp

log = structlog.get_logger()


def log_changes(before: Health, after: Health) -> None:
    """Only those into, within or out of amber and red."""
    old, new = _degraded(before), _degraded(after)
    for indicator, source in sorted(old.keys() | new.keys()):
        was, now = old.get((indicator, source)), new.get((indicator, source))
        if not now:
            level = _level(after, indicator, source)
            log.info("indicator_recovered", indicator=indicator, health=level, source=source)
        elif not was or was.level != now.level:
            log.warning(
                "indicator_degraded",
                indicator=indicator,
                health=now.level,
                source=source,
                since=timestamp(now.since),
                reason=now.reason,
                causes=list(map(str, now.causes)),
            )


def _degraded(health: Health) -> dict[tuple[str, str], SourceHealth]:
    return {
        (name, source): each
        for name, indicator in health.indicators.items()
        if is_degraded(indicator.level)
        for source, each in indicator.sources.items()
        if is_degraded(each.level)
    }


def _level(health: Health, indicator: str, source: str) -> Level:
    shown = health.indicators.get(indicator)
    own = shown.sources.get(source) if shown else None
    return own.level if own else "unknown"
