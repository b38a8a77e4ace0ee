"""Matching each message that closes something with the one that opened it."""

from typing import Any

from wirevet.contracts.compiled import Pair, PairSide
from wirevet.model.verdicts import Finding

MAX_OPEN = 10_000

Scope = tuple[Any, Any, Any, list[Finding]]
"""What expressions see: root, part, run and out."""


def compact_key(value: Any) -> Any:
    """A hashable stand-in of bounded size."""
    if type(value) in (int, float) or (type(value) is str and len(value) <= 100):
        return value
    from hashlib import blake2b  # slow to import, and few keys are this long

    return blake2b(ascii(value).encode(), digest_size=16).digest()


class PairTracker:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._open: dict[Any, tuple[int, str]] = {}
        self.opened = self.closed = self.unmatched = 0

    def follow(self, line: int, scope: Scope) -> list[Finding]:
        """Returns findings about openers given up on."""
        opens, closes = self._pair.opens, self._pair.closes
        for item in _matching(opens, scope):
            key = compact_key(opens.key(*scope, item)) if opens.key else self.opened
            if key not in self._open:
                self.opened += 1
                self._open[key] = (line, opens.label(*scope, item))
        for item in _matching(closes, scope):
            self.closed += 1
            # Without keys, the most recent opener is the one that closes.
            key = (
                compact_key(closes.key(*scope, item))
                if closes.key
                else next(reversed(self._open), None)
            )
            if self._open.pop(key, None) is None:
                self._report_orphan(scope, item)
        return self.give_up(scope, keep=MAX_OPEN) if len(self._open) > MAX_OPEN else []

    def give_up(self, scope: Scope, keep: int = 0) -> list[Finding]:
        """Report the oldest openers as unanswered, until `keep` are left."""
        template, findings = self._pair.unanswered, []
        wanted = template and (keep or template.when is None or template.when(*scope))
        while len(self._open) > keep:
            line, label = self._open.pop(next(iter(self._open)))
            if template and wanted:
                findings.append(template.finding(*scope, label)._replace(line=line))
        return findings

    def _report_orphan(self, scope: Scope, item: Any) -> None:
        self.unmatched += 1
        template = self._pair.orphan
        if template and (template.when is None or template.when(*scope, item)):
            scope[-1].append(template.finding(*scope, self._pair.closes.label(*scope, item)))


def _matching(side: PairSide, scope: Scope) -> list[Any]:
    elements = (side.each(*scope) or ()) if side.each else (None,)
    return [item for item in elements if side.when(*scope, item)]
