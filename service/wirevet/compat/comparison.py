"""Comparing every contract on one side with its counterpart on the other."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from wirevet.compat.changes import Change, list_changes
from wirevet.compat.direction import DirectionResult, decide
from wirevet.compat.operands import Operands
from wirevet.compat.rollout import Deployment, given_up, lost_conversions
from wirevet.compat.sides import Side
from wirevet.compat.time_limit import within
from wirevet.reports.versions import VersionUse

DIRECTIONS = ("backward", "forward")

_SEVERITY = {"compatible": 0, "unknown": 1, "breaking": 2}


@dataclass(frozen=True)
class Comparison:
    """One contract's changes between OLD and NEW, and its result in each direction."""

    name: str
    label: str
    """Of OLD, since there may be several."""
    old: Side | None
    new: Side | None
    answers: dict[str, DirectionResult]
    changes: list[Change]
    retired: list[int] = field(default_factory=list)
    """OLD's versions that were retired in good order, and are left out of backward."""
    lost_conversions: list[tuple[int, int]] = field(default_factory=list)

    @property
    def deployed_name(self) -> str:
        return self.old.contract.name if self.old else self.name

    def version_to_add(self, required: Sequence[str]) -> int | None:
        """The version to add, if an edit to an existing one breaks a required direction."""
        if not (self.old and self.new and self.old.entry and self.new.entry):
            return None
        kept = self.old.versions.keys() & self.new.versions.keys()
        answers = [self.answers[each] for each in required]
        if any(each.verdict == "breaking" and each.version in kept for each in answers):
            retired = self.new.contract.versioning.retired
            return max(*self.old.versions, *self.new.versions, *retired) + 1
        return None


def compare(
    pairs: Sequence[Operands], deployment: Deployment | None, *, strict: bool, seconds: float
) -> list[Comparison]:
    def ask(writer: Side, reader: Side | None) -> DirectionResult:
        return within(seconds, partial(decide, writer, reader, strict=strict))

    comparisons = []
    for label, old, new in pairs:
        for name in sorted(old | new):
            before, after = old.get(name), new.get(name)
            answers = dict.fromkeys(DIRECTIONS, DirectionResult("compatible"))
            changes = [Change("contract", name, "", "added" if after else "removed")]
            result = Comparison(name, label, before, after, answers, changes)
            if before and after:
                history = [each.old[name] for each in pairs if name in each.old]
                retired = given_up(history, after, deployment)
                answers["backward"] = ask(before.without(retired), after)
                answers["forward"] = ask(after, before)
                result = replace(
                    result,
                    changes=list(list_changes(before, after)),
                    retired=sorted(retired & before.versions.keys()),
                    lost_conversions=list(lost_conversions(before, after, retired)),
                )
            elif before:
                gone = "the contract was removed"
                answers["backward"] = replace(ask(before, None), verdict="breaking", reason=gone)
            comparisons.append(result)
    return comparisons


def refused_in_use(comparisons: Iterable[Comparison], deployment: Deployment) -> list[VersionUse]:
    """Those that NEW lacks, and those of which it refuses some message.

    A straggler that OLD and the service both refuse already does not block later changes.
    """
    refused: list[VersionUse] = []
    for each in comparisons:
        backward, accepted = each.answers["backward"], each.new.versions if each.new else {}
        before = each.old.versions.keys() - each.retired if each.old else set()
        broken = backward.version if backward.verdict == "breaking" else None
        refused += [
            use
            for use in deployment.in_use(each.deployed_name)
            if (use["version"] not in accepted or use["version"] == broken)
            and (use["version"] in before or use["status"] in ("accepted", "deprecated"))
            and use not in refused
        ]
    return refused


def most_severe(comparisons: Iterable[Comparison], direction: str) -> Comparison:
    def severity(comparison: Comparison) -> tuple[int, bool]:
        answer = comparison.answers[direction]
        return _SEVERITY[answer.verdict], answer.assumed

    return max(comparisons, key=severity)
