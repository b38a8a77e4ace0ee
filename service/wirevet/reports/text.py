"""The `text` format: findings grouped by what went wrong, then the counts and the banner."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TextIO

from wirevet.model.coverage import ContractCoverage
from wirevet.model.health import Health
from wirevet.model.verdicts import Finding, StreamVerdict
from wirevet.reports.banner import banner
from wirevet.reports.coverage_view import render_coverage
from wirevet.reports.report import LocatedFinding, Report
from wirevet.reports.styling import Painter, plural, tally
from wirevet.text.quoting import excerpt, printable, quote

_MAX_GROUPS = 60
_MESSAGES_SHOWN = 4
_LINES_SHOWN = 5


@dataclass
class _Repeats:
    count: int = 0
    lines: list[int] = field(default_factory=list)

    def add(self, line: int | None) -> None:
        self.count += 1
        if line and len(self.lines) < _LINES_SHOWN and line not in self.lines:
            self.lines.append(line)

    def where(self) -> str:
        if not self.lines:
            return ""
        more = ", …" if len(self.lines) == _LINES_SHOWN < self.count else ""
        return f"line{'s' if self.lines[1:] else ''} {', '.join(map(str, self.lines))}{more}"


@dataclass
class _Group:
    """The findings of one code at one place in the messages."""

    first: Finding
    line: int | None
    by_message: dict[str, _Repeats] = field(default_factory=dict)
    others: _Repeats = field(default_factory=_Repeats)

    def add(self, message: str, line: int | None) -> None:
        if message not in self.by_message and len(self.by_message) < _MESSAGES_SHOWN:
            self.by_message[message] = _Repeats()
        self.by_message.get(message, self.others).add(line)

    @property
    def count(self) -> int:
        return self.others.count + sum(each.count for each in self.by_message.values())


@lru_cache(maxsize=1024)
def _any_index(path: str) -> str:
    return re.sub(r"/\d+(?=/|$)", "/*", path)


def _rounded(value: object) -> object:
    """Round to six significant digits, keeping the integer part. Other formats do not round."""
    if type(value) is not float:
        return value
    return float(f"{value:.6g}") if abs(value) < 1e5 else round(value, 0)


class TextReport(Report):
    def __init__(self, out: TextIO, fail_on: str = "error") -> None:
        super().__init__(out, fail_on)
        self._paint = Painter(out)
        self._groups: dict[tuple[str, str, str], _Group] = {}
        self._coverage: list[ContractCoverage] = []

    def finding(self, located: LocatedFinding) -> None:
        _, line, _, finding, _ = located
        key = (finding.code, finding.severity, _any_index(finding.path))
        if key not in self._groups and len(self._groups) >= _MAX_GROUPS:
            key = (finding.code, finding.severity, "(other places)")
        if key not in self._groups:
            self._groups[key] = _Group(finding, line)
        self._groups[key].add(finding.message, line)

    def stream(self, file: str, verdict: StreamVerdict) -> None:
        super().stream(file, verdict)
        lines = [
            line for key, group in self._groups.items() for line in self._lines(file, key[2], group)
        ]
        self._groups = {}
        lines += [""] if lines else []
        contract = verdict.contract or ("mixed" if verdict.counts.accepted else "no contract")
        title = self._paint(printable(file), bold=True)
        lines.append(f"{title} ({contract}): {tally(verdict.counts, self._paint)}")
        if verdict.values:
            values = (f"{name} {quote(_rounded(value))}" for name, value in verdict.values.items())
            lines.append(self._paint.dim("  " + ", ".join(values)))
        self.out.write("\n".join(lines) + "\n\n")

    def coverage(self, result: ContractCoverage) -> None:
        super().coverage(result)
        self._coverage.append(result)

    def finish(self, health: Health) -> None:
        if len(self.files) > 1:
            self.out.write(
                f"{plural(len(self.files), 'file')}: {tally(self.counts, self._paint)}\n\n"
            )
        for result in self._coverage:
            self.out.write(render_coverage(result, self._paint))
        self.out.write(banner(health, self._paint))

    def _lines(self, file: str, place: str, group: _Group) -> list[str]:
        first, paint = group.first, self._paint
        location = printable(file) + (f":{group.line}" if group.line else "")
        path = first.path if group.count == 1 else place
        severity = paint(first.severity, first.severity, bold=True)
        heading = f"{location}: {severity} {paint(first.code, bold=True)}"
        heading += f" at {excerpt(path)}" if path else ""
        if group.count == 1:
            return [heading, f"    {printable(first.message)}"]
        lines = [f"{heading} ({group.count:,} times)"]
        for message, repeats in group.by_message.items():
            times = (
                f"{repeats.count:,} times"
                if repeats.count > 1 and group.count > repeats.count
                else ""
            )
            note = ", ".join(filter(None, (times, repeats.where())))
            lines.append(f"    {printable(message)}" + (paint.dim(f"  [{note}]") if note else ""))
        if group.others.count:
            where = group.others.where()
            lines.append(
                paint.dim(
                    f"    and {group.others.count:,} more" + (f"  [{where}]" if where else "")
                )
            )
        return lines
