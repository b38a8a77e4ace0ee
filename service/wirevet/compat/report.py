"""The result of `contract diff`, as text and as JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from wirevet.compat.comparison import DIRECTIONS, Comparison, most_severe, refused_in_use
from wirevet.compat.replay import TrafficComparison
from wirevet.compat.rollout import Deployment
from wirevet.reports.styling import Painter, plural
from wirevet.reports.versions import VersionUse, table
from wirevet.text.durations import duration_text
from wirevet.text.quoting import excerpt, printable, quote

_COLORS = {"compatible": "green", "breaking": "red", "unknown": "amber"}
_ROLES = {"backward": ("OLD", "NEW"), "forward": ("NEW", "OLD")}
_MAX_CHANGES = 40
_MAX_NAMES = 5
_MAX_WITNESS = 1000


@dataclass(frozen=True)
class DiffReport:
    comparisons: list[Comparison]
    required: Sequence[str]
    strict: bool
    traffic: TrafficComparison | None
    deployment: Deployment | None = None

    @cached_property
    def refused(self) -> list[VersionUse]:
        return refused_in_use(self.comparisons, self.deployment) if self.deployment else []

    @property
    def failures(self) -> list[str]:
        found = []
        for direction in self.required:
            verdict = most_severe(self.comparisons, direction).answers[direction].verdict
            if verdict != "compatible":
                found.append(f"{direction} is {verdict}")
            elif self.traffic and (lost := self.traffic.lost(direction)):
                found.append(f"{direction} fails on {plural(lost, 'recorded message')}")
        if "backward" in self.required and any(each.lost_conversions for each in self.comparisons):
            found.append("a conversion is lost")
        if sources := sorted({each["source"] for each in self.refused}):
            more = f" and {len(sources) - _MAX_NAMES:,} more" if sources[_MAX_NAMES:] else ""
            names = ", ".join(map(quote, sources[:_MAX_NAMES]))
            found.append(f"NEW would refuse a version that is sent by {names}{more}")
        return found

    def to_dict(self) -> dict[str, Any]:
        def answer(each: Comparison, direction: str) -> dict[str, Any]:
            return asdict(each.answers[direction]) | {"contract": each.name, "old": each.label}

        result: dict[str, Any] = {
            d: answer(most_severe(self.comparisons, d), d) for d in DIRECTIONS
        }
        result["changes"] = [
            {"contract": each.name, **change._asdict(), "message": str(change), "since": each.label}
            for each in self.comparisons
            for change in each.changes
        ]
        result["contracts"] = {}
        for name in sorted({each.name for each in self.comparisons}):
            own = [each for each in self.comparisons if each.name == name]
            versions = (each.version_to_add(self.required) for each in own)
            result["contracts"][name] = {d: answer(most_severe(own, d), d) for d in DIRECTIONS} | {
                "add_version": max(filter(None, versions), default=None),
                "advice": next(filter(None, map(self._advice, own)), None),
                "retired": sorted({n for each in own for n in each.retired}),
                "lost_conversions": sorted({x for each in own for x in each.lost_conversions}),
            }
        if self.deployment:
            result["in_use"] = self.refused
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
        labels = dict.fromkeys(each.label for each in self.comparisons)
        for label in labels:
            if len(labels) > 1:
                yield paint(f"Against {printable(label)}", bold=True)
            for each in (each for each in self.comparisons if each.label == label):
                yield from self._comparison(each, paint)
        if self.deployment:
            yield from self._deployed(self.deployment, paint)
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
        for version in comparison.retired:
            yield f"  Version {version} is retired, so backward leaves it out."
        for source, target in comparison.lost_conversions:
            yield f"  Version {source} no longer converts to version {target}."
        if advice := self._advice(comparison):
            yield f"  {advice}"

    def _deployed(self, deployment: Deployment, paint: Painter) -> Iterator[str]:
        yield ""
        period = f"in the last {duration_text(deployment.seconds)}"
        if self.refused:
            yield f"Sent {period}, and refused by NEW:"
            yield from (f"  {line}" for line in table(self.refused[:_MAX_CHANGES], paint))
            return
        names = sorted({each.deployed_name for each in self.comparisons if each.old})
        unseen = [name for name in names if not deployment.in_use(name)]
        if unseen:
            note = f"The service has recorded no message of {', '.join(unseen)} {period}."
            yield paint(printable(note), "amber")
        if len(unseen) < len(names):
            yield f"NEW accepts every version that was sent {period}."

    def _advice(self, comparison: Comparison) -> str | None:
        if not comparison.new or (version := comparison.version_to_add(self.required)) is None:
            return self._rollout_advice(comparison)
        where = "versioned.schemas" if "versioned" in comparison.new.data else "a [versioned] table"
        advice = (
            "This breaks an existing version. Leave that as it was, and add "
            f"version {version}: v{version}.schema.json, listed in {where}."
        )
        if not any(c.kind == "schema" and c.name != "envelope" for c in comparison.changes):
            advice += " What you changed applies to every version, so limit it to the new one."
        return advice

    def _rollout_advice(self, comparison: Comparison) -> str | None:
        old, new = comparison.old, comparison.new
        if not (old and new):
            return None
        lost, added = (comparison.answers[each].version for each in DIRECTIONS)
        if lost and lost not in new.versions and "backward" in self.required:
            if lost not in new.contract.versioning.retired:
                return f"To stop accepting version {lost}, list it in versioned.retired."
            if not self.deployment:
                return (
                    f"Deprecate version {lost} first, or show with --server that nobody sends it."
                )
        if added and added not in old.versions and "forward" in self.required:
            for version in sorted(old.versions, reverse=True):
                if (added, version) in new.contract.routes:
                    return f"A reader that needs version {version} can be given it, by convert_to."
        return None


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
