"""Expected findings, written as `[LINE: ]CODE[ at PATH]`, and how actual ones differ from them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wirevet.model.verdicts import Finding
from wirevet.text.quoting import printable, quote
from wirevet.text.suggestions import nearest

_SYNTAX = re.compile(r"(?:(\d{1,12}): ?)?([\w.-]+)(?: at (/.*))?")
_MAX_LISTED = 30


class ExpectedFinding(NamedTuple):
    line: int | None
    code: str
    path: str | None

    def matches(self, finding: Finding) -> bool:
        return (
            self.code == finding.code
            and self.line in (None, finding.line)
            and self.path in (None, finding.path)
        )

    def __str__(self) -> str:
        line = "" if self.line is None else f"{self.line}: "
        return printable(line + self.code + (f" at {self.path}" if self.path else ""))


def expected_findings(codes: Iterable[str]) -> list[ExpectedFinding]:
    expected = []
    for text in codes:
        if not (match := _SYNTAX.fullmatch(text)):
            raise ValueError(
                f'write {quote(text)} as "CODE", "CODE at /PATH" or "LINE: CODE at /PATH"'
            )
        expected.append(ExpectedFinding(int(match[1]) if match[1] else None, match[2], match[3]))
    return expected


def described(finding: Finding) -> str:
    """A finding as text. It starts in the syntax of an expectation, so it can be pasted in."""
    expectation = ExpectedFinding(finding.line, finding.code, finding.path)
    return f"{expectation}  ({printable(finding.message)})"


def difference(expected: Sequence[ExpectedFinding], findings: Sequence[Finding]) -> list[str]:
    """The lines of a diff, with - for expected and + for found; none when the two agree."""
    claims = _match(expected, findings)
    met = set(claims.values())
    missing = [each for index, each in enumerate(expected) if index not in met]
    extra = [each for index, each in enumerate(findings) if index not in claims]
    if not missing and not extra:
        return []
    lines = [f"  {expected[index]}" for index in sorted(met)][:_MAX_LISTED]
    for each in missing:
        typo = nearest(each.code, [finding.code for finding in extra])
        lines.append(f"- {each}  (expected, not found{f'; a typo for {typo}?' if typo else ''})")
    lines += [f"+ {described(each)}" for each in extra[:_MAX_LISTED]]
    if unlisted := len(extra[_MAX_LISTED:]):
        lines.append(f"+ and {unlisted:,} more")
    return lines


def _match(expected: Sequence[ExpectedFinding], findings: Sequence[Finding]) -> dict[int, int]:
    """Match findings to expectations one to one, by index (maximum bipartite matching)."""
    claims: dict[int, int] = {}

    def claim(wanted: int, tried: set[int]) -> bool:
        fitting = [index for index, each in enumerate(findings) if expected[wanted].matches(each)]
        for index in sorted(fitting, key=claims.__contains__):
            if index not in tried:
                tried.add(index)
                if index not in claims or claim(claims[index], tried):
                    claims[index] = wanted
                    return True
        return False

    for wanted in range(len(expected)):
        claim(wanted, set())
    return claims
