"""`wirevet watch`"""

import io
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TextIO

import click

from wirevet.cli import options
from wirevet.cli.agent_setup import PASS_THROUGH, AgentSetup, agent_options
from wirevet.cli.outputs import format_and_path
from wirevet.reports.formats import FORMATS, new_report
from wirevet.reports.report import Report
from wirevet.taps.copies import FileRecorder
from wirevet.taps.credentials import option_value
from wirevet.taps.listeners import warn


@click.command(
    "watch",
    short_help="Run an agent, and vet its stream on the way.",
    context_settings=PASS_THROUGH,
)
@click.argument("command", nargs=-1, required=True, metavar="-- CMD...")
@agent_options
@options.setting(
    "--idle-limit",
    type=options.SECONDS,
    metavar="SECONDS",
    default=600,
    help="Call it a stall when the agent prints nothing for this long.",
)
@options.setting(
    "--stop-on-error",
    is_flag=True,
    help="Stop the agent and its children at the first error, or when it loops.",
)
@options.setting(
    "--two-way",
    is_flag=True,
    help="The agent awaits further prompts, so it may stay alive after a result.  "
    "[default: if its own --input-format is stream-json]",
)
@click.option(
    "--record", type=options.PATH, metavar="FILE", help="Keep the stream, for `wirevet check`."
)
@click.option(
    "--report",
    metavar="[FORMAT:]FILE",
    help="Write the findings here, as check does, or in --format; - is stderr.  "
    "[default: stderr, if it is a terminal]",
)
@options.output_format(FORMATS)
def command(
    idle_limit: float,
    stop_on_error: bool,
    two_way: bool,
    record: Path | None,
    report: str | None,
    format: str,
    **shared: Any,
) -> int:
    """Run an agent, pass its input and output through untouched, and vet its stream on the way.

    Signals are forwarded, and the exit code is the agent's.
    """
    setup = AgentSetup(**shared)
    if report and report != "-":
        implied, path = format_and_path(report, format)
        if record and path.resolve() == record.resolve():
            raise click.UsageError("--report would overwrite the file of --record")
        format, report = format if options.is_flagged("format") else implied, str(path)
    two_way = two_way or option_value(setup.command, "--input-format") == "stream-json"
    with ExitStack() as stack:
        out = _report_file(report, stack)
        supervision, _ = setup.supervise(
            new_report(format, out) if out else Report(io.StringIO()),
            [FileRecorder(record)] if record else [],
            idle_limit=idle_limit,
            stop_on_error=stop_on_error,
            one_shot=not two_way,
        )
        return supervision.run()


def _report_file(name: str | None, stack: ExitStack) -> TextIO | None:
    if name in (None, "-"):
        return sys.stderr if name or sys.stderr.isatty() else None
    try:
        # Unbuffered, so that closing it cannot fail and take the place of the agent's exit code.
        raw = stack.enter_context(Path(name or "").open("wb", buffering=0))  # noqa: SIM115
    except OSError as error:
        warn(f"cannot write the report {name}: {error.strerror}")
        return None
    return io.TextIOWrapper(raw, "utf-8", "backslashreplace", write_through=True)
