"""`wirevet proxy`"""

from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.remote import connector
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.health.sink import DEFAULT_PATH, Sink

DEFAULT_ADDRESS = "127.0.0.1:8787"


@click.command("proxy", short_help="Relay to a model API or a WebSocket, and vet its replies.")
@click.argument("url")
# Not from WIREVET_LISTEN, which is the service's address.
@click.option(
    "--listen",
    metavar="HOST:PORT",
    default=DEFAULT_ADDRESS,
    show_default=True,
    help="A loopback address. Port 0 takes a free one.",
)
@options.contract
@options.contracts
@options.source
@options.release
@options.setting(
    "--sink",
    type=options.PATH,
    metavar="PATH",
    help=f"Report to this sink.  [default: {DEFAULT_PATH}]",
)
@options.server(help="Report to this service instead.")
@options.setting(
    "--convert-to",
    type=options.Integer(min=0),
    metavar="N",
    help="Rewrite the upstream's WebSocket messages in this version.",
)
@options.setting(
    "--upstream-ca",
    type=options.PATH,
    metavar="FILE",
    help="Trust these certificates for the upstream, in place of the system's.",
)
@options.setting(
    "--allow-origin",
    metavar="ORIGIN",
    multiple=True,
    help="Let the pages of this site call, such as http://localhost:3000. Repeatable.",
)
@options.setting(
    "--idle-limit",
    type=options.SECONDS,
    metavar="SECONDS",
    default=300,
    help="Call it a stall when a streamed reply is silent for this long.",
)
@options.max_message_bytes
@options.config
def command(
    url: str,
    listen: str,
    contract: str | None,
    contracts: tuple[Path, ...],
    source: str,
    release: str | None,
    sink: Path | None,
    server: str | None,
    convert_to: int | None,
    upstream_ca: Path | None,
    allow_origin: tuple[str, ...],
    idle_limit: float,
    max_message_bytes: int,
    settings: Settings,
) -> None:
    """Relay HTTP and WebSocket traffic to URL untouched, and vet each reply on the way.

    Point an SDK's base URL, or a WebSocket client, at the address that it prints. Findings go to
    stderr. Requests are never stored or logged.
    """
    # Not at the top, where `wirevet --help` would wait for aiohttp.
    from wirevet._listening import Address
    from wirevet.taps.local_health import LocalHealth
    from wirevet.taps.proxy.destinations import Destination, SinkDestination
    from wirevet.taps.proxy.forwarding import ServiceDestination
    from wirevet.taps.proxy.server import Proxy
    from wirevet.taps.proxy.upstream import Upstream
    from wirevet.taps.proxy.vetter import Vetter, VettingSettings

    address = Address(*options.host_and_port(listen), "--listen")
    upstream = Upstream(url, upstream_ca)
    catalog = settings.catalog(contracts).compile_own()
    if convert_to is not None:
        selector = catalog.choose(contract)
        selector.require_version(convert_to)
        _compile_versioned(selector)
    destination: Destination
    if options.prefer("server", "sink") == "server":
        destination = ServiceDestination(connector(server or "", source, release))
    else:
        to = Sink(sink or Path(DEFAULT_PATH))
        destination = SinkDestination(LocalHealth(catalog.find, source, settings.policy, to))
    vetting = VettingSettings(catalog, contract, Options(max_message_bytes), idle_limit, convert_to)
    vetter = Vetter(vetting, destination)
    Proxy(address, upstream, allow_origin).run(vetter)


def _compile_versioned(selector: ContractSelector) -> None:
    """Conversion runs in the relay, where no frame may wait for a contract to compile."""
    selector.detect({})
    for each in selector.candidates:
        if "versioned" in each.definition.data:
            _ = each.contract
