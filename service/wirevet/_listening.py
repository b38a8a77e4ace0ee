"""Where the service or the proxy listens, and by which names it may be called."""

import ipaddress
import os
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from wirevet.model.errors import WirevetError


class Address(NamedTuple):
    host: str
    port: int
    option: str
    """The one that changes it."""

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        with self.explaining():
            return all(ipaddress.ip_address(each[0]).is_loopback for _, each in self._resolve())

    def bind(self) -> socket.socket:
        """A name such as localhost may stand for several addresses; IPv4 is the surer one."""
        with self.explaining():
            family, address = min(self._resolve(), key=lambda each: each[0])
            both = family == socket.AF_INET6 and socket.has_dualstack_ipv6()
            return socket.create_server(address, family=family, dualstack_ipv6=both)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError, UnicodeError) as error:
            number = getattr(error, "errno", None) or 0
            cause = os.strerror(number) if number > 0 else getattr(error, "strerror", None)
            raise WirevetError(
                f"cannot listen on {self}: {cause or 'binding failed'}; "
                f"choose another with {self.option}"
            ) from None

    def _resolve(self) -> list[tuple[socket.AddressFamily, tuple[Any, ...]]]:
        found = socket.getaddrinfo(self.host.strip("[]"), self.port, type=socket.SOCK_STREAM)
        return [(family, address) for family, *_, address in found]


class OwnNames:
    """The `Host` headers that mean this listener. Any other may come from DNS rebinding."""

    def __init__(self, address: Address, allowed_hosts: Iterable[str] = ()) -> None:
        self._is_local = address.is_loopback
        own = [] if self._is_local else [socket.gethostname()]
        self._names = set(map(host_name, ["localhost", address.host, *own, *allowed_hosts]))

    def __contains__(self, host: str) -> bool:
        """Rebinding takes a name, so an address that may be this machine's is safe."""
        name = host_name(host)
        try:
            return (
                name in self._names or ipaddress.ip_address(name).is_loopback or not self._is_local
            )
        except ValueError:
            return False


def host_name(host: str) -> str:
    name, colon, port = host.rpartition(":")
    has_port = colon and port.isdecimal() and (":" not in name or name.endswith("]"))
    return (name if has_port else host).strip("[]").removesuffix(".").lower()
