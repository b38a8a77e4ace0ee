"""The `json` and `jsonl` formats."""

import json
from collections import Counter
from typing import Any, TextIO

import orjson

from wirevet.health.overview import Health
from wirevet.reports.report import Report
from wirevet_client._verdicts import Finding, StreamVerdict, Verdict

MAX_LISTED = 1000
# Past the cap, a few of each code are still listed, so that a flood hides no other fault.
_LISTED_OF_EACH_CODE = 20


def to_json(value: Any, *, indent: bool = False) -> str:
    try:
        return orjson.dumps(value, option=orjson.OPT_INDENT_2 if indent else None).decode()
    except TypeError:  # an integer beyond 64 bits, or a file name that is not UTF-8
        return json.dumps(value, indent=2 if indent else None)


class JsonLinesReport(Report):
    needs_all_verdicts = True

    def messages(self, file: str, verdicts: list[Verdict]) -> None:
        super().messages(file, verdicts)
        self._write(file, [verdict.to_dict() for verdict in verdicts])

    def stream(self, file: str, verdict: StreamVerdict) -> None:
        super().stream(file, verdict)
        if verdict.findings or verdict.values:
            self._write(file, [verdict.to_dict()])

    def _write(self, file: str, records: list[dict[str, Any]]) -> None:
        lines = [to_json({"kind": each["kind"], "file": file} | each) + "\n" for each in records]
        self.out.write("".join(lines))
        self.out.flush()


class JsonReport(Report):
    def __init__(self, out: TextIO) -> None:
        super().__init__(out)
        self._findings: list[dict[str, Any]] = []
        self._streams: list[dict[str, Any]] = []
        self._codes: Counter[str] = Counter()

    def finding(self, file: str, line: int | None, contract: str | None, finding: Finding) -> None:
        self._codes[finding.code] += 1
        if len(self._findings) < MAX_LISTED or self._codes[finding.code] <= _LISTED_OF_EACH_CODE:
            self._findings.append(
                {"file": file, "line": line, "contract": contract} | finding.to_dict()
            )

    def stream(self, file: str, verdict: StreamVerdict) -> None:
        super().stream(file, verdict)
        record = {"file": file, "contract": verdict.contract, "summary": verdict.counts.to_dict()}
        self._streams.append(record | {"values": verdict.values})

    def finish(self, health: Health) -> None:
        omitted = self._codes.total() - len(self._findings)
        document = {
            "summary": self.counts.to_dict(),
            "findings": self._findings,
            "findings_capped": omitted > 0,
            "findings_omitted": omitted,
            "finding_counts": dict(self._codes),
            "streams": self._streams,
            "health": health,
        }
        self.out.write(to_json(document, indent=True) + "\n")
