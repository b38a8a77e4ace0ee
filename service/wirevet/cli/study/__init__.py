"""`wirevet study`"""

import click

from wirevet.cli.lazy_group import LazyGroup

_COMMANDS = {"Commands": ("runs", "rank", "envelope", "reroll", "events", "replay")}


@click.group("study", cls=LazyGroup, sections=_COMMANDS, prefix=f"{__name__}.")
def command() -> None:
    """Draw a verdict from an experiment's results."""
