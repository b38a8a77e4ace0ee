"""The `json` and `jsonl` formats."""

import json
import re
from typing import Any, TextIO

import orjson

from wirevet.model.coverage import COVERAGE_CODES, ContractCoverage
from wirevet.model.health import Health
from wirevet.model.verdicts import StreamVerdict, Verdict
from wirevet.reports.listing import ListingReport
from wirevet.reports.report import Report

_CONTROLS = re.compile("[\x80-\x9f\u202a-\u202e\u2066-\u2069]")
"""JSON allows these as they are, but a terminal acts on them."""
_PIECE_CHARACTERS = 256 * 1024


def to_json(value: Any, *, indent: bool = False) -> str:
    try:
        text = orjson.dumps(value, option=orjson.OPT_INDENT_2 if indent else None).decode()
    except TypeError:  # an integer beyond 64 bits, or a file name that is not UTF-8
        return json.dumps(value, indent=2 if indent else None)
    if text.isascii():
        return text
    # In pieces, since a search holds the GIL and a service's reply can be large.
    size = _PIECE_CHARACTERS
    pieces = (text[start : start + size] for start in range(0, len(text), size))
    return "".join(_CONTROLS.sub(lambda c: f"\\u{ord(c[0]):04x}", each) for each in pieces)


class JsonLinesReport(Report):
    needs_all_verdicts = True

    def messages(self, file: str, verdicts: list[Verdict]) -> None:
        super().messages(file, verdicts)
        self._write(file, [verdict.to_dict() for verdict in verdicts])

    def stream(self, file: str, verdict: StreamVerdict) -> None:
        super().stream(file, verdict)
        if verdict.findings or verdict.values:
            self._write(file, [verdict.to_dict()])

    def coverage(self, result: ContractCoverage) -> None:
        super().coverage(result)
        self.out.write(to_json({"kind": "coverage"} | _coverage_record(result)) + "\n")

    def _write(self, file: str, records: list[dict[str, Any]]) -> None:
        lines = [to_json({"kind": each["kind"], "file": file} | each) + "\n" for each in records]
        self.out.write("".join(lines))
        self.out.flush()


class JsonReport(ListingReport):
    def __init__(self, out: TextIO, fail_on: str = "error") -> None:
        super().__init__(out, fail_on)
        self._coverage: list[dict[str, Any]] = []

    def coverage(self, result: ContractCoverage) -> None:
        super().coverage(result)
        self._coverage.append(_coverage_record(result))

    def finish(self, health: Health) -> None:
        findings = [
            {"file": each.file, "line": each.line, "contract": each.contract}
            | each.finding.to_dict()
            for each in self.listed
        ]
        streams = [
            {
                "file": file,
                "contract": each.contract,
                "summary": each.counts.to_dict(),
                "values": each.values,
            }
            for file, each in self.files
        ]
        document = {
            "summary": self.counts.to_dict(),
            "findings": findings,
            "findings_capped": self.omitted > 0,
            "findings_omitted": self.omitted,
            "finding_counts": dict(self.codes),
            "streams": streams,
            **({"coverage": self._coverage} if self._coverage else {}),
            "health": health.to_dict(),
        }
        self.out.write(to_json(document, indent=True) + "\n")


def _coverage_record(result: ContractCoverage) -> dict[str, Any]:
    paths = {
        code.removeprefix("field_"): [each.path for each in result.findings if each.code == code]
        for code in COVERAGE_CODES
    }
    return {
        "contract": result.contract,
        "messages": result.messages,
        "complete": result.complete,
    } | paths
