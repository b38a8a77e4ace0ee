"""How the service is reached: the channel's settings and life, and gRPC's errors made ours."""

import ipaddress
import os
from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from . import _errors
from ._v1.validation_pb2_grpc import ValidationServiceStub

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


@contextmanager
def client_errors(address: str) -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        raise _errors.from_status(address, error.code().name, error.details() or "") from None


class Connection:
    """A blocking channel, opened on first use, and again in a forked child."""

    def __init__(self, address: str, timeout: float) -> None:
        self.address = address
        self.timeout = timeout
        self._closed = False
        self._by_process: dict[int, tuple[grpc.Channel, ValidationServiceStub]] = {}

    @contextmanager
    def calling(self) -> Iterator[ValidationServiceStub]:
        """Lends the stub. Whatever a call fails with leaves the block as a ClientError."""
        if self._closed:
            raise _errors.closed(self.address)
        try:
            with client_errors(self.address):
                yield self._stub()
        except ValueError:  # how gRPC says that another thread has just closed the channel
            if self._closed:
                raise _errors.closed(self.address) from None
            raise

    def close(self) -> None:
        self._closed = True
        if opened := self._by_process.get(os.getpid()):
            opened[0].close()

    def _stub(self) -> ValidationServiceStub:
        process = os.getpid()
        if process not in self._by_process:
            options = channel_options(self.address, self.timeout)
            channel = grpc.insecure_channel(self.address, options)
            # Of two threads that race here, both use the winner's channel.
            self._by_process.setdefault(process, (channel, ValidationServiceStub(channel)))
        return self._by_process[process][1]
