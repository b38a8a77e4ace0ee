"""SARIF 2.1.0, for code scanning."""

import os
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from wirevet.model.codes import GENERAL_CODES
from wirevet.model.health import Health
from wirevet.reports.json_formats import to_json
from wirevet.reports.listing import ListingReport
from wirevet.reports.report import LocatedFinding

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
_ESCAPES = str.maketrans({"[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


class SarifReport(ListingReport):
    def finish(self, health: Health) -> None:
        codes = list(self.codes)
        contracts = {each.finding.code: each.contract for each in reversed(self.listed)}
        rules = [self._rule(code, contracts[code]) for code in codes]
        invocation: dict[str, Any] = {"executionSuccessful": "input_broken_off" not in codes}
        if self.omitted:
            note = {"text": f"{self.omitted:,} more findings are not listed"}
            invocation["toolExecutionNotifications"] = [{"level": "warning", "message": note}]
        run = {
            "tool": {"driver": {"name": "wirevet", "version": version("wirevet"), "rules": rules}},
            "invocations": [invocation],
            "results": [_result(each, codes.index(each.finding.code)) for each in self.listed],
            "properties": {"summary": self.counts.to_dict()},
        }
        self.out.write(
            to_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=True) + "\n"
        )

    def _rule(self, code: str, name: str | None) -> dict[str, Any]:
        """Code scanning requires both descriptions and the help. `name` is the contract's."""
        contract = self.find_contract(name) if self.find_contract and name else None
        meaning = contract.definition.data.get("codes", {}).get(code) if contract else None
        if code in GENERAL_CODES:
            meaning = GENERAL_CODES[code].meaning
        meaning = meaning or f"The rule {code} of {name or 'the contract'} found a problem."
        advice = f"`wirevet contract show {name or 'NAME'}` lists the fields and rules."
        return {
            "id": code,
            "shortDescription": {"text": code.replace("_", " ")},
            "fullDescription": _message(meaning),
            "help": _message(f"{meaning} {advice}"),
        }


def _message(text: str) -> dict[str, str]:
    """In SARIF, brackets would make a link, and braces a placeholder."""
    return {"text": text.translate(_ESCAPES)}


def _result(located: LocatedFinding, rule: int) -> dict[str, Any]:
    finding = located.finding
    # Code scanning drops a result that has no line, so one about a whole file goes to its first.
    place = {
        "artifactLocation": {"uri": _uri(located.file)},
        "region": {"startLine": located.line or 1},
    }
    return {
        "ruleId": finding.code,
        "ruleIndex": rule,
        "level": _LEVELS[finding.severity],
        "message": _message(located.sentence or finding.code),
        "locations": [{"physicalLocation": place}],
        "properties": {"contract": located.contract, "path": finding.path},
    }


def _uri(file: str) -> str:
    path = from_project(file)
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))


def from_project(file: str) -> Path:
    """A file's path relative to the repository root, which is how code hosts identify it."""
    here, path = Path.cwd(), Path(os.path.normpath(Path(file).absolute()))
    top = next((each for each in (here, *here.parents) if (each / ".git").exists()), here)
    return path.relative_to(top) if path.is_relative_to(top) and path.exists() else Path(file)
