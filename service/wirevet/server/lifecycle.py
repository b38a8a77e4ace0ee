"""Starting the service, and stopping it cleanly."""

import asyncio
import gc
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import grpc
import structlog
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from wirevet.contracts.errors import WirevetError
from wirevet.engine.detection import in_force
from wirevet.health.sink import Sink
from wirevet.server.calls import Limits
from wirevet.server.monitor import Monitor
from wirevet.server.publisher import Publisher
from wirevet.server.reloading import Project
from wirevet.server.service import ValidationService
from wirevet.store.database import open_database
from wirevet.store.retention import Retention
from wirevet.store.store import Store
from wirevet_client._v1 import validation_pb2, validation_pb2_grpc

log = structlog.get_logger()

SERVICE_NAME = validation_pb2.DESCRIPTOR.services_by_name["ValidationService"].full_name
MAX_REQUEST_BYTES = 64 * 1024 * 1024

_GRACE_SECONDS = 2
_GRPC_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or a second service shares the port in silence
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # A frozen client is noticed only when all three of these are set.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 4_000),
    ("grpc.keepalive_permit_without_calls", 1),
]


@dataclass(frozen=True)
class ServiceSettings:
    host: str
    port: int
    project: Project
    limits: Limits
    sink: Sink
    sink_expiry: float
    store: str
    retention: Retention


async def serve(settings: ServiceSettings, on_ready: Callable[[str], None]) -> None:
    """Run until SIGTERM or SIGINT."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    catalog, policy = settings.project.load()
    writer, reader = (open_database(settings.store, create=each) for each in (True, False))
    store = Store(writer, settings.retention, policy, partial(in_force, catalog))
    monitor = Monitor(store, reader, catalog, policy)

    gc.freeze()  # full collections need not walk all that was just compiled
    sys.setswitchinterval(0.0005)  # or the threads of the store and the sink slow every call

    server = grpc.aio.server(options=_GRPC_OPTIONS)
    service = ValidationService(monitor, settings.limits)
    validation_pb2_grpc.add_ValidationServiceServicer_to_server(service, server)
    liveness = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(liveness, server)
    reflection.enable_server_reflection(
        [SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    address = _bind(server, settings.host, settings.port)

    with settings.sink.locked():
        store.tidy(time.time(), lambda _: False)
        publisher = Publisher(settings.sink, monitor, settings.sink_expiry)
        await publisher.publish()
        await liveness.set(SERVICE_NAME, health_pb2.HealthCheckResponse.SERVING)
        await server.start()
        duties = [
            asyncio.create_task(each)
            for each in (
                publisher.run(),
                monitor.run(),
                settings.project.keep_in_force(monitor),
                _tell_readiness(liveness, monitor),
            )
        ]
        for duty in duties:  # never serve with a sink that nobody writes, or a store untended
            duty.add_done_callback(lambda _: stop.set())
        try:
            log.info(
                "serving",
                grpc=address,
                sink=str(settings.sink.path),
                store=writer.label,
                contracts=catalog.names,
            )
            on_ready(address)
            await stop.wait()
        finally:
            await liveness.enter_graceful_shutdown()
            monitor.stop()
            await server.stop(_GRACE_SECONDS)
            await asyncio.wait(duties)
            await monitor.record_history()
            await monitor.recorder.close()
            await publisher.close()
    for duty in duties:
        duty.result()
    log.info("stopped")


async def _tell_readiness(liveness: health.aio.HealthServicer, monitor: Monitor) -> None:
    """So that a load balancer passes over a replica that has lost its store."""
    told = None
    while not monitor.stopping:
        status = "NOT_SERVING" if monitor.recorder.failure else "SERVING"
        for name in ("", SERVICE_NAME) if status != told else ():
            await liveness.set(name, getattr(health_pb2.HealthCheckResponse, status))
        told = status
        await monitor.pause(0.1, 1)


def _bind(server: grpc.aio.Server, host: str, port: int) -> str:
    try:
        # gRPC reports a failed bind without its cause, and logs noise of its own, so try first.
        for family, *_, address in socket.getaddrinfo(
            host.strip("[]"), port, type=socket.SOCK_STREAM
        )[:1]:
            socket.create_server(address, family=family).close()
        return f"{host}:{server.add_insecure_port(f'{host}:{port}')}"
    except (OSError, RuntimeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = (
            os.strerror(number)
            if number > 0
            else getattr(error, "strerror", None) or "binding failed"
        )
        raise WirevetError(
            f"cannot listen on {host}:{port}: {cause}; choose another with --listen"
        ) from None
