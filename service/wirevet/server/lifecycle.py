"""Starting the service, and stopping it cleanly."""

import asyncio
import gc
import os
import signal
import socket
import sys
from collections.abc import Callable
from dataclasses import dataclass

import grpc
import structlog
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from wirevet.contracts.catalog import Catalog
from wirevet.contracts.errors import WirevetError
from wirevet.health.policy import Policy
from wirevet.health.sink import Sink
from wirevet.health.throttling import PublishGate
from wirevet.server.monitor import Monitor
from wirevet.server.publisher import Publisher
from wirevet.server.service import Limits, ValidationService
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
    catalog: Catalog
    policy: Policy
    limits: Limits
    sink: Sink
    sink_expiry: float


async def serve(settings: ServiceSettings, on_ready: Callable[[str], None]) -> None:
    """Run until SIGTERM or SIGINT."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    contracts = [
        settings.catalog[name] for name in settings.catalog.names
    ]  # compiled before any call
    gate = PublishGate({each.name: each.throttles.get("publish") for each in contracts}.get)

    gc.freeze()  # full collections need not walk all that was just compiled
    sys.setswitchinterval(0.0005)  # or writing a large sink in its thread slows every call

    monitor = Monitor(settings.policy)
    server = grpc.aio.server(options=_GRPC_OPTIONS)
    service = ValidationService(settings.catalog, monitor, settings.limits)
    validation_pb2_grpc.add_ValidationServiceServicer_to_server(service, server)
    liveness = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(liveness, server)
    reflection.enable_server_reflection(
        [SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    address = _bind(server, settings.host, settings.port)

    with settings.sink.locked():
        publisher = Publisher(settings.sink, monitor, gate, settings.sink_expiry)
        await publisher.publish()
        await liveness.set(SERVICE_NAME, health_pb2.HealthCheckResponse.SERVING)
        await server.start()
        publishing = asyncio.create_task(publisher.run())
        publishing.add_done_callback(lambda _: stop.set())  # never serve with a sink nobody writes
        try:
            log.info(
                "serving",
                grpc=address,
                sink=str(settings.sink.path),
                contracts=settings.catalog.names,
            )
            on_ready(address)
            await stop.wait()
        finally:
            await liveness.enter_graceful_shutdown()
            monitor.stop()
            await server.stop(_GRACE_SECONDS)
            await publishing
            await publisher.close()
    log.info("stopped")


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
