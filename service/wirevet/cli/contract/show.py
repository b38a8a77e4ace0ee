"""`wirevet contract show`"""

import sys
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.contracts.listing import generated_code
from wirevet.reports.contract_views import outline, render_outline
from wirevet.reports.json_formats import to_json
from wirevet.reports.styling import Painter


@click.command("show", short_help="Show a contract's fields, rules and indicators.")
@click.argument("name")
@click.option("--code", is_flag=True, help="Show the Python that is generated for it instead.")
@options.contracts
@options.output_format(["text", "json"])
@options.config
def command(
    name: str, code: bool, contracts: tuple[Path, ...], format: str, settings: Settings
) -> None:
    """Show a contract's fields, rules, thresholds and indicators, overrides included."""
    contract = settings.catalog(contracts)[name]
    if code:
        listing = generated_code(contract)
        print(to_json({"name": name, "code": listing}) if format == "json" else listing)
        return
    described = outline(contract)
    print(
        to_json(described, indent=True)
        if format == "json"
        else render_outline(described, Painter(sys.stdout))
    )
