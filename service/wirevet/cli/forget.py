"""`wirevet forget`"""

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.stores import open_store
from wirevet.model.errors import WirevetError
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean


@click.command("forget", short_help="Delete all that the store holds of one source.")
@click.argument("name", type=options.text, metavar="SOURCE")
@options.store_only
@options.config
def command(name: str, store: str, settings: Settings) -> None:
    """Delete all that the store holds of one source: health, values, rejected messages, history.

    A running service notices at once. This cannot be undone.
    """
    with open_store(store, settings.catalog(()), settings) as opened:
        if not opened.forget(name):
            hint = did_you_mean(name, opened.sources)
            raise WirevetError(f"the store holds nothing of {quote(name)}{hint}")
    print(f"Forgot {quote(name)}.")
    if settings.policy.of(name).expected_within:
        print(f"{settings.path} still expects it, so it will show as absent.")
