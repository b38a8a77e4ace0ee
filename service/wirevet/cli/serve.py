"""`wirevet serve`"""

import json
import os
from collections.abc import Callable
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.health.sink import DEFAULT_PATH, Sink

_Command = Callable[..., object]


def _file(flag: str, help: str) -> Callable[[_Command], _Command]:
    return options.setting(flag, type=options.PATH, metavar="FILE", help=help)


@click.command("serve")
@options.address(
    "--listen",
    default=options.DEFAULT_ADDRESS,
    help="Where to serve gRPC. Port 0 picks a free one.",
)
@options.address("--http", help="Also serve HTTP here: the status page, metrics and validation.")
@options.setting(
    "--allow-host",
    metavar="NAME",
    multiple=True,
    help="Another name by which HTTP callers know this service. Repeatable.",
)
@_file("--token-file", "Bearer tokens and their rights, one a line. Also from WIREVET_TOKENS.")
@_file("--tls-cert", "Serve gRPC and HTTP over TLS, with this certificate chain.")
@_file("--tls-key", "The certificate's private key.")
@_file("--tls-client-ca", "Let in only clients whose certificate this authority has signed.")
@options.setting(
    "--tls-warn-days",
    type=options.Number(min=0, max=36500),
    metavar="DAYS",
    default=14,
    help="Turn health amber this long before a certificate expires.",
)
@options.setting("--insecure", is_flag=True, help="Listen beyond loopback without tokens.")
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
    type=options.Number(min=0, min_open=True, max=36500),
    metavar="DAYS",
    default=30,
    help="How long the store keeps values, rejected messages and history.",
)
@options.setting(
    "--retention-mib",
    type=options.Integer(min=16, max=2**30),
    metavar="MIB",
    default=1024,
    help="How large the store may grow before the oldest of those go.",
)
@options.contracts
@options.setting(
    "--sink-expiry",
    type=options.Number(min=1, max=86400),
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
@options.setting(
    "--max-streams",
    type=options.Integer(min=1),
    metavar="N",
    default=5000,
    help="Refuse a stream or an upload while this many are open.",
)
@options.setting(
    "--max-rate",
    type=options.Integer(min=1, max=10**12),
    metavar="N",
    default=1_000_000,
    help="Messages a second for each token, or without tokens for each source.",
)
@options.max_message_bytes
@options.config
def command(
    listen: str,
    http: str | None,
    allow_host: tuple[str, ...],
    token_file: Path | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    tls_client_ca: Path | None,
    tls_warn_days: float,
    insecure: bool,
    sink: Path,
    store: str,
    retention_days: float,
    retention_mib: int,
    contracts: tuple[Path, ...],
    sink_expiry: float,
    idle_limit: float,
    max_streams: int,
    max_rate: int,
    max_message_bytes: int,
    settings: Settings,
) -> None:
    """Run the service until SIGTERM or Ctrl-C.

    When ready it prints one line of JSON with its addresses. Logs go to stderr.
    """
    import asyncio

    from wirevet._listening import Address
    from wirevet.server.lifecycle import ServiceSettings, serve
    from wirevet.server.limits import Limits
    from wirevet.server.logs import configure_logs
    from wirevet.server.reloading import Project
    from wirevet.server.tls import Tls
    from wirevet.server.tokens import VARIABLE, Tokens
    from wirevet.store.retention import Retention

    if (tls_cert or tls_key or tls_client_ca) and not (tls_cert and tls_key):
        raise click.UsageError("TLS needs both --tls-cert and --tls-key")
    service = ServiceSettings(
        grpc=Address(*options.host_and_port(listen), "--listen"),
        http=Address(*options.host_and_port(http), "--http") if http else None,
        allowed_hosts=allow_host,
        tokens=Tokens(token_file, os.environ.get(VARIABLE, "")),
        tls=Tls(tls_cert, tls_key, tls_client_ca, tls_warn_days) if tls_cert and tls_key else None,
        insecure=insecure,
        project=Project(settings.path, contracts),
        limits=Limits(max_message_bytes, idle_limit, max_streams, max_rate),
        sink=Sink(sink),
        sink_expiry=sink_expiry,
        store=store,
        retention=Retention(retention_days * 86400, retention_mib * 1024 * 1024),
    )
    configure_logs()
    asyncio.run(serve(service, lambda addresses: print(json.dumps(addresses), flush=True)))
