"""Comparing every contract on one side with its counterpart on the other."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from wirevet.compat.changes import Change, list_changes
from wirevet.compat.direction import DirectionResult, decide
from wirevet.compat.sides import Side
from wirevet.compat.time_limit import within

DIRECTIONS = ("backward", "forward")

_SEVERITY = {"compatible": 0, "unknown": 1, "breaking": 2}


@dataclass(frozen=True)
class Comparison:
    """One contract's changes between OLD and NEW, and its result in each direction."""

    name: str
    old: Side | None
    new: Side | None
    answers: dict[str, DirectionResult]
    changes: list[Change]

    def version_to_add(self, required: Sequence[str]) -> int | None:
        """The version to add, if an edit to an existing one breaks a required direction."""
        if not (self.old and self.new and self.old.entry and self.new.entry):
            return None
        kept = self.old.versions.keys() & self.new.versions.keys()
        answers = [self.answers[each] for each in required]
        if any(each.verdict == "breaking" and each.version in kept for each in answers):
            return max(*self.old.versions, *self.new.versions) + 1
        return None


def compare(
    old: dict[str, Side], new: dict[str, Side], *, strict: bool, seconds: float
) -> list[Comparison]:
    def ask(writer: Side, reader: Side | None) -> DirectionResult:
        return within(seconds, partial(decide, writer, reader, strict=strict))

    comparisons = []
    for name in sorted(old | new):
        before, after = old.get(name), new.get(name)
        answers = dict.fromkeys(DIRECTIONS, DirectionResult("compatible"))
        if before and after:
            answers = {"backward": ask(before, after), "forward": ask(after, before)}
            changes = list(list_changes(before, after))
        else:
            changes = [Change("contract", name, "", "added" if after else "removed")]
        if before and not after:
            gone = "the contract was removed"
            answers["backward"] = replace(ask(before, None), verdict="breaking", reason=gone)
        comparisons.append(Comparison(name, before, after, answers, changes))
    return comparisons


def most_severe(comparisons: Iterable[Comparison], direction: str) -> Comparison:
    def severity(comparison: Comparison) -> tuple[int, bool]:
        answer = comparison.answers[direction]
        return _SEVERITY[answer.verdict], answer.assumed

    return max(comparisons, key=severity)
