"""The line on which a finding's field stands, within a message of several lines."""

from collections.abc import Iterable
from itertools import accumulate

from wirevet.inputs.json.members import walk
from wirevet.model.verdicts import Finding
from wirevet.text.pointers import pointer


def with_lines(findings: list[Finding], raw: bytes, first_line: int) -> list[Finding]:
    """A missing field has the line of its object. `raw` must be JSON that has been parsed."""
    if b"\n" not in raw.rstrip() or not any(each.path for each in findings):
        return findings
    text = raw.decode("utf-8-sig", "replace")
    wanted = {path for each in findings for path in _outwards(each.path)}
    offsets = _offsets(text, 0, "", wanted)[0]
    lines, line, before = {}, first_line, 0
    for path, offset in sorted(offsets.items(), key=lambda item: item[1]):
        line += text.count("\n", before, offset)
        lines[path], before = line, offset

    def located(finding: Finding) -> Finding:
        own = next((lines[path] for path in _outwards(finding.path) if path in lines), first_line)
        return finding if finding.line or own == first_line else finding._replace(line=own)

    return [located(each) for each in findings]


def _outwards(path: str) -> Iterable[str]:
    """The path, and then those of all that holds it."""
    return reversed(list(accumulate(f"/{step}" for step in path.split("/")[1:])))


def _offsets(text: str, start: int, path: str, wanted: set[str]) -> tuple[dict[str, int], int]:
    """Where the wanted places in the container at `start` begin, and where it ends."""
    found: dict[str, dict[str, int]] = {}  # by member, since the last of a repeated key counts

    def visit(step: str | int, offset: int, opens_at: int | None) -> int | None:
        inner = f"{path}/{step}" if type(step) is int else path + pointer([step])
        if inner not in wanted:
            return None
        below, end = ({}, None) if opens_at is None else _offsets(text, opens_at, inner, wanted)
        found[inner] = below | {inner: offset}
        return end

    end = walk(text, start, visit)
    return {path: offset for each in found.values() for path, offset in each.items()}, end
