"""`wirevet study replay`"""

import sys
from collections.abc import Iterator

import click

from wirevet.cli import options
from wirevet.cli.inputs import Inputs
from wirevet.cli.study.tables import read_table
from wirevet.reports.json_formats import to_json
from wirevet.reports.styling import Painter, plural
from wirevet.studies.replay import ReplayResult, verify
from wirevet.text.quoting import excerpt, printable, quote

_MAX_LISTED = 20


@click.command("replay")
@click.argument("traces")
@click.argument("trials")
@options.encoding
@options.output_format(["text", "json"])
def command(traces: str, trials: str, encoding: str | None, format: str) -> int:
    """Verify Pressure Mines trials against their traces.

    Each row of the table TRIALS must have the replay hash, turn count, terminal and counters that
    its rows in the JSON Lines file TRACES give.

    Exits 1 on a mismatch, on a line that is no trace row, or when nothing could be verified.
    """
    inputs = Inputs([traces])
    replay = verify(
        (piece for _, pieces in inputs for piece in pieces), read_table(trials, encoding)
    )
    inputs.raise_failure()
    if format == "json":
        print(to_json(_as_json(replay), indent=True))
    else:
        print(*_lines(replay, printable(traces), printable(trials)), sep="\n")
    return 0 if replay.passed else 1


def _as_json(replay: ReplayResult) -> dict[str, object]:
    return {"passed": replay.passed, **vars(replay)} | {
        "mismatches": [
            each._asdict() | {"differences": [pair._asdict() for pair in each.differences]}
            for each in replay.mismatches
        ],
        "unreadable": [each._asdict() for each in replay.unreadable],
    }


def _lines(replay: ReplayResult, traces: str, trials: str) -> Iterator[str]:
    paint = Painter(sys.stdout)
    for line, message in replay.unreadable[:_MAX_LISTED]:
        yield f"{traces}:{line}: {paint('unreadable', 'error')}: {message}"
    for trial_id, line, trace_line, differences in replay.mismatches[:_MAX_LISTED]:
        yield f"{trials}:{line}: {paint('mismatch', 'error')}: {excerpt(trial_id)}"
        for name, stated, observed in differences:
            yield f"    {name} is {quote(stated)}, but {quote(observed)} by {traces}:{trace_line}"
    for ids, noun, lack in (
        (replay.without_trace, "trial", "without a trace"),
        (replay.without_trial, "trace", "without a trial"),
    ):
        if ids:
            yield f"{plural(len(ids), noun)} {paint(lack, 'warning')}, first {excerpt(ids[0])}"
    summary = f"{plural(replay.verified, 'trial')} verified, {len(replay.mismatches):,} mismatched"
    if replay.unreadable:
        summary += f", {plural(len(replay.unreadable), 'line')} unreadable"
    if not replay.verified and not replay.mismatches:
        summary += ": the files share no trial id, so nothing could be verified"
    yield paint(summary, "green" if replay.passed else "red")
