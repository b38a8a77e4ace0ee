"""`wirevet study`"""

import click

from wirevet.cli.lazy_group import LazyGroup


@click.group("study", cls=LazyGroup, names=("rank", "envelope", "replay"), prefix=f"{__name__}.")
def command() -> None:
    """Draw a verdict from an experiment's results."""
