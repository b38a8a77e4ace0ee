"""`wirevet query`"""

import sys
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.reports.result_rows import WRITERS


@click.command("query")
@click.argument("sql", required=False)
@options.store_only
@click.option(
    "--format",
    type=click.Choice(list(WRITERS)),
    default="table",
    show_default=True,
    help="The output format.",
)
@options.contracts
@options.config
def command(
    sql: str | None, store: str, format: str, contracts: tuple[Path, ...], settings: Settings
) -> None:
    """Run one SELECT over what a service has stored. Without SQL, list the views.

    Each contract has a view of its accepted messages' values. The dialect is SQLite's, whichever
    database holds the store.
    """
    from wirevet.store.opening import command_database
    from wirevet.store.views import Views

    with command_database(store) as database:
        views = Views(database, settings.catalog(contracts))
        if sql is None:
            listing = [(name, ", ".join(columns)) for name, columns in views.columns.items()]
            WRITERS[format](["view", "columns"], listing, sys.stdout)
        else:
            WRITERS[format](*views.query(sql), sys.stdout)
