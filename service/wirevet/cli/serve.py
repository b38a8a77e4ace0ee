"""`wirevet serve`"""

import json
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.health.sink import DEFAULT_PATH, Sink


@click.command("serve")
@options.address(
    "--listen",
    default=options.DEFAULT_ADDRESS,
    help="Where to serve gRPC. Port 0 picks a free one.",
)
@options.setting(
    "--sink",
    type=options.PATH,
    metavar="PATH",
    default=DEFAULT_PATH,
    help="The Markdown file to keep health in.",
)
@options.store
@options.setting(
    "--retention-days",
    type=click.FloatRange(min=0, min_open=True, max=36500),
    metavar="DAYS",
    default=30,
    help="How long the store keeps values, rejected messages and history.",
)
@options.setting(
    "--retention-mib",
    type=click.IntRange(min=16, max=2**30),
    metavar="MIB",
    default=1024,
    help="How large the store may grow before the oldest of those go.",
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
    listen: str,
    sink: Path,
    store: str,
    retention_days: float,
    retention_mib: int,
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

    from wirevet.server.calls import Limits
    from wirevet.server.lifecycle import ServiceSettings, serve
    from wirevet.server.logs import configure_logs
    from wirevet.server.reloading import Project
    from wirevet.store.retention import Retention

    service = ServiceSettings(
        *options.host_and_port(listen),
        project=Project(settings.path, contracts),
        limits=Limits(max_message_bytes, idle_limit),
        sink=Sink(sink),
        sink_expiry=sink_expiry,
        store=store,
        retention=Retention(retention_days * 86400, retention_mib * 1024 * 1024),
    )
    configure_logs()
    asyncio.run(
        serve(
            service, lambda address: print(json.dumps({"grpc": address, "http": None}), flush=True)
        )
    )
