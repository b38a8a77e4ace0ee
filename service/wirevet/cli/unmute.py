"""`wirevet unmute`"""

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.mute import scope_options
from wirevet.cli.remote import connected
from wirevet.model.incidents import Mute
from wirevet.reports.incidents import scope


@click.command("unmute", short_help="Lift a mute before it expires.")
@click.argument("id", type=options.text, required=False)
@scope_options
@click.option("--all", "everything", is_flag=True, help="Lift every mute.")
@options.config
def command(
    id: str | None,
    server: str,
    only_source: str | None,
    indicator: str | None,
    everything: bool,
    settings: Settings,
) -> None:
    """Lift the mute with this ID, or those that were made with this --source and --indicator.

    `wirevet incidents` lists the mutes in force. A token needs the right `mute`.
    """
    if bool(id or only_source or indicator) == everything:
        raise click.UsageError("give a mute's ID, its --source or its --indicator, or else --all")
    with connected(server) as client:
        lifted = client.unmute(id=id, source=only_source, indicator=indicator, all=everything)
    for mute in map(Mute.from_dict, lifted):
        print(f"Unmuted {scope(mute)}.")
    if not lifted:
        print("Nothing was muted.")
