"""`wirevet contract`"""

from pathlib import Path

import click

from wirevet.cli.lazy_group import LazyGroup

_COMMANDS = tuple(
    n
    for n in ("list", "show", "lint", "test", "diff", "infer")
    if Path(__file__).with_name(n + ".py").exists()
)


@click.group("contract", cls=LazyGroup, names=_COMMANDS, prefix=f"{__name__}.")
def command() -> None:
    """Work on contracts."""
