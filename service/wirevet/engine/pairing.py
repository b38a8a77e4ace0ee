"""Matching each message that closes something with the one that opened it."""

from typing import Any

from wirevet.contracts.expressions.templates import Held
from wirevet.contracts.steps import Pair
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
    """The openers of one pair that still wait. Generated code says what opens and closes."""

    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self.waiting: dict[Any, tuple[int, Held]] = {}
        self.opened = self.closed = self.unmatched = 0

    def open(self, line: int, key: Any, scope: Scope, item: Any) -> None:
        side = self._pair.opens
        key = compact_key(key) if side.key else self.opened
        if key not in self.waiting:
            self.opened += 1
            self.waiting[key] = (line, side.label.hold(*scope, item))

    def close(self, key: Any, scope: Scope, item: Any) -> None:
        self.closed += 1
        # Without keys, the most recent opener is the one that closes.
        key = compact_key(key) if self._pair.closes.key else next(reversed(self.waiting), None)
        if self.waiting.pop(key, None) is None:
            self._report_orphan(scope, item)

    def give_up(self, scope: Scope, keep: int = 0) -> list[Finding]:
        """Report the oldest openers as unanswered, until `keep` are left."""
        template, findings = self._pair.unanswered, []
        wanted = template and (keep or template.when is None or template.when(*scope))
        while len(self.waiting) > keep:
            line, held = self.waiting.pop(next(iter(self.waiting)))
            if template and wanted:
                label = self._pair.opens.label.render(held)
                findings.append(template.finding(*scope, label)._replace(line=line))
        return findings

    def _report_orphan(self, scope: Scope, item: Any) -> None:
        self.unmatched += 1
        template = self._pair.orphan
        if template and (template.when is None or template.when(*scope, item)):
            scope[-1].append(template.finding(*scope, self._pair.closes.label(*scope, item)))
