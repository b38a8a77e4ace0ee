"""Coverage targets for the findings that a contract declares, even if they share a code."""

from collections.abc import Hashable, Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

from wirevet.contracts.loading.definition import Definition
from wirevet.model.verdicts import Finding
from wirevet.text.quoting import excerpt

Key = tuple[str | int, ...]

_MARK = "\0"  # quoting escapes NUL, so a producer's text cannot contain it


class CoverageTarget(NamedTuple):
    """Something that an example should exercise. Contracts that inherit it share it."""

    identity: Hashable
    label: str


class FindingTargets:
    """Lists the findings that a contract declares, and traces actual ones back to them."""

    def __init__(self, definition: Definition) -> None:
        data = deepcopy(definition.data)
        self.marked = replace(definition, data=data)
        """The same contract, but each message starts with the number of its target."""
        self.declared: list[CoverageTarget] = []
        self._by_code: dict[str, CoverageTarget] = {}
        for key, label in _declarations(definition.data):
            table = _at(data, key)
            target = CoverageTarget(origin(definition, key), label)
            if "message" in table:
                table["message"] = _marked(table["message"], f"{_MARK}{len(self.declared)}{_MARK}")
            else:
                self._by_code[table["code"]] = target
            self.declared.append(target)

    def reached_by(self, findings: Iterable[Finding]) -> Iterator[CoverageTarget]:
        for finding in findings:
            if finding.message.startswith(_MARK):
                yield self.declared[int(finding.message.split(_MARK)[1])]
            elif finding.code in self._by_code:
                yield self._by_code[finding.code]


def origin(definition: Definition, key: Key) -> Hashable:
    """Where `key` was written: the most distant ancestor that has the same value there."""
    parallel = [b for b in definition.lineage if _at(b.data, key) == _at(definition.data, key)]
    return parallel[-1].path.resolve(), key


def _declarations(data: dict[str, Any]) -> Iterator[tuple[Key, str]]:
    for index, rule in enumerate(data.get("rule", ())):
        at = f" at {rule['at']}" if rule.get("at", "message") != "message" else ""
        when = excerpt(" ".join(rule["when"].split()), 70)
        yield ("rule", index), f"rule {rule['code']}{at}, when {when}"
    for name, pair in data.get("pair", {}).items():
        for side in ("orphan", "unanswered"):
            if side in pair:
                yield ("pair", name, side), f"pair.{name}.{side} ({pair[side]['code']})"
    rejection = data.get("rejection", {})
    if "also" in rejection:
        yield ("rejection", "also"), f"rejection.also ({rejection['also']['code']})"
    for code, table in rejection.get("instead", {}).items():
        yield ("rejection", "instead", code), f"rejection.instead.{code} ({table['code']})"


def _at(data: dict[str, Any], key: Key) -> Any:
    try:
        return reduce(getitem, key, data)  # type: ignore[arg-type]
    except LookupError:
        return None


def _marked(template: str | list[dict[str, str]], mark: str) -> list[dict[str, str]]:
    """Prefix a template with `mark`. Its text stays, as it decides if the rule needs a stream."""
    choices = [{"text": template}] if isinstance(template, str) else template
    return [*({**each, "text": mark + each["text"]} for each in choices), {"text": mark}]
