"""The base class of the output formats of `check` and `send`."""

from collections.abc import Callable
from typing import NamedTuple, TextIO

from wirevet.contracts.compiled import CompiledContract
from wirevet.model.coverage import ContractCoverage
from wirevet.model.health import Health
from wirevet.model.verdicts import Counts, Finding, StreamVerdict, Verdict
from wirevet.text.quoting import excerpt, printable


class LocatedFinding(NamedTuple):
    """A finding with the file, line and contract that it belongs to."""

    file: str
    line: int | None
    contract: str | None
    finding: Finding
    fails: bool
    """Whether it, or the rejection that it explains, makes the exit code 1."""

    @property
    def sentence(self) -> str:
        path = self.finding.path
        return (f"{excerpt(path)}: " if path else "") + printable(self.finding.message)


class Report:
    """Receives the results of a run as they arrive, and tracks counts and failure.

    An output format overrides the callbacks that it needs.
    """

    needs_all_verdicts = False
    """Whether it also needs the verdicts that have no findings."""

    def __init__(self, out: TextIO, fail_on: str = "error") -> None:
        self.out = out
        self.counts = Counts()
        self.failed = False
        self.files: list[tuple[str, StreamVerdict]] = []
        self.find_contract: Callable[[str], CompiledContract | None] | None = None
        """Set where the contracts are at hand, for a format that describes their codes."""
        self._failing = {"error", fail_on}

    @property
    def leaves_terminal_free(self) -> bool:
        """Whether a progress bar can be drawn while a file is being read."""
        return not (self.needs_all_verdicts and self.out.isatty())

    def messages(self, file: str, verdicts: list[Verdict]) -> None:
        for verdict in verdicts:
            rejected = verdict.status == "rejected"
            for finding in verdict.findings:
                line = finding.line or verdict.line
                self._add_finding(file, line, verdict.contract, finding, rejected)

    def stream(self, file: str, verdict: StreamVerdict) -> None:
        """A file has ended."""
        self.counts += verdict.counts
        self.files.append(
            (file, StreamVerdict(verdict.counts, [], verdict.values, verdict.contract))
        )
        for finding in verdict.findings:
            self._add_finding(file, finding.line, verdict.contract, finding, False)

    def coverage(self, result: ContractCoverage) -> None:
        """Coverage spans all files of a contract, and is reported at the first of them."""
        # An input with several contracts names none.
        own = (name for name, verdict in self.files if verdict.contract == result.contract)
        file = next(own, None) or next(name for name, verdict in self.files if not verdict.contract)
        for finding in result.findings:
            self._add_finding(file, None, result.contract, finding, False)

    def finding(self, located: LocatedFinding) -> None:
        """Called for each finding, wherever it comes from."""

    def finish(self, health: Health) -> None:
        """All files have ended."""

    def _add_finding(
        self, file: str, line: int | None, contract: str | None, finding: Finding, rejected: bool
    ) -> None:
        fails = rejected or finding.severity in self._failing
        self.failed |= fails
        self.finding(LocatedFinding(file, line, contract, finding, fails))


class MultiReport(Report):
    """Forwards one run's results to several reports, such as the console and files."""

    def __init__(self, reports: list[Report]) -> None:
        self._reports = reports
        self.needs_all_verdicts = any(each.needs_all_verdicts for each in reports)

    @property
    def leaves_terminal_free(self) -> bool:
        return all(each.leaves_terminal_free for each in self._reports)

    def messages(self, file: str, verdicts: list[Verdict]) -> None:
        for each in self._reports:
            each.messages(file, verdicts)

    def stream(self, file: str, verdict: StreamVerdict) -> None:
        for each in self._reports:
            each.stream(file, verdict)

    def coverage(self, result: ContractCoverage) -> None:
        for each in self._reports:
            each.coverage(result)

    def finish(self, health: Health) -> None:
        self.failed = self._reports[0].failed
        for each in reversed(self._reports):  # files first: the console may be a closed pipe
            each.finish(health)
