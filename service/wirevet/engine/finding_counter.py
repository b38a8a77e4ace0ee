"""Counting findings for health. A clean message never comes here."""

from collections.abc import Iterable, Sequence

from wirevet.contracts.compiled import CompiledContract
from wirevet.model.causes import NO_FINDINGS, Causes, FindingCounts, tabulate
from wirevet.model.health import Cause
from wirevet.model.verdicts import Finding, Verdict
from wirevet.text.quoting import excerpt

_MOST_PENDING = 1000

_Pending = dict[tuple[str, str], tuple[int, str]]


class FindingCounter:
    """Counts the findings of one stream or batch, and the messages and runs that they flag."""

    def __init__(self, contract: CompiledContract) -> None:
        self._contract = contract
        self._accounting = contract.accounting
        self._said_once: dict[str, Finding] = {}
        self._rejecting: _Pending = {}
        self._others: _Pending = {}
        self._flagged_messages = self._flagged_runs = self._runs = 0
        self._run_is_flagged = False

    def count_verdict(self, verdict: Verdict) -> None:
        if once := self._accounting.once:
            self._said_once |= {each.code: each for each in verdict.findings if each.code in once}
        if verdict.status == "rejected":
            for finding in reasons_for_rejection(self._contract, verdict.findings):
                _add(self._rejecting, finding)
        else:
            self._flagged_messages += self._count(verdict.findings)

    def count_again(self, code: str) -> None:
        """A rule that is reported only once has held for another message."""
        if finding := self._said_once.get(code):
            self._flagged_messages += self._count([finding])

    def count_run_findings(self, findings: Iterable[Finding]) -> None:
        """They have their rules' own severities still."""
        severities = self._contract.severities
        if self._count(f._replace(severity=severities.get(f.code, f.severity)) for f in findings):
            self._flag_run()

    def end_run(self) -> None:
        self._runs += self._accounting.is_strict and not self._run_is_flagged
        self._run_is_flagged = False

    def take(self) -> FindingCounts:
        """What has been counted since the last call."""
        if not (self._rejecting or self._others or self._runs):
            return NO_FINDINGS
        tables = _table(self._rejecting), _table(self._others)
        counts = FindingCounts(*tables, self._flagged_messages, self._flagged_runs, self._runs)
        self._rejecting, self._others = {}, {}
        self._flagged_messages = self._flagged_runs = self._runs = 0
        return counts

    def _count(self, findings: Iterable[Finding]) -> bool:
        """Whether one of them is of those that no indicator accounts for."""
        is_strict, named, exempt, _ = self._accounting
        unaccounted = False
        for finding in findings:
            if finding.code in named:
                _add(self._others, finding)
            elif is_strict and finding.severity != "info" and finding.code not in exempt:
                _add(self._others, finding)
                unaccounted = True
        return unaccounted

    def _flag_run(self) -> None:
        """It counts at once, since a stream may stay open for days."""
        if not self._run_is_flagged:
            self._run_is_flagged = True
            self._flagged_runs += 1
            self._runs += 1


def reasons_for_rejection(
    contract: CompiledContract, findings: Sequence[Finding]
) -> Sequence[Finding]:
    """Without those that only sum the others up, which would always be the commonest."""
    if len(findings) == 1:
        return findings
    general = contract.on_rejection and contract.on_rejection.code
    specific = [each for each in findings if each.code not in (general, "partial_fields")]
    return [each for each in specific if each.severity == "error"] or specific or findings


def taken_back(contract: CompiledContract, findings: Sequence[Finding]) -> FindingCounts:
    """What cancels the counts of one rejection."""
    reasons = reasons_for_rejection(contract, findings)
    return FindingCounts(tabulate(_cause(each.code, each.path, -1, "") for each in reasons))


def _add(pending: _Pending, finding: Finding) -> None:
    key = finding.code, finding.path
    if key not in pending and len(pending) >= _MOST_PENDING:
        key = finding.code, ""
    held = pending.get(key)
    pending[key] = held[0] + 1 if held else 1, finding.message


def _table(pending: _Pending) -> Causes:
    return tabulate(_cause(*key, *counted) for key, counted in pending.items())


def _cause(code: str, path: str, count: int, message: str) -> Cause:
    """A summary outlives its messages, so it may not keep a large part of one."""
    path = path if len(path) <= 200 else excerpt(path, 200)
    return Cause(code, path, count, message if len(message) <= 300 else excerpt(message, 300))
