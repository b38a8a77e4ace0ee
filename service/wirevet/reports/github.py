"""Annotations for GitHub Actions."""

from collections import Counter

from wirevet.model.health import Health
from wirevet.reports.listing import ListingReport
from wirevet.reports.report import LocatedFinding
from wirevet.reports.sarif import from_project
from wirevet.reports.styling import plural, tally
from wirevet.text.quoting import printable

_COMMANDS = {"error": "error", "warning": "warning", "info": "notice"}
_SHOWN = 10
"""GitHub shows this many annotations of each kind for a step. The others are only in its log."""


class GitHubReport(ListingReport):
    def finish(self, health: Health) -> None:
        listed = self.listed
        kinds = Counter(_COMMANDS[each.finding.severity] for each in listed)
        if any(count > _SHOWN for count in kinds.values()):
            listed = _new_codes_first(listed)
            # This notice goes first, so that it is shown, and takes the place of another.
            hidden = kinds - Counter(error=_SHOWN, warning=_SHOWN, notice=_SHOWN - 1)
            counts = ", ".join(plural(count, kind) for kind, count in hidden.items())
            rest = f"; {self.omitted:,} more findings are not listed" if self.omitted else ""
            self.out.write(
                f"::notice title=wirevet::GitHub shows {_SHOWN} annotations of each kind. "
                f"Only in this step's log: {counts}{rest}\n"
            )
        self.out.writelines(map(_annotation, listed))
        self.out.write(f"wirevet: {tally(self.counts)}; health {health.level}\n")


def _new_codes_first(listed: list[LocatedFinding]) -> list[LocatedFinding]:
    """The first finding of each code, then the others, so that one code cannot hide the rest."""
    first = {(each.finding.severity, each.finding.code): each for each in reversed(listed)}
    return sorted(listed, key=lambda x: first[x.finding.severity, x.finding.code] is not x)


def _annotation(located: LocatedFinding) -> str:
    properties = {
        "file": printable(from_project(located.file).as_posix()),
        "line": located.line,
        "title": located.finding.code,
    }
    place = ",".join(f"{key}={_property(str(value))}" for key, value in properties.items() if value)
    return f"::{_COMMANDS[located.finding.severity]} {place}::{_data(located.sentence)}\n"


def _data(text: str) -> str:
    """Escape a command's data. Line breaks have already been escaped by `printable`."""
    return text.replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
