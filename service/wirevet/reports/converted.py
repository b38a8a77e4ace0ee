"""The output of a conversion: messages as JSON Lines, and their findings apart from them."""

from typing import BinaryIO, TextIO

from wirevet.model.verdicts import StreamVerdict, Verdict
from wirevet.reports.styling import plural
from wirevet.reports.text import TextReport


class ConvertedReport(TextReport):
    def __init__(self, messages: BinaryIO, findings: TextIO, fail_on: str) -> None:
        super().__init__(findings, fail_on)
        self._messages = messages
        self._left_out = 0

    def messages(self, file: str, verdicts: list[Verdict]) -> None:
        super().messages(file, verdicts)
        self._messages.write(
            b"".join(each.converted + b"\n" for each in verdicts if each.converted)
        )
        self._messages.flush()  # a reader in a pipe must not wait for a buffer to fill
        self._left_out += sum(not each.converted and bool(each.findings) for each in verdicts)

    def stream(self, file: str, verdict: StreamVerdict) -> None:
        """A clean input prints nothing, as in any filter."""
        if self._groups or verdict.findings:
            super().stream(file, verdict)
        if self._left_out:
            self.failed = True
            self.out.write(f"wirevet: left out {plural(self._left_out, 'message')}\n")
        self._left_out = 0
