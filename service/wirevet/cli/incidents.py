"""`wirevet incidents`"""

import sys
import time

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.remote import connected
from wirevet.model.errors import WirevetError
from wirevet.model.incidents import Incident, Mute
from wirevet.reports.incidents import incident_report
from wirevet.reports.json_formats import to_json
from wirevet.reports.styling import Painter, plural
from wirevet.store.incidents import DEFAULT_CLOSED, IncidentFilter, Listing, listing
from wirevet.store.mutes import read_mutes
from wirevet.store.opening import command_database
from wirevet.text.quoting import quote


@click.command("incidents", short_help="List incidents, and the mutes in force.")
@click.argument("id", required=False, default="", type=options.text)
@options.server(help="Ask this service.")
@options.store
# Named apart from the setting `source`, which must not hide anything here.
@click.option(
    "--source",
    "only_source",
    type=options.text,
    metavar="NAME",
    default="",
    help="A source, or a pattern.",
)
@click.option(
    "--indicator", type=options.text, metavar="NAME", default="", help="An indicator, or a pattern."
)
@click.option("--open", "only_open", is_flag=True, help="Leave out the closed ones.")
@click.option(
    "--max-closed",
    type=options.Integer(0, 2**31),
    metavar="N",
    default=DEFAULT_CLOSED,
    show_default=True,
    help="Of the closed ones, only the newest N.",
)
@options.output_format(["text", "json", "jsonl"])
@options.config
def command(
    id: str,
    server: str | None,
    store: str,
    only_source: str,
    indicator: str,
    only_open: bool,
    max_closed: int,
    format: str,
    settings: Settings,
) -> None:
    """List the open incidents, then the closed ones, and the mutes in force. With ID, show one.

    With neither --server nor --store, it asks 127.0.0.1:50051.
    """
    wanted = IncidentFilter(id, only_source, indicator, 0 if only_open else max_closed)
    if options.prefer("server", "store") == "store":
        found, mutes = _from_store(store, wanted)
    else:
        found, mutes = _from_service(server or options.DEFAULT_ADDRESS, wanted)
    if id and not found.incidents:
        raise WirevetError(f"there is no incident {quote(id)}")
    if format == "json":
        print(to_json(found.to_dict() | {"mutes": [x.to_dict() for x in mutes]}, indent=True))
    elif format == "jsonl":
        for each in found.incidents:
            print(to_json(each.to_dict()))
    else:
        if not found.incidents:
            names = " and ".join(map(quote, filter(None, (only_source, indicator))))
            print(f"No {'open ' * only_open}incidents{f' of {names}' if names else ''}.")
        print(incident_report(found.incidents, mutes, Painter(sys.stdout), time.time()), end="")
    if found.closed_omitted and not only_open:
        omitted = plural(found.closed_omitted, "older incident")
        print(f"wirevet: {omitted} left out; see --max-closed", file=sys.stderr)


def _from_store(location: str, wanted: IncidentFilter) -> tuple[Listing, list[Mute]]:
    now = time.time()
    with command_database(location) as database:
        found = listing(database, wanted, now)
        with database.transaction(write=False):
            return found, list(read_mutes(database).at(now).all)


def _from_service(address: str, wanted: IncidentFilter) -> tuple[Listing, list[Mute]]:
    id, source, indicator, most = wanted
    with connected(address) as client:
        found = client.incidents(id=id, source=source, indicator=indicator, max_closed=most)
        incidents = list(map(Incident.from_dict, found["incidents"]))
        return Listing(incidents, found["closed_omitted"]), list(
            map(Mute.from_dict, client.mutes())
        )
