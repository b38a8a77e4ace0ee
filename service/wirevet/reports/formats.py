"""The output formats of `check` and `send`, by name."""

from wirevet.reports.json_formats import JsonLinesReport, JsonReport
from wirevet.reports.report import Report
from wirevet.reports.text import TextReport

FORMATS: dict[str, type[Report]] = {
    "text": TextReport,
    "json": JsonReport,
    "jsonl": JsonLinesReport,
}
