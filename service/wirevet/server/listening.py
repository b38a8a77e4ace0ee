"""Where the service listens."""

import ipaddress
import os
import socket
from collections.abc import Iterator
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
