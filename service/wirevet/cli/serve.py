"""`wirevet serve`"""

import json
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.health.sink import DEFAULT_PATH, Sink


def _host_and_port(_: click.Context, __: click.Parameter, address: str) -> tuple[str, int]:
    host, _colon, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise click.BadParameter(f"write it as HOST:PORT, such as {options.DEFAULT_ADDRESS}")
    return host, int(port)


@click.command("serve")
@options.setting(
    "--listen",
    metavar="HOST:PORT",
    default=options.DEFAULT_ADDRESS,
    callback=_host_and_port,
    help="Where to serve gRPC. Port 0 picks a free one.",
)
@options.setting(
    "--sink",
    type=options.PATH,
    metavar="PATH",
    default=DEFAULT_PATH,
    help="The Markdown file to keep health in.",
)
@options.contracts
@options.setting(
    "--sink-expiry",
    type=click.FloatRange(min=1, max=86400),
    metavar="SECONDS",
    default=60,
    help="How long the sink may be believed without a refresh.",
)
@options.setting(
    "--idle-limit",
    type=options.SECONDS,
    metavar="SECONDS",
    default=900,
    help="End a stream that sends nothing for this long.",
)
@options.max_message_bytes
@options.config
def command(
    listen: tuple[str, int],
    sink: Path,
    contracts: tuple[Path, ...],
    sink_expiry: float,
    idle_limit: float,
    max_message_bytes: int,
    settings: Settings,
) -> None:
    """Run the gRPC service until SIGTERM or Ctrl-C.

    When ready it prints one line of JSON with its address. Logs go to stderr.
    """
    import asyncio

    from wirevet.server.lifecycle import ServiceSettings, serve
    from wirevet.server.logs import configure_logs
    from wirevet.server.service import Limits

    catalog, limits = settings.catalog(contracts), Limits(max_message_bytes, idle_limit)
    service = ServiceSettings(*listen, catalog, settings.policy, limits, Sink(sink), sink_expiry)
    configure_logs()
    asyncio.run(
        serve(
            service, lambda address: print(json.dumps({"grpc": address, "http": None}), flush=True)
        )
    )
