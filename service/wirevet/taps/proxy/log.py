"""The proxy's lines on stderr. They never hold anything of a request."""

import select
import sys
import time
from collections.abc import Iterable

from wirevet.model.verdicts import Finding, Verdict
from wirevet.reports.report import LocatedFinding
from wirevet.taps.listeners import warn
from wirevet.text.quoting import excerpt

_REPEAT_SECONDS = 60
_MOST_REMEMBERED = 1000

_said: dict[object, float] = {}


def log_problem(problem: str) -> None:
    _log(problem, problem)


def log_findings(
    label: str, verdicts: Iterable[Verdict], findings: Iterable[Finding] = (), note: str = ""
) -> None:
    located = [(each.line, finding) for each in verdicts for finding in each.findings]
    for line, finding in located + [(each.line, each) for each in findings]:
        if finding.severity != "info":
            where = f"{label}:{line}" if line else label
            sentence = LocatedFinding(label, line, None, finding, False).sentence
            text = f"{where}: {finding.severity} {finding.code}: {sentence}"
            _log((label, finding.code), excerpt(text, 1000) + note)


def _log(key: object, text: str) -> None:
    """Says a thing once a minute, and never waits for a reader that has stopped reading."""
    now = time.monotonic()
    if key in _said and now - _said[key] < _REPEAT_SECONDS:
        return
    if len(_said) > _MOST_REMEMBERED:
        _said.clear()
    _said[key] = now
    if sys.stderr and select.select([], [sys.stderr], [], 0)[1]:
        warn(text)
