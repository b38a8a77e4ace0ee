"""Where reports go: the console, and any files asked for with --report."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from wirevet.contracts.selector import ContractSelector
from wirevet.model.errors import WirevetError
from wirevet.reports.formats import FORMATS, new_report
from wirevet.reports.report import MultiReport, Report

_BY_SUFFIX = {".xml": "junit", ".sarif": "sarif", ".json": "json", ".txt": "text"}

report_option = click.option(
    "--report",
    "reports",
    metavar="[FORMAT:]FILE",
    multiple=True,
    help="Also write a report here; .xml, .sarif, .json and .txt need no format. Repeatable.",
)


def open_reports(
    format: str,
    fail_on: str,
    targets: Sequence[str],
    inputs: Sequence[str],
    selector: ContractSelector | None = None,
) -> Report:
    reports = [new_report(format, sys.stdout, fail_on)]
    for target in targets:
        name, path = format_and_path(target)
        if any(path.resolve() == Path(each).resolve() for each in inputs):
            raise WirevetError(f"the report {path} would overwrite an input")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            file = path.open("w", encoding="utf-8", errors="backslashreplace")
        except OSError as error:
            raise WirevetError(f"cannot write the report {path}: {error.strerror}") from None
        reports.append(new_report(name, click.get_current_context().with_resource(file), fail_on))
    for report in reports:
        report.find_contract = selector.find if selector else None
    return MultiReport(reports) if targets else reports[0]


def format_and_path(target: str, otherwise: str | None = None) -> tuple[str, Path]:
    """`otherwise` is the format of a file whose name does not tell."""
    name, colon, path = target.partition(":")
    if colon and path and name in FORMATS:
        return name, Path(path)
    format = otherwise if colon else _BY_SUFFIX.get(Path(target).suffix, otherwise)
    if not format:
        raise WirevetError(f"write --report as FORMAT:FILE, with one of {', '.join(FORMATS)}")
    return format, Path(target)
