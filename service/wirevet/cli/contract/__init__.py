"""`wirevet contract`"""

import click

from wirevet.cli.lazy_group import LazyGroup

_COMMANDS = {
    "Commands": ("list", "show", "export"),
    "Start a contract": ("init", "infer", "import-tele"),
    "Change a contract, and check it": ("new-version", "lint", "test", "diff"),
}


@click.group("contract", cls=LazyGroup, sections=_COMMANDS, prefix=f"{__name__}.")
def command() -> None:
    """Work on contracts."""
