"""Starting the service, and stopping it cleanly."""

import asyncio
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import urlsplit

import structlog

from wirevet._listening import Address
from wirevet.health.sink import Sink
from wirevet.model.errors import WirevetError
from wirevet.server.grpc_server import GrpcServer
from wirevet.server.limits import Limits
from wirevet.server.publisher import Publisher
from wirevet.server.reloading import Project, Watched, keep_loaded
from wirevet.server.state import ServiceState
from wirevet.server.tls import Tls
from wirevet.server.tokens import VARIABLE, Tokens
from wirevet.store.database import StoreError
from wirevet.store.opening import open_database
from wirevet.store.retention import Retention
from wirevet.store.store import Store

log = structlog.get_logger()

_GRACE_SECONDS = 2
_STOP_SECONDS = 7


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
    _check_exposure(settings)
    project = Watched("contract", settings.project)
    watched: list[Watched[Any]] = [project, Watched("token", settings.tokens)]
    if settings.tls:
        watched.append(Watched("certificate", settings.tls))
    catalog, policy, notify = project.value
    writer, reader = (open_database(settings.store, create=each) for each in (True, False))
    store = Store(writer, settings.retention, policy, catalog.find)
    state = ServiceState(store, reader, catalog, policy, settings.limits, settings.tokens)
    state.incidents.sender.settings = notify
    project.on_reload = lambda: state.enforce(*project.value)

    grpc = GrpcServer(settings.grpc, settings.tls, state)
    listeners: dict[str, _Listener] = {"grpc": grpc}
    if settings.http:
        from wirevet.server.web.http_server import HttpServer

        hosts = (*settings.allowed_hosts, *filter(None, [urlsplit(notify.public_url).hostname]))
        listeners["http"] = HttpServer(settings.http, hosts, settings.tls, state, grpc.address.port)
    addresses: dict[str, str | None] = {"grpc": None, "http": None}
    addresses |= {name: str(each.address) for name, each in listeners.items()}

    gc.freeze()  # full collections need not walk all that was just compiled
    gc.set_threshold(50_000, 1, 100)  # short pauses, even while a large call's findings are held
    sys.setswitchinterval(0.0005)  # or the threads of the store and the sink slow every call
    # Having freed a block this large, glibc reuses a stream's buffers rather than map each anew.
    bytes(8 * 1024 * 1024)

    sink = settings.sink.files
    with sink.locked():
        if sink.is_from_service():  # holding the lock would revive what a killed one left
            sink.withdraw("The service is starting.")
        store.tidy(time.time(), lambda _: False)
        await state.drift.update()
        if settings.tls:
            settings.tls.report_expiry(state.monitor.own, time.time())
        await state.monitor.update()
        publisher = Publisher(sink, state, settings.sink_expiry)
        await publisher.publish()

        # Until now a signal simply ends the process, even while it waits for the store.
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        for listener in listeners.values():
            await listener.start(_GRACE_SECONDS)
        duties = [
            asyncio.create_task(each)
            for each in (
                publisher.run(),
                state.monitor.run(),
                state.drift.run(),
                _maintain_store(state),
                state.incidents.run(),
                keep_loaded(watched, state.monitor.own),
                grpc.tell_readiness(),
                *([settings.tls.watch_expiry(state.monitor.own)] if settings.tls else []),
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
                sink=str(sink.path),
                store=writer.label,
                contracts=catalog.names,
            )
            on_ready(addresses)
            await stop.wait()
        finally:
            failed = [duty for duty in duties if duty.done()]
            _exit_after(_STOP_SECONDS, status=int(bool(failed)))
            state.stop()
            for duty in duties:
                duty.cancel()
            # The sink at once: the doctor must not wait for a store that may never answer.
            await asyncio.gather(publisher.close(), _drain(listeners.values(), state))
    for duty in failed:
        duty.result()
    log.info("stopped")


async def _maintain_store(state: ServiceState) -> None:
    while True:
        await asyncio.sleep(0.25)
        # History first, so that the shortest outage leaves a point.
        monitor = state.monitor
        snapshot = await monitor.update() if state.recorder.failure else monitor.snapshot
        await state.history.record(snapshot.health)
        await state.recorder.maintain()


async def _drain(listeners: Iterable[_Listener], state: ServiceState) -> None:
    await asyncio.gather(state.incidents.sender.close(), *(each.stop() for each in listeners))
    for worker in list(state.scheduler.workers):
        worker.close()
    with suppress(StoreError):
        await state.drift.update()
    await state.history.record((await state.monitor.update()).health)
    await state.recorder.close()


def _exit_after(seconds: float, status: int) -> None:
    """A thread that waits for a database or a disk cannot be interrupted, and blocks a normal exit.

    Leaving it is as safe as a crash: all that was acknowledged is in the store.
    """

    def exit_now() -> None:
        try:
            log.warning("stopped", reason="the store or the sink did not answer in time")
        finally:
            os._exit(status)

    timer = threading.Timer(seconds, exit_now)
    timer.daemon = True
    timer.start()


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
