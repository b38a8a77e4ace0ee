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
        rules = [_rule(code, contracts[code]) for code in codes]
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


def _rule(code: str, contract: str | None) -> dict[str, Any]:
    """Code scanning requires both descriptions and the help."""
    owner = f"the contract {contract}" if contract else "the contract"
    general = GENERAL_CODES.get(code)
    meaning = general.meaning if general else f"The rule {code} of {owner} found a problem."
    advice = f"`wirevet contract show {contract or 'NAME'}` lists the fields and rules."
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
