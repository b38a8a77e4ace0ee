"""The addresses of one service, and which of them a call goes to."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from . import _errors
from ._errors import ClientError


class Replicas:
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
        """Makes gRPC's errors ours."""
        try:
            yield
        except grpc.RpcError as error:
            details = error.details() or ""
            if self._token:  # a proxy may quote the request's headers
                details = details.replace(self._token, "***")
            raise _errors.from_status(
                address, error.code().name, details, _retry_after(error)
            ) from None


class Round:
    """One call's way through the addresses: each is tried once, until one answers."""

    def __init__(self, replicas: Replicas) -> None:
        self._replicas = replicas
        self._failures: list[ClientError] = []

    def __iter__(self) -> Iterator[str]:
        addresses = self._replicas.addresses
        first = addresses.index(self._replicas.preferred)
        return iter(addresses[first:] + addresses[:first])

    @contextmanager
    def trying(self, address: str) -> Iterator[None]:
        """Holds back a failure that another replica may not share."""
        try:
            with self._replicas.client_errors(address):
                yield
        except ClientError as error:
            if not error.retryable:
                raise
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
