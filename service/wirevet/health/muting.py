"""Which readings the mutes cover."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from wirevet.health.policy import matches
from wirevet.model.health import RANK, Level, is_degraded

if TYPE_CHECKING:
    from wirevet.model.incidents import Mute


def covers(pattern: str | None, name: str) -> bool:
    return pattern is None or matches(name, pattern)


def precedence(level: Level, is_muted: bool) -> tuple[bool, int, bool]:
    """The greatest is shown: a muted amber or red too, unless it would hide an unmuted one."""
    return is_degraded(level) and not is_muted, RANK[level], not is_muted


class Mutes:
    """A fixed set of mutes. It remembers which names each covers."""

    def __init__(self, mutes: Iterable[Mute] = ()) -> None:
        self.all = tuple(sorted(mutes, key=lambda each: (each.expires_at, each.id)))
        self._by_source = self._index([each.source for each in self.all])
        self._by_indicator = self._index([each.indicator for each in self.all])
        self._unexpired = self

    def at(self, now: float) -> Mutes:
        """Those in force. It is the same object until one more expires."""
        kept = tuple(each for each in self.all if each.expires_at > now)
        if len(kept) != len(self._unexpired.all):
            self._unexpired = Mutes(kept)
        return self._unexpired

    def covering(self, source: str, indicator: str) -> Mute | None:
        """Of several, the one that lasts longest."""
        both = self.all and self._by_source(source) & self._by_indicator(indicator)
        return self.all[max(both)] if both else None

    @staticmethod
    def _index(patterns: list[str | None]) -> Callable[[str], set[int]]:
        return lru_cache(4096)(lambda name: {n for n, x in enumerate(patterns) if covers(x, name)})


NO_MUTES = Mutes()
