"""`wirevet contract`"""

import sys
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.errors import ContractError
from wirevet.reports.contract_views import outline, render_list, render_outline
from wirevet.reports.json_formats import to_json
from wirevet.reports.styling import Painter, plural


@click.group("contract")
def command() -> None:
    """List, show and lint contracts."""


@command.command("list")
@options.contracts
@options.output_format(["text", "json"])
@options.config
def list_contracts(contracts: tuple[Path, ...], format: str, settings: Settings) -> None:
    """List the built-in contracts and your own."""
    catalog = settings.catalog(contracts)
    outlines = [outline(catalog[name]) for name in catalog.names]
    if format == "json":
        keys = ("name", "description", "versions", "path")
        print(to_json([{key: each[key] for key in keys} for each in outlines], indent=True))
    else:
        print(render_list(outlines, Painter(sys.stdout)))


@command.command("show")
@click.argument("name")
@options.contracts
@options.output_format(["text", "json"])
@options.config
def show(name: str, contracts: tuple[Path, ...], format: str, settings: Settings) -> None:
    """Show a contract's fields, rules, thresholds and indicators, overrides included."""
    described = outline(settings.catalog(contracts)[name])
    print(
        to_json(described, indent=True)
        if format == "json"
        else render_outline(described, Painter(sys.stdout))
    )


@command.command("lint")
@click.argument("targets", nargs=-1, metavar="[DIR|NAME]...")
@options.contracts
@options.fail_on
@options.config
def lint_contracts(
    targets: tuple[str, ...], contracts: tuple[Path, ...], fail_on: str, settings: Settings
) -> int:
    """Look for mistakes in contracts: those named, else your own, else the built-in ones.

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


def chosen_contracts(
    targets: tuple[str, ...], contracts: tuple[Path, ...], settings: Settings
) -> tuple[Catalog, list[str]]:
    """Each target is a folder of contracts, or the name of a contract or a family."""
    folders = [Path(each) for each in targets if "/" in each or Path(each).exists()]
    catalog = settings.catalog([*contracts, *folders])
    names = [
        name
        for name in catalog.names
        if any(
            catalog.entry(name).definition.path.resolve().is_relative_to(f.resolve())
            for f in folders
        )
    ]
    for target in targets:
        if Path(target) not in folders:
            choice = catalog.choose(target)
            names += [each.definition.name for each in choice.candidates] or [target]
    own = [name for name in catalog.names if name in catalog.own_names]
    return catalog, list(dict.fromkeys(names)) if targets else own or catalog.names
