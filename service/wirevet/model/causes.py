"""Findings counted by code and path, from which an indicator's causes are taken."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from wirevet.model.health import Cause

MOST_PATHS = 24
"""Kept in one table. Rarer paths are counted under their code alone."""

Causes = dict[tuple[str, str], Cause]
"""By code and path."""


@dataclass(frozen=True, slots=True)
class FindingCounts:
    """The findings of many messages, in bounded memory.

    A message or a run is *flagged* if it has an error or a warning that no indicator of the
    contract accounts for. A run is a stream, or one segment of it.
    """

    rejecting: Causes = field(default_factory=dict)
    """Why messages were rejected."""
    others: Causes = field(default_factory=dict)
    flagged_messages: int = 0
    flagged_runs: int = 0
    ended_runs: int = 0
    """A flagged run counts as ended."""

    def __bool__(self) -> bool:
        return bool(self.rejecting or self.others or self.ended_runs)

    def __add__(self, later: "FindingCounts") -> "FindingCounts":
        if not self or not later:
            return self or later
        return FindingCounts(
            _sum(self.rejecting, later.rejecting),
            _sum(self.others, later.others),
            self.flagged_messages + later.flagged_messages,
            self.flagged_runs + later.flagged_runs,
            self.ended_runs + later.ended_runs,
        )


NO_FINDINGS = FindingCounts()


def tabulate(causes: Iterable[Cause]) -> Causes:
    """Adds up the counts. The last message stands for the others."""
    table = _added(causes)
    if len(table) <= MOST_PATHS:
        return table
    ranked = commonest(table.values())
    rare = (Cause(each.code, "", each.count, each.message) for each in ranked[MOST_PATHS:])
    return _added([*rare, *ranked[:MOST_PATHS]])


def commonest(causes: Iterable[Cause]) -> list[Cause]:
    """Leaves out those that a replay has taken back."""
    present = (each for each in causes if each.count > 0)
    return sorted(present, key=lambda each: (-each.count, each.code, each.path))


def _sum(earlier: Causes, later: Causes) -> Causes:
    if not earlier or not later:
        return earlier or later
    return tabulate([*earlier.values(), *later.values()])


def _added(causes: Iterable[Cause]) -> Causes:
    table: Causes = {}
    for each in causes:
        if held := table.get((each.code, each.path)):
            message = each.message if each.count > 0 else held.message
            each = Cause(each.code, each.path, held.count + each.count, message)
        table[each.code, each.path] = each
    return table
