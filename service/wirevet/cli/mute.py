"""`wirevet mute`"""

import sys
import time

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.remote import connected
from wirevet.model.incidents import Mute
from wirevet.reports.incidents import mute_line
from wirevet.reports.json_formats import to_json
from wirevet.text.durations import parse_duration
from wirevet.text.quoting import printable


def _name(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    if name == "":  # an unset shell variable must not widen a mute
        raise click.BadParameter("it is empty")
    return name


# Named apart from the setting `source`, which says who sends.
scope_options = options.together(
    options.server(default=options.DEFAULT_ADDRESS, help="The service."),
    click.option(
        "--source",
        "only_source",
        type=options.text,
        callback=_name,
        metavar="NAME",
        help='A source, or a pattern such as "solver-*".',
    ),
    click.option(
        "--indicator",
        type=options.text,
        callback=_name,
        metavar="NAME",
        help="An indicator, or a pattern.",
    ),
)


@click.command("mute", short_help="Silence a source or an indicator for a while.")
@scope_options
@click.option(
    "--for",
    "seconds",
    type=parse_duration,
    metavar="TIME",
    required=True,
    help="How long, such as 30m, 2h or 1d.",
)
@click.option(
    "--reason", type=options.text, required=True, metavar="TEXT", help="Why, for whoever is next."
)
@options.output_format(["text", "json"])
@options.config
def command(
    server: str,
    only_source: str | None,
    indicator: str | None,
    seconds: float,
    reason: str,
    format: str,
    settings: Settings,
) -> None:
    """Silence a source, an indicator, or one source's indicator, for a while.

    What it covers keeps its level, is shown as muted, sends nothing, and is left out of the overall
    level. Muting the same again replaces the mute. A token needs the right `mute`.
    """
    if not (only_source or indicator):
        raise click.UsageError("give --source, --indicator or both; --source '*' mutes everything")
    with connected(server) as client:
        reply = client.mute(source=only_source, indicator=indicator, seconds=seconds, reason=reason)
    mute = Mute.from_dict(reply["mute"])
    print(to_json(reply) if format == "json" else f"Muted: {mute_line(mute, time.time())}")
    if reply["warning"]:
        print(f"wirevet: it covers nothing yet: {printable(reply['warning'])}", file=sys.stderr)
