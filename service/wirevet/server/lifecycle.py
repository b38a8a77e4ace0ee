"""Starting the service, and stopping it cleanly."""

import asyncio
import gc
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import structlog

from wirevet.health.sink import Sink
from wirevet.model.errors import WirevetError
from wirevet.server.grpc_server import GrpcServer
from wirevet.server.limits import Limits
from wirevet.server.listening import Address, Tls
from wirevet.server.monitor import Monitor
from wirevet.server.publisher import Publisher
from wirevet.server.reloading import Project, keep_tokens_in_force
from wirevet.server.tokens import VARIABLE, Tokens
from wirevet.store.opening import open_database
from wirevet.store.retention import Retention
from wirevet.store.store import Store

log = structlog.get_logger()

_GRACE_SECONDS = 2


@dataclass(frozen=True)
class ServiceSettings:
    grpc: Address
    http: Address | None
    allowed_hosts: tuple[str, ...]
    tokens: Tokens
    tls: Tls | None
    insecure: bool
    project: Project
    limits: Limits
    sink: Sink
    sink_expiry: float
    store: str
    retention: Retention


class _Listener(Protocol):
    address: Address

    async def start(self, grace: float) -> None: ...

    async def stop(self) -> None: ...


async def serve(
    settings: ServiceSettings, on_ready: Callable[[dict[str, str | None]], None]
) -> None:
    """Run until SIGTERM or SIGINT."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    _check_exposure(settings)
    catalog, policy = settings.project.load()
    writer, reader = (open_database(settings.store, create=each) for each in (True, False))
    store = Store(writer, settings.retention, policy, catalog.find)
    monitor = Monitor(store, reader, catalog, policy)

    shared = (settings.tls, monitor, settings.limits, settings.tokens)
    grpc = GrpcServer(settings.grpc, *shared)
    listeners: dict[str, _Listener] = {"grpc": grpc}
    if settings.http:
        from wirevet.server.web.http_server import HttpServer

        listeners["http"] = HttpServer(settings.http, settings.allowed_hosts, *shared)
    addresses: dict[str, str | None] = {"grpc": None, "http": None}
    addresses |= {name: str(each.address) for name, each in listeners.items()}

    gc.freeze()  # full collections need not walk all that was just compiled
    sys.setswitchinterval(0.0005)  # or the threads of the store and the sink slow every call

    with settings.sink.files.locked():
        store.tidy(time.time(), lambda _: False)
        publisher = Publisher(settings.sink.files, monitor, settings.sink_expiry)
        await publisher.publish()
        for listener in listeners.values():
            await listener.start(_GRACE_SECONDS)
        duties = [
            asyncio.create_task(each)
            for each in (
                publisher.run(),
                monitor.run(),
                settings.project.keep_in_force(monitor),
                keep_tokens_in_force(settings.tokens, monitor),
                grpc.tell_readiness(),
            )
        ]
        for duty in duties:  # never serve with a sink that nobody writes, or a store untended
            duty.add_done_callback(lambda _: stop.set())
        try:
            log.info(
                "serving",
                **addresses,
                tls=bool(settings.tls),
                tokens=settings.tokens.required,
                sink=str(settings.sink.path),
                store=writer.label,
                contracts=catalog.names,
            )
            on_ready(addresses)
            await stop.wait()
        finally:
            monitor.stop()
            await asyncio.gather(*(each.stop() for each in listeners.values()))
            await asyncio.wait(duties)
            await monitor.record_history()
            await monitor.recorder.close()
            await publisher.close()
    for duty in duties:
        duty.result()
    log.info("stopped")


def _check_exposure(settings: ServiceSettings) -> None:
    for address in (settings.grpc, settings.http):
        if address is None or address.is_loopback:
            continue
        if not (settings.tokens.required or settings.insecure):
            raise WirevetError(
                f"{address} can be reached from other machines; give tokens with --token-file or "
                f"{VARIABLE}, or let everybody in with --insecure"
            )
        if not settings.tokens.required:
            log.warning("exposed", address=str(address), reason="no token is asked for")
        elif not settings.tls:
            log.warning("exposed", address=str(address), reason="tokens travel without TLS")
