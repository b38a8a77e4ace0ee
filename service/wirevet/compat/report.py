"""The result of `contract diff`, as text and as JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from wirevet.compat.comparison import DIRECTIONS, Comparison, most_severe
from wirevet.compat.replay import TrafficComparison
from wirevet.reports.styling import Painter, plural
from wirevet.text.quoting import excerpt, printable

_COLORS = {"compatible": "green", "breaking": "red", "unknown": "amber"}
_ROLES = {"backward": ("OLD", "NEW"), "forward": ("NEW", "OLD")}
_MAX_CHANGES = 40
_MAX_WITNESS = 1000


@dataclass(frozen=True)
class DiffReport:
    comparisons: list[Comparison]
    required: Sequence[str]
    strict: bool
    traffic: TrafficComparison | None

    @property
    def failures(self) -> list[str]:
        found = []
        for direction in self.required:
            verdict = most_severe(self.comparisons, direction).answers[direction].verdict
            if verdict != "compatible":
                found.append(f"{direction} is {verdict}")
            elif self.traffic and (lost := self.traffic.lost(direction)):
                found.append(f"{direction} fails on {plural(lost, 'recorded message')}")
        return found

    def to_dict(self) -> dict[str, Any]:
        def answer(each: Comparison, direction: str) -> dict[str, Any]:
            return asdict(each.answers[direction]) | {"contract": each.name}

        result: dict[str, Any] = {
            d: answer(most_severe(self.comparisons, d), d) for d in DIRECTIONS
        }
        result["changes"] = [
            {"contract": each.name, **change._asdict(), "message": str(change)}
            for each in self.comparisons
            for change in each.changes
        ]
        result["contracts"] = {
            each.name: {direction: answer(each, direction) for direction in DIRECTIONS}
            | {"add_version": each.version_to_add(self.required), "advice": self._advice(each)}
            for each in self.comparisons
        }
        result |= {"strict": self.strict, "required": self.required, "passed": not self.failures}
        if traffic := self.traffic:
            result["against"] = {
                "messages": traffic.messages,
                "changed": traffic.statuses.total(),
                "statuses": [
                    {"old": old, "new": new, "count": count}
                    for (old, new), count in traffic.statuses.items()
                ],
                "findings_changed": traffic.findings,
                "codes": [
                    {"change": change, "severity": severity, "code": code, "count": count}
                    for (change, severity, code), count in traffic.codes.items()
                ],
                "never_accepted": traffic.never_accepted,
                "examples": traffic.examples,
            }
        return result

    def lines(self, paint: Painter) -> Iterator[str]:
        for each in self.comparisons:
            yield from self._comparison(each, paint)
        if self.traffic:
            yield from _traffic(self.traffic)
        yield ""
        if not self.strict:
            yield "Assumed: producers send only declared fields and tags. --strict drops that."
        if failures := self.failures:
            yield f"{paint('Failed', 'red', bold=True)}: {', '.join(failures)}"
        else:
            required = " and ".join(self.required)
            yield f"{paint('Passed', 'green', bold=True)}: {required} compatible"

    def _comparison(self, comparison: Comparison, paint: Painter) -> Iterator[str]:
        changes, answers = comparison.changes, comparison.answers
        name = paint(printable(comparison.name), bold=True)
        yield f"{name}: {plural(len(changes), 'change') if changes else 'no changes'}"
        if not changes and all(each.verdict == "compatible" for each in answers.values()):
            return
        yield from (f"  {change}" for change in changes[:_MAX_CHANGES])
        if changes[_MAX_CHANGES:]:
            yield f"  and {len(changes) - _MAX_CHANGES:,} more, which --format json lists"
        for direction, answer in answers.items() if comparison.old else ():
            caveat = ", if producers send only what they declare" if answer.assumed else ""
            yield f"  {direction + ':':<9} {paint(answer.verdict, _COLORS[answer.verdict])}{caveat}"
            if answer.verdict == "breaking" and comparison.new:
                writer, reader = _ROLES[direction]
                witness = excerpt(json.dumps(answer.witness, ensure_ascii=False), _MAX_WITNESS)
                yield f"    {writer} accepts {witness}"
                yield f"    {reader} does not: {printable(answer.reason or '')}"
            elif answer.reason:
                yield f"    {printable(answer.reason)}"
        if advice := self._advice(comparison):
            yield f"  {advice}"

    def _advice(self, comparison: Comparison) -> str | None:
        if not comparison.new or (version := comparison.version_to_add(self.required)) is None:
            return None
        where = "versioned.schemas" if "versioned" in comparison.new.data else "a [versioned] table"
        advice = (
            "This breaks an existing version. Leave that as it was, and add "
            f"version {version}: v{version}.schema.json, listed in {where}."
        )
        if not any(c.kind == "schema" and c.name != "envelope" for c in comparison.changes):
            advice += " What you changed applies to every version, so limit it to the new one."
        return advice


def _traffic(traffic: TrafficComparison) -> Iterator[str]:
    yield ""
    changed = traffic.statuses.total()
    yield f"Recorded traffic: {changed:,} of {plural(traffic.messages, 'verdict')} would change"
    for (old, new), count in traffic.statuses.most_common():
        yield f"  {count:,} {old} → {new}"
        for each in traffic.examples:
            if (each["old"], each["new"]) == (old, new):
                yield printable(f"    {each['file']}:{each['line']}: {each['reason']}")
    if traffic.findings:
        yield f"  {traffic.findings:,} would keep their status, with other findings"
    for (change, severity, code), count in traffic.codes.most_common():
        yield printable(f"    {count:,} would {change} {severity} {code}")
    if traffic.never_accepted:
        yield f"  {traffic.never_accepted:,} accepted by neither side"
