"""`wirevet contract list`"""

import sys
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.reports.contract_views import outline, render_list
from wirevet.reports.json_formats import to_json
from wirevet.reports.styling import Painter


@click.command("list")
@options.contracts
@options.output_format(["text", "json"])
@options.config
def command(contracts: tuple[Path, ...], format: str, settings: Settings) -> None:
    """List the built-in contracts and your own."""
    catalog = settings.catalog(contracts)
    outlines = [outline(catalog[name]) for name in catalog.names]
    if format == "json":
        keys = ("name", "description", "versions", "path")
        print(to_json([{key: each[key] for key in keys} for each in outlines], indent=True))
    else:
        print(render_list(outlines, Painter(sys.stdout)))
