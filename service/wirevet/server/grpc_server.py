"""The gRPC listener: validation, the standard health service, and reflection."""

from collections.abc import AsyncIterator
from typing import Any

import grpc
from google.protobuf import descriptor_pool
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc

from wirevet._listening import Address
from wirevet.server.keepalive import keepalive_options
from wirevet.server.limits import MAX_REQUEST_BYTES
from wirevet.server.otlp import grpc_handlers as otlp
from wirevet.server.service import Context, ValidationService
from wirevet.server.state import ServiceState
from wirevet.server.tls import Tls
from wirevet_client.v1 import validation_pb2

_SERVICE = validation_pb2.DESCRIPTOR.services_by_name["ValidationService"]
SERVICE_NAME = _SERVICE.full_name

_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or a second service shares the port in silence
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
]


class GrpcServer:
    def __init__(self, address: Address, tls: Tls | None, state: ServiceState) -> None:
        self._state = state
        options = [*_OPTIONS, *keepalive_options(state.limits.idle_seconds)]
        self._server = server = grpc.aio.server(options=options)
        self._liveness = _Liveness()
        service = ValidationService(state)
        handlers = grpc.method_handlers_generic_handler(SERVICE_NAME, _handlers(service))
        server.add_generic_rpc_handlers([handlers, *otlp.handlers(state, service.grant)])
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
        while True:
            seen = self._state.monitor.snapshot
            status = "SERVING" if self._state.is_ready else "NOT_SERVING"
            for name in ("", SERVICE_NAME) if status != told else ():
                await self._liveness.set(name, getattr(health_pb2.HealthCheckResponse, status))
            told = status
            await self._state.monitor.wait(seen, 1)

    async def stop(self) -> None:
        await self._liveness.enter_graceful_shutdown()
        await self._server.stop(self._grace)


def _handlers(service: ValidationService) -> dict[str, Any]:
    """As the generated code makes them, except that a reply may be encoded already."""

    def encode(reply: Any) -> bytes:
        return reply if type(reply) is bytes else reply.SerializeToString()

    def handler(method: Any) -> Any:
        sides = (method.client_streaming, method.server_streaming)
        kind = "_".join("stream" if each else "unary" for each in sides)
        decode = getattr(validation_pb2, method.input_type.name).FromString
        make = getattr(grpc, f"{kind}_rpc_method_handler")
        return make(getattr(service, method.name), decode, encode)

    return {method.name: handler(method) for method in _SERVICE.methods}


class _Liveness(health.aio.HealthServicer):  # type: ignore[misc]
    """The library leaves out `List`, which reflection advertises."""

    async def List(self, request: Any, context: Context) -> Any:
        ask = health_pb2.HealthCheckRequest
        statuses = {x: await self.Check(ask(service=x), context) for x in ("", SERVICE_NAME)}
        return health_pb2.HealthListResponse(statuses=statuses)


class _Reflection:
    """Asks for a token without an interceptor, which would slow every other call."""

    def __init__(self, service: ValidationService) -> None:
        self._service = service
        names = [
            SERVICE_NAME,
            health.SERVICE_NAME,
            reflection.SERVICE_NAME,
            *otlp.SERVICES.values(),
        ]
        self._standard = reflection.aio.ReflectionServicer(names, _Symbols())

    async def ServerReflectionInfo(self, requests: Any, context: Context) -> AsyncIterator[Any]:
        async with self._service.refusing(context):
            self._service.grant(context)
        async for response in self._standard.ServerReflectionInfo(requests, context):
            yield response


class _Symbols:
    """The default descriptor pool, which cannot find the file of a method by itself."""

    def __getattr__(self, name: str) -> Any:
        return getattr(descriptor_pool.Default(), name)

    def FindFileContainingSymbol(self, symbol: str) -> Any:
        pool = descriptor_pool.Default()
        try:
            return pool.FindFileContainingSymbol(symbol)
        except KeyError:
            return pool.FindMethodByName(symbol).containing_service.file
