"""What every output format of `check` and `send` is told, and the counts that they share."""

from collections import Counter
from typing import TextIO

from wirevet.health.overview import Health
from wirevet_client._verdicts import Counts, Finding, StreamVerdict, Verdict


class Report:
    needs_all_verdicts = False
    """Whether it must also be told of messages that have no finding."""

    def __init__(self, out: TextIO) -> None:
        self.out = out
        self.counts = Counts()
        self.severities: Counter[str] = Counter()

    @property
    def leaves_terminal_free(self) -> bool:
        """Whether a progress bar can be drawn while a file is being read."""
        return not (self.needs_all_verdicts and self.out.isatty())

    def messages(self, file: str, verdicts: list[Verdict]) -> None:
        for verdict in verdicts:
            for finding in verdict.findings:
                self.severities[finding.severity] += 1
                self.finding(file, verdict.line, verdict.contract, finding)

    def stream(self, file: str, verdict: StreamVerdict) -> None:
        """A file has ended."""
        self.counts += verdict.counts
        for finding in verdict.findings:
            self.severities[finding.severity] += 1
            self.finding(file, finding.line, verdict.contract, finding)

    def finding(self, file: str, line: int | None, contract: str | None, finding: Finding) -> None:
        """Called for each finding, of a message or of a stream."""

    def finish(self, health: Health) -> None:
        """All files have ended."""

    def failed(self, fail_on: str) -> bool:
        warned = fail_on == "warning" and self.severities["warning"]
        return bool(self.counts.rejected or self.severities["error"] or warned)
