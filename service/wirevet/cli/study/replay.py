"""`wirevet study replay`"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.inputs import Inputs
from wirevet.cli.study.tables import read_table, write_output
from wirevet.contracts.catalog import Catalog
from wirevet.reports.json_formats import to_json
from wirevet.reports.styling import Painter, plural
from wirevet.studies.replay import ReplayResult, verify
from wirevet.text.quoting import excerpt, printable, quote

_MAX_LISTED = 20


@click.command("replay")
@click.argument("traces")
@click.argument("trials")
@click.argument("more", metavar="[TRACES TRIALS]...", nargs=-1)
@click.option(
    "--html",
    type=options.PATH,
    metavar="FILE",
    help="Write a page that plays two modes side by side on a matched seed, the failure first.",
)
@click.option("--mode", multiple=True, help="Show only this mode on the left. Repeatable.")
@click.option(
    "--baseline", metavar="MODE", help="The mode on the right.  [default: naive_pressure]"
)
@click.option("--seed", type=int, multiple=True, help="Show only this seed. Repeatable.")
@options.encoding
@options.output_format(["text", "json"])
@options.config
def command(
    traces: str,
    trials: str,
    more: tuple[str, ...],
    html: Path | None,
    mode: tuple[str, ...],
    baseline: str | None,
    seed: tuple[int, ...],
    encoding: str | None,
    format: str,
    settings: Settings,
) -> int:
    """Verify Pressure Mines trials against their traces, and show them.

    Each row of the table TRIALS must have the replay hash, turn count, terminal and counters that
    its rows in the JSON Lines file TRACES give, and a replay URL with its own settings.

    Exits 1 on a mismatch, on a line that is no trace row, or when nothing could be verified.
    """
    if len(more) % 2:
        raise click.UsageError("files come in pairs: TRACES, then TRIALS")
    if (mode or baseline or seed) and not html:
        raise click.UsageError("--mode, --baseline and --seed choose what --html shows")
    files, catalog = (traces, trials, *more), settings.catalog(())
    pairs = list(zip(files[::2], files[1::2], strict=True))
    replays = [_verify(*pair, encoding, catalog, keep_rows=bool(html)) for pair in pairs]
    if format == "json":
        print(to_json(_as_json(replays, pairs), indent=True))
    else:
        for replay, pair in zip(replays, pairs, strict=True):
            print(*_lines(replay, *map(printable, pair)), sep="\n", flush=True)
    if html:
        from wirevet.studies.replay.matches import find_matches
        from wirevet.studies.replay.page import render

        matches = find_matches([x for each in replays for x in each.paired], mode, baseline, seed)
        write_output(html, render(matches, catalog), files)
        alone = matches[0].role == "success"
        note = " It has no failure to show before its success." if alone else ""
        print(f"Wrote {printable(str(html))}.{note}", file=sys.stderr)
    return 0 if all(each.passed for each in replays) else 1


def _verify(
    traces: str, trials: str, encoding: str | None, catalog: Catalog, *, keep_rows: bool
) -> ReplayResult:
    inputs = Inputs([traces])
    pieces = (piece for _, each in inputs for piece in each)
    replay = verify(pieces, read_table(trials, encoding), catalog, keep_rows=keep_rows)
    inputs.raise_failure()
    return replay


def _as_json(replays: list[ReplayResult], pairs: list[tuple[str, str]]) -> dict[str, Any]:
    named = list(zip(replays, pairs, strict=True))
    return {
        "passed": all(each.passed for each in replays),
        "verified": sum(each.verified for each in replays),
        "mismatches": [
            x._asdict() | {"file": trials, "differences": [d._asdict() for d in x.differences]}
            for each, (_, trials) in named
            for x in each.mismatches
        ],
        "unreadable": [
            x._asdict() | {"file": traces} for each, (traces, _) in named for x in each.unreadable
        ],
        "replay_urls": [
            x.to_dict() | {"file": trials} for each, (_, trials) in named for x in each.url_findings
        ],
        "without_trace": [x for each in replays for x in each.without_trace],
        "without_trial": [x for each in replays for x in each.without_trial],
    }


def _lines(replay: ReplayResult, traces: str, trials: str) -> Iterator[str]:
    paint = Painter(sys.stdout)
    for line, message in replay.unreadable[:_MAX_LISTED]:
        yield f"{traces}:{line}: {paint('unreadable', 'error')}: {message}"
    for trial_id, line, trace_line, differences in replay.mismatches[:_MAX_LISTED]:
        yield f"{trials}:{line}: {paint('mismatch', 'error')}: {excerpt(trial_id)}"
        for name, stated, observed in differences:
            yield f"    {name} is {quote(stated)}, but {quote(observed)} by {traces}:{trace_line}"
    for each in replay.url_findings[:_MAX_LISTED]:
        severity = paint(each.severity, each.severity)
        yield f"{trials}:{each.line}: {severity}: {excerpt(each.message)}"
    for ids, noun, lack in (
        (replay.without_trace, "trial", "without a trace"),
        (replay.without_trial, "trace", "without a trial"),
    ):
        if ids:
            yield f"{plural(len(ids), noun)} {paint(lack, 'warning')}, first {excerpt(ids[0])}"
    summary = f"{plural(replay.verified, 'trial')} verified, {len(replay.mismatches):,} mismatched"
    if replay.unreadable:
        summary += f", {plural(len(replay.unreadable), 'line')} unreadable"
    if wrong := replay.wrong_urls:
        summary += f", {plural(wrong, 'replay URL')} wrong"
    if not replay.verified and not replay.mismatches:
        summary += ": the files share no trial id, so nothing could be verified"
    yield paint(summary, "green" if replay.passed else "red")
