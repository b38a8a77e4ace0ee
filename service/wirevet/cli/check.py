"""`wirevet check`"""

import os
import sys
import time
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import checking, options
from wirevet.cli.inputs import Inputs
from wirevet.cli.outputs import open_reports, report_option
from wirevet.contracts.compiler import contract_for_schema
from wirevet.contracts.schema.lint import schema_typos
from wirevet.contracts.schema.validate import Schema
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.duplicate_keys import duplicate_keys
from wirevet.engine.options import Inspector, Options
from wirevet.health.aggregator import HealthAggregator
from wirevet.health.overview import SourceReadings, overview
from wirevet.reports.formats import FORMATS


@click.command("check")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@options.contract
@options.contracts
@options.setting(
    "--schema",
    type=options.PATH,
    metavar="FILE",
    help="A plain JSON Schema, in place of a contract.",
)
@options.setting(
    "--formats", is_flag=True, help="With --schema, assert format and contentMediaType."
)
@options.references
@options.output_format(FORMATS)
@report_option
@options.fail_on
@options.setting(
    "--sink", type=options.PATH, metavar="PATH", help="Also write the health to this Markdown file."
)
@click.option(
    "--coverage",
    is_flag=True,
    help="Also report fields that are declared but unwired, or the reverse.",
)
@options.setting("--strict", is_flag=True, help="Also report duplicate keys.")
@options.setting(
    "--jobs",
    type=options.Integer(0, 256),
    metavar="N",
    default=1,
    help="Check files in this many processes; 0 is one a core. The order is kept.",
)
@options.source
@options.max_message_bytes
@options.encoding
@options.config
def command(
    files: tuple[str, ...],
    contract: str | None,
    contracts: tuple[Path, ...],
    schema: Path | None,
    formats: bool,
    ref: dict[str, Path],
    format: str,
    reports: tuple[str, ...],
    fail_on: str,
    sink: Path | None,
    coverage: bool,
    strict: bool,
    jobs: int,
    source: str,
    max_message_bytes: int,
    encoding: str | None,
    settings: Settings,
) -> int:
    """Check files or stdin, with no server.

    Each file is one stream: JSON Lines, a JSON document, CSV or TSV, gzipped or not.

    Exits 0 when clean, 1 when a message was rejected or a finding reached --fail-on, and 2 when
    it could not do the job.
    """
    plain = schema if options.prefer("schema", "contract") == "schema" else None
    if formats and not plain and options.is_flagged("formats"):
        raise click.UsageError("--formats goes with --schema; a contract has the key formats")
    if ref and not plain and options.is_flagged("ref"):
        raise click.UsageError("--ref goes with --schema; a contract has the table [references]")
    if plain:
        selector = ContractSelector(contract_for_schema(_plain_schema(plain, ref, formats=formats)))
    else:
        selector = settings.catalog(contracts).compile_own().choose(contract)
    inputs = Inputs(files, encoding)  # first, so a mistyped name does not empty an old report
    report = open_reports(format, fail_on, reports, files, selector)
    inputs.show_progress = report.leaves_terminal_free
    field_coverage = None
    if coverage:
        from wirevet.engine.coverage import Coverage

        field_coverage = Coverage()
    inspectors: list[Inspector] = [
        *([field_coverage] if field_coverage else []),
        *([duplicate_keys] if strict else []),
    ]
    engine = Options(
        max_message_bytes,
        report.needs_all_verdicts,
        values=False,
        split_arrays=not plain,
        inspectors=tuple(inspectors),
    )
    aggregator = HealthAggregator(selector.find, settings.policy, whole_input=True)
    if (
        jobs != 1 and inputs.are_files and not coverage
    ):  # coverage needs all messages in one process
        from wirevet.cli.jobs import check_each

        outcomes = check_each(inputs, selector, engine, report, jobs or os.cpu_count() or 1)
    else:
        outcomes = checking.check_each(inputs, selector, engine, report)
    for updates in outcomes:
        aggregator.record(source, updates, time.time())

    for result in field_coverage.results() if field_coverage else ():
        report.coverage(result)
    now = time.time()
    by_source = aggregator.readings(now)
    try:
        report.finish(overview(by_source))
    finally:  # update the sink even if stdout is a closed pipe
        if sink:
            from wirevet.health.sink import Sink

            Sink(sink).update(
                source, by_source.get(source, SourceReadings(now, [])), settings.policy, now
            )
    inputs.raise_failure()
    return int(report.failed)


def _plain_schema(path: Path, references: dict[str, Path], *, formats: bool) -> Schema:
    schema = Schema.from_file(path, formats=formats, references=references)
    for problem in schema_typos(schema):
        print(f"wirevet: warning: {path}: {problem}", file=sys.stderr)
    return schema
