"""`wirevet contract`"""

import click

from wirevet.cli.lazy_group import LazyGroup

_COMMANDS = (
    "list",
    "show",
    "lint",
    "test",
    "diff",
    "init",
    "infer",
    "new-version",
    "export",
    "import-tele",
)


@click.group("contract", cls=LazyGroup, names=_COMMANDS, prefix=f"{__name__}.")
def command() -> None:
    """Work on contracts."""
