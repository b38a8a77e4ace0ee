"""The addresses of one service, and which of them a call goes to."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from . import _errors
from ._errors import ClientError

PAUSE_SECONDS = 0.25
"""A thread that wakes this much too late was kept from running."""


class Replicas:
    """The service's addresses, the one that last answered, and the call metadata."""

    def __init__(self, address: str | Iterable[str], token: str) -> None:
        parts = [address] if isinstance(address, str) else address
        named = [each.strip() for part in parts for each in part.split(",")]
        if not named or not all(named):
            raise ValueError(f"the address must be HOST:PORT, or several of them, not {address!r}")
        self.addresses = list(dict.fromkeys(named))
        self.label = ",".join(self.addresses)
        self.preferred = self.addresses[0]
        """The last one that answered."""
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._token = token

    @contextmanager
    def client_errors(self, address: str) -> Iterator[None]:
        """Converts gRPC errors to ClientError."""
        try:
            yield
        except grpc.RpcError as error:
            details = error.details() or ""
            if self._token:  # a proxy may quote the request's headers
                details = details.replace(self._token, "***")
            raise _errors.from_status(
                address, error.code().name, details, _retry_after(error)
            ) from None


class FailoverAttempts:
    """Iterates over the addresses for one call, and collects their retryable failures."""

    def __init__(self, replicas: Replicas, timeout: float) -> None:
        self._replicas = replicas
        self._timeout = timeout
        self._failures: list[ClientError] = []
        self._repeated = False
        first = replicas.addresses.index(replicas.preferred)
        self._untried = replicas.addresses[first:] + replicas.addresses[:first]

    def __iter__(self) -> Iterator[str]:
        while self._untried:
            yield self._untried.pop(0)

    @contextmanager
    def trying(self, address: str) -> Iterator[None]:
        """Record and suppress a retryable failure, so that the next replica is tried."""
        started = time.monotonic()
        try:
            with self._replicas.client_errors(address):
                yield
        except ClientError as error:
            if not error.retryable:
                raise
            # Seen this late, the failure may be ours: the GIL or the event loop was held.
            if time.monotonic() - started > self._timeout + PAUSE_SECONDS and not self._repeated:
                self._repeated = True
                self._untried.insert(0, address)
            else:
                self._failures.append(error)
        else:
            self._replicas.preferred = address

    def failure(self) -> ClientError:
        return _errors.all_of(self._failures)


def _retry_after(error: grpc.RpcError) -> float | None:
    metadata: Any = error.trailing_metadata()
    for key, value in metadata or ():
        if key == "retry-after-ms" and value.isdecimal():
            return float(value) / 1000
    return None
