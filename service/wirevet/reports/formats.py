"""The output formats of `check` and `send`, by name. Each is imported when it is asked for."""

from importlib import import_module
from typing import TextIO

from wirevet.reports.report import Report

FORMATS = {
    "text": "text.TextReport",
    "json": "json_formats.JsonReport",
    "jsonl": "json_formats.JsonLinesReport",
    "junit": "junit.JUnitReport",
    "sarif": "sarif.SarifReport",
    "github": "github.GitHubReport",
}


def new_report(format: str, out: TextIO, fail_on: str = "error") -> Report:
    module, name = FORMATS[format].split(".")
    report: Report = getattr(import_module(f"wirevet.reports.{module}"), name)(out, fail_on)
    return report
