"""`wirevet contract lint`"""

import sys
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.contract.targets import chosen_contracts
from wirevet.model.errors import ContractError
from wirevet.reports.styling import Painter, plural


@click.command("lint", short_help="Look for errors in contracts.")
@click.argument("targets", nargs=-1, metavar="[DIR|NAME]...")
@options.contracts
@options.fail_on
@options.config
def command(
    targets: tuple[str, ...], contracts: tuple[Path, ...], fail_on: str, settings: Settings
) -> int:
    """Look for errors in contracts: those named, else your own, else the built-in ones.

    Exits 0 when all load, 1 for warnings under --fail-on warning, and 2 when one is broken.
    """
    from wirevet.contracts.lint import lint

    catalog, names = chosen_contracts(targets, contracts, settings)
    paint, broken, warned = Painter(sys.stdout), 0, 0
    for name in names:
        try:
            warnings = lint(catalog[name])
        except ContractError as error:
            print(f"wirevet: {error}", file=sys.stderr)
            broken += 1
            continue
        warned += len(warnings)
        print(f"{name}: {plural(len(warnings), 'warning') if warnings else paint('ok', 'green')}")
        for warning in warnings:
            print(f"  {paint('warning', 'warning')}: {warning}")
    return 2 if broken else int(bool(warned) and fail_on == "warning")
