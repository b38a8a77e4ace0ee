"""`wirevet versions`"""

import sys
from collections.abc import Iterable
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.remote import connected
from wirevet.reports.json_formats import to_json
from wirevet.reports.styling import Painter
from wirevet.reports.versions import VersionUse, table
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean


@click.command("versions", short_help="Show which source sends which version.")
@click.argument("name", metavar="[CONTRACT]", default="")
@options.server(help="Ask this service.")
@options.store
@options.contracts
@options.output_format(["text", "json"])
@options.config
def command(
    name: str,
    server: str | None,
    store: str,
    contracts: tuple[Path, ...],
    format: str,
    settings: Settings,
) -> None:
    """Show which source and release sends which version of a contract, and when it last did.

    It asks --server, or reads --store, and goes as far back as the store does.
    """
    if options.prefer("server", "store") == "server":
        assert server
        with connected(server) as client:
            uses = client.versions()
    else:
        uses = stored_versions(store, settings, contracts)
    chosen = [each for each in uses if not name or f"{each['contract']}.".startswith(f"{name}.")]
    if format == "json":
        print(to_json({"versions": chosen}, indent=True))
    elif chosen:
        print(*table(chosen, Painter(sys.stdout)), sep="\n")
    else:
        hint = did_you_mean(name, {each["contract"] for each in uses}) if name else ""
        print(f"No message{f' of {quote(name)}' if name else ''} has been recorded{hint}")


def stored_versions(store: str, settings: Settings, folders: Iterable[Path]) -> list[VersionUse]:
    from wirevet.store.opening import command_database
    from wirevet.store.versions import versions_sent

    with command_database(store) as database:
        return versions_sent(database, settings.catalog(folders))
