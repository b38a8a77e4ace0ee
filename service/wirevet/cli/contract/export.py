"""`wirevet contract export`"""

import json
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.authoring.export import export
from wirevet.cli import options
from wirevet.cli.contract.targets import one_contract


@click.command("export", short_help="Print a contract as one JSON Schema.")
@click.argument("name")
@click.option(
    "--version", type=int, metavar="N", help="Only this version.  [default: all accepted]"
)
@click.option(
    "--listed-tags",
    is_flag=True,
    help="Leave out the tags that a discriminator does not list, for a closed union of types.",
)
@options.contracts
@options.config
def command(
    name: str,
    version: int | None,
    listed_tags: bool,
    contracts: tuple[Path, ...],
    settings: Settings,
) -> None:
    """Print one self-contained JSON Schema that accepts what the contract's schemas accept.

    NAME is a contract's name or its folder. The schema has the envelope, the versions and the
    discriminators, and none of the rules.
    """
    contract = one_contract(name, contracts, settings)
    if version is not None:
        contract.require_version(version)
    schema = export(contract, version, listed_only=listed_tags)
    print(json.dumps(schema, indent=2, ensure_ascii=False))
