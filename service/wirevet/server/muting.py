"""Muting and unmuting, for gRPC and HTTP alike."""

import math
import time
from functools import partial
from typing import NamedTuple

import structlog

from wirevet.health.muting import covers
from wirevet.health.policy import MAX_SOURCE_NAME
from wirevet.model.health import Health
from wirevet.model.incidents import Mute
from wirevet.reports.incidents import scope
from wirevet.server.refusals import RefusedError
from wirevet.server.state import ServiceState
from wirevet.store import mutes
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean

log = structlog.get_logger()

_LONGEST_DAYS = 90
_MOST_MUTES = 200
_REASON_CHARACTERS = 500


class Muted(NamedTuple):
    mute: Mute
    warning: str
    """Set if it covers nothing at present."""


async def in_force(state: ServiceState) -> tuple[Mute, ...]:
    """The soonest to expire comes first."""
    await state.recorder.run(state.recorder.store.refresh)
    return state.recorder.store.mutes.at(time.time()).all


async def mute(
    state: ServiceState, source: str, indicator: str, seconds: float, reason: str
) -> Muted:
    """An empty source or indicator covers all. It replaces a mute of the same two."""
    if problem := _problem(source, indicator, seconds, reason := reason.strip()):
        raise RefusedError("INVALID_ARGUMENT", problem)
    now, covered = time.time(), (source or None, indicator or None)
    new = Mute(mutes.mute_id(*covered), *covered, reason, now, math.ceil(now + seconds))
    if sum(each.id != new.id for each in await in_force(state)) >= _MOST_MUTES:
        problem = (
            f"{_MOST_MUTES} mutes are in force; cover several with a pattern, such as solver-*"
        )
        raise RefusedError("RESOURCE_EXHAUSTED", problem)
    await state.recorder.run(partial(mutes.add, state.recorder.store.database, new))
    log.info("muted", **new.to_dict())
    return Muted(new, _warning(new, await _applied(state)))


async def unmute(
    state: ServiceState, id: str = "", source: str = "", indicator: str = "", all: bool = False
) -> list[Mute]:
    """Lifts the mutes that were made with every one of the values given."""
    wanted = {k: v for k, v in {"id": id, "source": source, "indicator": indicator}.items() if v}
    if bool(wanted) == all:
        problem = "name the mute by its id, its source or its indicator, or else ask for all"
        raise RefusedError("INVALID_ARGUMENT", problem)

    def is_wanted(mute: Mute) -> bool:
        return wanted.items() <= mute.to_dict().items()

    database = state.recorder.store.database
    removed = await state.recorder.run(partial(mutes.remove, database, is_wanted, time.time()))
    for each in removed:
        log.info("unmuted", **each.to_dict())
    await _applied(state)
    if wanted and not removed:
        others = "; ".join(f"{x.id} ({scope(x)})" for x in (await in_force(state))[:10]) or "none"
        raise RefusedError("NOT_FOUND", f"there is no such mute; in force: {others}")
    return removed


async def _applied(state: ServiceState) -> Health:
    await in_force(state)
    return (await state.monitor.update()).health


def _problem(source: str, indicator: str, seconds: float, reason: str) -> str | None:
    if not (source or indicator):
        return 'a mute needs a source, an indicator or both; the source "*" covers everything'
    if max(len(source), len(indicator)) > MAX_SOURCE_NAME:
        return f"a source or an indicator has at most {MAX_SOURCE_NAME} characters"
    if not 0 < seconds <= _LONGEST_DAYS * 86400:
        return f"a mute needs a duration, of at most {_LONGEST_DAYS} days"
    if not 0 < len(reason) <= _REASON_CHARACTERS:
        return f"a mute needs a reason, of at most {_REASON_CHARACTERS} characters"
    return None


def _warning(mute: Mute, health: Health) -> str:
    """No error, since a source can be muted before its first message."""
    chosen = [each for name, each in health.indicators.items() if covers(mute.indicator, name)]
    if mute.indicator and not chosen:
        hint = did_you_mean(mute.indicator, health.indicators)
        return f"no indicator is named {quote(mute.indicator)} at present{hint}"
    sources = {name for each in chosen for name in each.sources}
    if any(covers(mute.source, name) for name in sources):
        return ""
    having = " with that indicator" if mute.indicator else ""
    hint = did_you_mean(mute.source, sorted(sources))
    return f"no source{having} is named {quote(mute.source)} at present{hint}"
