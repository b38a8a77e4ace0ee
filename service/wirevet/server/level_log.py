"""Logging each change of an indicator's level, with its cause."""

import structlog

from wirevet.model.health import Health, Level, is_degraded
from wirevet.text.times import timestamp

log = structlog.get_logger()


def log_changes(before: Health, after: Health) -> None:
    """Only those into, within or out of amber and red."""
    for name in sorted(before.indicators.keys() | after.indicators.keys()):
        old, new = before.indicators.get(name), after.indicators.get(name)
        was, level = old.level if old else "unknown", new.level if new else "unknown"
        if new and is_degraded(level):
            if not old or was != level or not is_degraded(_level_in(before, name, new.source)):
                log.warning(
                    "indicator_degraded",
                    indicator=name,
                    health=level,
                    source=new.source,
                    since=timestamp(new.since),
                    reason=new.reason,
                    causes=list(map(str, new.causes)),
                )
        elif is_degraded(was):
            log.info("indicator_recovered", indicator=name, health=level)


def _level_in(health: Health, indicator: str, source: str) -> Level:
    own = health.indicators[indicator].sources.get(source)
    return own.level if own else "unknown"
