"""`wirevet quarantine`"""

import sys
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.stores import open_store
from wirevet.model.errors import WirevetError
from wirevet.model.verdicts import Verdict
from wirevet.reports.json_formats import to_json
from wirevet.reports.styling import Painter, plural
from wirevet.store.opening import command_database
from wirevet.store.quarantine import Filter, Quarantined, quarantined, quarantined_sources
from wirevet.store.replay import Delivery, replay
from wirevet.text.quoting import excerpt, printable, quote
from wirevet.text.suggestions import did_you_mean

_SOURCES_NAMED = 5
_SHOWN_AS_TEXT = 20
# Named apart from the settings `source` and `contract`, which must not hide anything here.
_filters = options.together(
    click.option("--source", "only_source", metavar="NAME", help="Only this source's."),
    click.option(
        "--contract",
        "only_contract",
        metavar="NAME",
        help="Only those that this contract rejected.",
    ),
    click.option("--code", "only_code", metavar="CODE", help="Only those with this finding."),
    click.option(
        "--id", "only_id", type=options.Integer(0, 2**62), metavar="N", help="Only this one."
    ),
)


def _filter(wanted: dict[str, Any]) -> Filter:
    return Filter(**{name.removeprefix("only_"): value for name, value in wanted.items()})


@click.group("quarantine")
def command() -> None:
    """Work on the messages that a service rejected and kept."""


@command.command("list")
@options.store_only
@_filters
@click.option(
    "--limit",
    type=options.Integer(min=1),
    metavar="N",
    help=f"Only the newest N.  [default: {_SHOWN_AS_TEXT} as text, otherwise all]",
)
@click.option(
    "--format",
    type=click.Choice(["text", "jsonl", "raw"]),
    default="text",
    show_default=True,
    help="raw gives the messages' own bytes, a line each.",
)
@options.config
def list_(store: str, limit: int | None, format: str, settings: Settings, **wanted: Any) -> None:
    """List rejected messages with their findings, oldest first."""
    limit = limit or (_SHOWN_AS_TEXT if format == "text" else None)
    with command_database(store) as database:
        messages = quarantined(database, _filter(wanted), newest_first=bool(limit))
        shown = list(islice(messages, limit))[::-1] if limit else messages
        paint, count = Painter(sys.stdout), 0
        for message in shown:
            count += 1
            if format == "jsonl":
                print(to_json(message.to_dict()))
            elif format == "text":
                print(_described(message.to_dict(), paint))
            elif message.body is None:
                print(f"wirevet: message {message.id} was too large to keep", file=sys.stderr)
            elif sys.stdout.isatty():
                print(printable(message.body.decode(errors="backslashreplace")))
            else:
                sys.stdout.buffer.write(message.body + b"\n")
        if format == "text":
            more = "; --limit shows older ones" if next(messages, None) else ""
            print(f"{plural(count, 'rejected message')}{more}")
        if not count and (source := wanted["only_source"]):
            _suggest_source(source, quarantined_sources(database))


def _suggest_source(source: str, held: list[str]) -> None:
    """A typo or a pattern must not pass for a source with nothing rejected."""
    if held and source not in held:
        listed = ", ".join(map(quote, held[:_SOURCES_NAMED])) + ", …" * (len(held) > _SOURCES_NAMED)
        hint = did_you_mean(source, held) or f"; there are some of {listed}"
        print(f"wirevet: none is of a source named {quote(source)}{hint}", file=sys.stderr)


@command.command("replay", short_help="Check rejected messages again.")
@options.store_only
@options.contracts
@_filters
@options.accept_retired
@click.option(
    "--convert-to",
    type=options.Integer(min=0),
    metavar="N",
    help="Write those that pass to stdout, in this version. The summary then goes to stderr.",
)
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
@click.option(
    "--format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="The output format.",
)
@options.config
def replay_(
    store: str,
    contracts: tuple[Path, ...],
    accept_retired: bool,
    convert_to: int | None,
    dry_run: bool,
    format: str,
    settings: Settings,
    **wanted: Any,
) -> None:
    """Check rejected messages again, against the contracts as they are now.

    One that passes leaves the quarantine and counts once, as of its arrival, in place of its
    rejection. Give the same --contracts as the service has.
    """
    catalog = settings.catalog(contracts)
    catalog = (catalog.accepting_retired() if accept_retired else catalog).compile_own()
    delivery = None if convert_to is None else Delivery(convert_to, _write_converted)
    out = sys.stderr if delivery else sys.stdout
    counts = Counter(dict.fromkeys(("accepted", "ignored", "rejected", "skipped"), 0))
    missing = set()
    with open_store(store, catalog, settings, write=not dry_run) as opened:
        for message, verdict in replay(
            opened, catalog, _filter(wanted), dry_run=dry_run, delivery=delivery
        ):
            counts[verdict.status if verdict is not None else "skipped"] += 1
            if message.contract and message.contract not in catalog:
                missing.add(message.contract)
    if format == "json":
        print(
            to_json({"summary": {"messages": counts.total(), **counts}, "dry_run": dry_run}),
            file=out,
        )
    else:
        print(
            f"{'Would replay' if dry_run else 'Replayed'} {plural(counts.total(), 'message')}: "
            f"{counts['accepted']:,} accepted, {counts['ignored']:,} ignored, "
            f"{counts['rejected']:,} still rejected, {counts['skipped']:,} cannot be checked again"
            + (" or converted" if delivery else ""),
            file=out,
        )
    if missing:
        names = printable(", ".join(sorted(missing)))
        raise WirevetError(f"some belong to {names}; give the service's folder with --contracts")


def _write_converted(message: Quarantined, verdict: Verdict) -> None:
    if verdict.converted:
        sys.stdout.buffer.write(verdict.converted + b"\n")
        sys.stdout.buffer.flush()
    for finding in verdict.findings:
        if finding.code == "not_convertible":
            problem = f"{finding.code}: {printable(finding.message)}"
            print(f"wirevet: message {message.id} stays: {problem}", file=sys.stderr)


def _described(record: dict[str, Any], paint: Painter) -> str:
    origin = f"{printable(record['source'])} ({record['contract'] or 'no contract'})"
    lines = [f"{paint(str(record['id']), bold=True)}  {record['received_at']}  {origin}"]
    for finding in record["findings"]:
        place = f" at {printable(finding['path'])}" if finding["path"] else ""
        severity = paint(finding["severity"], finding["severity"])
        lines.append(f"    {severity} {finding['code']}{place}: {printable(finding['message'])}")
    is_large = record["findings"][-1]["code"] == "too_large"
    absent = "(too large to keep)" if is_large else "(not kept, since it may hold private fields)"
    text = absent if record["message"] is None else excerpt(record["message"], 160)
    if trace := record.get("metadata", {}).get("trace_id"):
        lines.append(f"    trace {excerpt(trace, 40)}")
    return "\n".join([*lines, f"    {paint.dim(text)}", ""])
