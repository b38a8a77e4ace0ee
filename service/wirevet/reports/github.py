"""Annotations for GitHub Actions."""

from wirevet.model.health import Health
from wirevet.reports.listing import ListingReport
from wirevet.reports.sarif import from_project
from wirevet.reports.styling import tally
from wirevet.text.quoting import printable

_COMMANDS = {"error": "error", "warning": "warning", "info": "notice"}


class GitHubReport(ListingReport):
    def finish(self, health: Health) -> None:
        for each in self.listed:
            properties = {
                "file": printable(from_project(each.file).as_posix()),
                "line": each.line,
                "title": each.finding.code,
            }
            listed = ",".join(
                f"{key}={_property(str(value))}" for key, value in properties.items() if value
            )
            self.out.write(
                f"::{_COMMANDS[each.finding.severity]} {listed}::{_data(each.sentence)}\n"
            )
        if self.omitted:
            self.out.write(
                f"::notice title=wirevet::{self.omitted:,} more findings are not listed\n"
            )
        self.out.write(f"wirevet: {tally(self.counts)}; health {health.level}\n")


def _data(text: str) -> str:
    """Escape a command's data. Line breaks have already been escaped by `printable`."""
    return text.replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
