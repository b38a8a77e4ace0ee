"""The gRPC channels to the service: their options, failover and closing."""

import ipaddress
import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import grpc

from . import _errors
from ._replicas import FailoverAttempts, Replicas
from .v1.validation_pb2_grpc import ValidationServiceStub

_Reply = TypeVar("_Reply")

MAX_REQUEST_BYTES = 64 * 1024 * 1024

# The service hangs up on a client that pings more often than every 5 s.
_PING_INTERVAL_MS = 6_000


def channel_options(address: str, timeout: float) -> list[tuple[str, int]]:
    timeout_ms = max(round(min(timeout, 3600) * 1000), 100)
    options = {
        "grpc.max_send_message_length": MAX_REQUEST_BYTES,
        "grpc.max_receive_message_length": MAX_REQUEST_BYTES,
        # Streams have no deadline, so pings are what exposes a frozen peer.
        "grpc.keepalive_time_ms": _PING_INTERVAL_MS,
        "grpc.keepalive_timeout_ms": timeout_ms,
        "grpc.http2.ping_timeout_ms": timeout_ms,
        "grpc.http2.max_pings_without_data": 0,
        # Despite its name, this is the time allowed for connecting.
        "grpc.min_reconnect_backoff_ms": timeout_ms,
        # By default a restarted service could go unnoticed for two minutes.
        "grpc.initial_reconnect_backoff_ms": 100,
        "grpc.max_reconnect_backoff_ms": 1_000,
        # A new client must not inherit the backoff of another.
        "grpc.use_local_subchannel_pool": 1,
    }
    if _is_local(address):
        options["grpc.enable_http_proxy"] = 0
    return list(options.items())


def _is_local(address: str) -> bool:
    host = address.rpartition(":")[0].rpartition("/")[2].strip("[]")
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return ip.is_loopback or ip.is_unspecified


def first_reply(call: Any, address: str, timeout: float) -> Any:
    """Wait for a streaming call's first reply, since the call has no deadline of its own."""
    timer = threading.Timer(timeout, call.cancel)
    timer.daemon = True
    timer.start()
    try:
        return next(call)
    except StopIteration:
        raise _errors.hung_up(address) from None
    except grpc.RpcError:
        if call.cancelled():
            raise _errors.timed_out(address) from None
        raise
    finally:
        timer.cancel()


class Connection:
    """A blocking channel to each address, opened on first use, and again in a forked child."""

    def __init__(
        self, replicas: Replicas, credentials: grpc.ChannelCredentials | None, timeout: float
    ) -> None:
        self.replicas = replicas
        self.address = replicas.label
        self.credentials = credentials
        self.timeout = timeout
        self._closed = False
        self._opened: dict[tuple[int, str], tuple[grpc.Channel, ValidationServiceStub]] = {}

    def call(
        self, method: Callable[[ValidationServiceStub], Callable[..., _Reply]], request: Any
    ) -> _Reply:
        """A unary call, to the first address that answers."""
        return self.with_failover(
            lambda _, stub: method(stub)(
                request, timeout=self.timeout, metadata=self.replicas.metadata
            )
        )

    def with_failover(self, ask: Callable[[str, ValidationServiceStub], _Reply]) -> _Reply:
        """Try each replica until one answers. Raises ClientError if none does."""
        attempts = FailoverAttempts(self.replicas, self.timeout)
        for address in attempts:
            self.require_open()
            try:
                with attempts.trying(address):
                    return ask(address, self._stub(address))
            except ValueError:  # how gRPC says that another thread has just closed the channel
                self.require_open()
                raise
        raise attempts.failure()

    def require_open(self) -> None:
        if self._closed:
            raise _errors.closed(self.address) from None

    def close(self) -> None:
        self._closed = True
        for (process, _), (channel, _) in list(self._opened.items()):
            if process == os.getpid():
                channel.close()

    def _stub(self, address: str) -> ValidationServiceStub:
        key = os.getpid(), address
        if key not in self._opened:
            options = channel_options(address, self.timeout)
            channel = (
                grpc.secure_channel(address, self.credentials, options)
                if self.credentials
                else grpc.insecure_channel(address, options)
            )
            # Of two threads that race here, both use the winner's channel.
            self._opened.setdefault(key, (channel, ValidationServiceStub(channel)))
        return self._opened[key][1]
