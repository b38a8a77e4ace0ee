"""Rendering a failed assertion as a diff, with each finding under its field."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from wirevet._api import Stream, StreamReport
from wirevet.model.verdicts import Finding, Verdict
from wirevet.text.pointers import steps_of
from wirevet.text.quoting import excerpt, printable, quote
from wirevet.text.secrets import MASK, names_a_secret
from wirevet_client.encoding import encode

_MAX_MESSAGES = 5
_MAX_STREAM_FINDINGS = 20
_MAX_SIBLINGS = 12
_UNREADABLE, _MISSING = object(), object()

_PendingFinding = tuple[list[str], Finding]
"""A finding, and the steps of its path that are still to go."""


def headline(problem: str, findings: Sequence[Finding]) -> str:
    """The first line of a failure. It names a field if it can: pytest's summary shows no more."""
    if not findings:
        return problem
    first = max(findings, key=lambda each: (each.severity == "error", bool(each.path)))
    line = f"line {first.line}: " if first.line else ""
    return f"{problem}: {line}{printable(first.message)}"


def message_view(message: object, verdict: Verdict) -> Iterator[str]:
    value = _parsed(message)
    if value is _UNREADABLE:
        text = message.decode(errors="replace") if isinstance(message, bytes) else str(message)
        yield f"+ {excerpt(text)}"
        yield from (_note(each, "") for each in verdict.findings)
    else:
        yield from _lines("", value, [(steps_of(each.path), each) for each in verdict.findings], "")


def findings_view(findings: Sequence[Finding]) -> Iterator[str]:
    yield from (_note(each, "", with_path=True) for each in findings[:_MAX_STREAM_FINDINGS])


def stream_view(stream: Stream, report: StreamReport) -> Iterator[str]:
    lines = encode(stream).split(b"\n") if isinstance(stream, bytes | str) else stream
    by_line = dict(enumerate(lines, 1)) if isinstance(lines, list) else {}
    starts = Counter(each.line for each in report.verdicts)
    notable = [each for each in report.verdicts if each.findings]
    notable.sort(
        key=lambda v: (v.status != "rejected", all(f.severity != "error" for f in v.findings))
    )
    for verdict in notable[:_MAX_MESSAGES]:
        yield f"line {verdict.line}, {verdict.status}:"
        message = by_line.get(verdict.line)
        if isinstance(stream, list) or (starts[verdict.line] == 1 and _fills_its_line(message)):
            yield from message_view(message, verdict)
        else:
            yield from (_note(each, "", with_path=True) for each in verdict.findings)
    if unlisted := len(notable[_MAX_MESSAGES:]):
        yield f"and {unlisted:,} more messages with findings"
    if report.findings:
        yield "the stream as a whole:"
        yield from (_note(each, "") for each in report.findings[:_MAX_STREAM_FINDINGS])
    if unlisted := len(report.findings[_MAX_STREAM_FINDINGS:]):
        yield f"and {unlisted:,} more findings"


def _fills_its_line(line: object) -> bool:
    """Whether the line is a whole message, and not part of a document or a table."""
    return isinstance(_parsed(line), dict)


def _parsed(message: object) -> Any:
    try:
        return json.loads(encode(message))
    except (TypeError, ValueError, RecursionError):
        return _UNREADABLE


def _lines(label: str, value: Any, placed: list[_PendingFinding], indent: str) -> Iterator[str]:
    opens = isinstance(value, dict | list) and (not indent or any(steps for steps, _ in placed))
    if not opens or not (value or any(steps for steps, _ in placed)):
        sign = "-" if value is _MISSING else "+" if placed else " "
        yield f"{sign} {indent}{label}{'…' if value is _MISSING else quote(value)}"
        yield from (_note(each, indent, with_path=bool(steps)) for steps, each in placed)
        return
    is_object = isinstance(value, dict)
    members = dict(value) if is_object else {str(index): item for index, item in enumerate(value)}
    below: dict[str, list[_PendingFinding]] = {}
    for steps, finding in placed:
        if steps:
            below.setdefault(steps[0], []).append((steps[1:], finding))
            members.setdefault(steps[0], _MISSING)
    yield f"  {indent}{label}{'{' if is_object else '['}"
    yield from (_note(finding, indent) for steps, finding in placed if not steps)
    siblings = [key for key in members if key not in below]
    shown = {*below, *siblings[:_MAX_SIBLINGS]}
    for key, member in members.items():
        if key in shown:
            member = MASK if isinstance(member, str) and names_a_secret(key) else member
            name = f"{quote(key)}: " if is_object else f"[{key}] "
            yield from _lines(name, member, below.get(key, []), indent + "  ")
    if folded := len(members) - len(shown):
        yield f"  {indent}  … {folded:,} more"
    yield f"  {indent}{'}' if is_object else ']'}"


def _note(finding: Finding, indent: str, *, with_path: bool = False) -> str:
    where = f" at {finding.path}" if with_path and finding.path else ""
    where += f" on line {finding.line}" if finding.line else ""
    return printable(f"? {indent}^ {finding.severity} {finding.code}{where}: {finding.message}")
