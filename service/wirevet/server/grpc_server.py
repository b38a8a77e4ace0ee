"""The gRPC listener: validation, the standard health service, and reflection."""

from collections.abc import AsyncIterator
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc

from wirevet.server.limits import MAX_REQUEST_BYTES, Limits
from wirevet.server.listening import Address, Tls
from wirevet.server.monitor import Monitor
from wirevet.server.service import Context, ValidationService
from wirevet.server.tokens import Tokens
from wirevet_client.v1 import validation_pb2, validation_pb2_grpc

SERVICE_NAME = validation_pb2.DESCRIPTOR.services_by_name["ValidationService"].full_name

_OPTIONS = [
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


class GrpcServer:
    def __init__(
        self, address: Address, tls: Tls | None, monitor: Monitor, limits: Limits, tokens: Tokens
    ) -> None:
        self._monitor = monitor
        self._server = server = grpc.aio.server(options=_OPTIONS)
        self._liveness = health.aio.HealthServicer()
        service = ValidationService(monitor, limits, tokens)
        validation_pb2_grpc.add_ValidationServiceServicer_to_server(service, server)
        health_pb2_grpc.add_HealthServicer_to_server(self._liveness, server)
        reflection_pb2_grpc.add_ServerReflectionServicer_to_server(_Reflection(service), server)
        # gRPC reports a failed bind without its cause, and logs noise of its own, so try first.
        address.bind().close()
        with address.explaining():
            if tls:
                port = server.add_secure_port(str(address), tls.for_grpc)
            else:
                port = server.add_insecure_port(str(address))
        self.address = address._replace(port=port)

    async def start(self, grace: float) -> None:
        """`grace` is how long calls get to finish when it stops."""
        self._grace = grace
        await self._liveness.set(SERVICE_NAME, health_pb2.HealthCheckResponse.SERVING)
        await self._server.start()

    async def tell_readiness(self) -> None:
        """So that a load balancer passes over a replica that has lost its store."""
        told = None
        while not self._monitor.stopping:
            status = "NOT_SERVING" if self._monitor.recorder.failure else "SERVING"
            for name in ("", SERVICE_NAME) if status != told else ():
                await self._liveness.set(name, getattr(health_pb2.HealthCheckResponse, status))
            told = status
            await self._monitor.pause(0.1, 1)

    async def stop(self) -> None:
        await self._liveness.enter_graceful_shutdown()
        await self._server.stop(self._grace)


class _Reflection:
    """Asks for a token without an interceptor, which would slow every other call."""

    def __init__(self, service: ValidationService) -> None:
        self._service = service
        names = [SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME]
        self._standard = reflection.aio.ReflectionServicer(names)

    async def ServerReflectionInfo(self, requests: Any, context: Context) -> AsyncIterator[Any]:
        async with self._service.refusing(context):
            self._service.grant(context)
        async for response in self._standard.ServerReflectionInfo(requests, context):
            yield response
