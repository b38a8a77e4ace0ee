"""Replaying recorded traffic through both sides, to count the verdicts that would change."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from wirevet.compat.direction import rejection_reason
from wirevet.compat.sides import Side
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.ending import Ending
from wirevet.model.errors import WirevetError
from wirevet.model.verdicts import Verdict
from wirevet.text.quoting import printable

_EXAMPLES_PER_CHANGE = 3


@dataclass
class TrafficComparison:
    messages: int = 0
    statuses: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many went from one status to another."""
    findings: int = 0
    """How many kept their status, but with other codes or severities."""
    codes: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    """How many of those would "gain" or "lose" a severity and code."""
    never_accepted: int = 0
    examples: list[dict[str, Any]] = field(default_factory=list)

    def lost(self, direction: str) -> int:
        """How many the direction's writer accepts, and its reader does not."""
        writer = 0 if direction == "backward" else 1
        return sum(n for statuses, n in self.statuses.items() if statuses[writer] == "accepted")

    def note(self, file: str, old: Verdict, new: Verdict) -> None:
        self.messages += 1
        self.never_accepted += not (old or new)
        if old.status == new.status:
            before, after = _codes(old), _codes(new)
            self.findings += before != after
            self.codes.update(("gain", *each) for each in sorted(after - before))
            self.codes.update(("lose", *each) for each in sorted(before - after))
            return
        self.statuses[old.status, new.status] += 1
        if self.statuses[old.status, new.status] <= _EXAMPLES_PER_CHANGE:
            reason = rejection_reason(new if old or new.status == "rejected" else old)
            where = {"file": file, "line": new.line}
            self.examples.append(where | {"old": old.status, "new": new.status, "reason": reason})


def replay(
    old: dict[str, Side], new: dict[str, Side], files: Iterable[tuple[str, Iterable[bytes]]]
) -> TrafficComparison:
    """Among several contracts, each file is given to the one that detects it."""
    sides = [*old.values(), *new.values()]
    options = Options(all_verdicts=True, values=False, split_arrays=sides[0].entry is not None)
    is_single = len(old | new) == 1
    result = TrafficComparison()
    for file, pieces in files:
        sessions = [Session(_selector(each, is_single), options) for each in (old, new)]
        # A side that is still detecting its contract lags behind the other.
        queues: list[deque[Verdict]] = [deque(), deque()]
        for piece in chain(pieces, [None]):
            for session, queue in zip(sessions, queues, strict=True):
                queue += session.finish(Ending(), 0)[0] if piece is None else session.feed(piece, 0)
            while all(queues):
                result.note(file, queues[0].popleft(), queues[1].popleft())
        if not any(_checked_any(session) for session in sessions):
            raise WirevetError(f"{printable(file)} holds no message that either side checks")
    return result


def _selector(sides: dict[str, Side], is_single: bool) -> ContractSelector:
    if is_single and sides:
        return ContractSelector(next(iter(sides.values())).contract)
    return ContractSelector(None, tuple(each.entry for each in sides.values() if each.entry))


def _checked_any(session: Session) -> bool:
    counts = session.counts
    return bool(session.contract and session.contract.name and counts.messages > counts.ignored)


def _codes(verdict: Verdict) -> set[tuple[str, str]]:
    return {(each.severity, each.code) for each in verdict.findings}
