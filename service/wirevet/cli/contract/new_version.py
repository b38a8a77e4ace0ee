"""`wirevet contract new-version`"""

import shlex
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.authoring import writing
from wirevet.authoring.new_version import next_version
from wirevet.cli import options
from wirevet.cli.contract.targets import one_contract
from wirevet.contracts.loading.bundled import bundled
from wirevet.contracts.loading.definition import FILE_NAME
from wirevet.contracts.loading.folders import holds_no_contract
from wirevet.model.errors import WirevetError
from wirevet.text.quoting import printable


@click.command("new-version", short_help="Add a contract's next version.")
@click.argument("name")
@click.option(
    "--out",
    type=options.PATH,
    metavar="DIR",
    help="For a built-in contract: the folder to write.  [default: NAME in the contracts folder]",
)
@click.option("--field", metavar="NAME", help="The field that holds the version, if none does yet.")
@options.contracts
@options.config
def command(
    name: str, out: Path | None, field: str | None, contracts: tuple[Path, ...], settings: Settings
) -> None:
    """Write the next version's schema, as a copy of the newest, and a migration to fill in.

    NAME is a contract's name or its folder. Your own contract is edited in place. A built-in one
    gets a contract of yours that extends and replaces it.
    """
    filled = tuple(each for each in contracts if each.exists() and not holds_no_contract(each))
    contract = one_contract(name, filled, settings)
    folder = contract.definition.path.parent
    if folder.is_relative_to(bundled("schemas")):
        folder = out or (contracts[0] if contracts else Path("contracts")) / contract.name
        if (folder / FILE_NAME).exists():  # an earlier run wrote it
            contract = one_contract(f"{folder}/", (), settings)
        writing.refuse_to_hide(folder, contract.name)
    elif out and out.resolve() != folder.resolve():
        raise WirevetError(f"{contract.name} is your own, and is edited in {folder}; drop --out")

    version = next_version(contract, folder, field)
    for path in (folder / each for each in version.files if each != FILE_NAME):
        if path.exists():
            raise WirevetError(f"{path} exists, though the contract does not list it; move it away")
    writing.write_files(folder, version.files)
    print(printable(f"Added version {version.number} of {contract.name} in {folder}."))
    for note in version.notes:
        print(f"  {printable(note)}")
    lint = shlex.join(["wirevet", "contract", "lint", str(folder)])
    print(f"\nEdit {version.schema_file} and the migration in {FILE_NAME}, then run:")
    print(f"  {printable(lint)}")
