"""Where the service listens, and with which certificates."""

import ipaddress
import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import grpc

from wirevet.model.errors import WirevetError

_DATE_ERRORS = (9, 10)  # OpenSSL's: not yet valid, and expired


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


class Tls:
    """The files are tried here, since gRPC would report a bad one as a failure to bind."""

    def __init__(self, cert: Path, key: Path, client_ca: Path | None) -> None:
        def encrypted() -> NoReturn:
            raise WirevetError(f"the key {key} has a passphrase; give one without")

        pair, authorities = (_read(key), _read(cert)), _read(client_ca) if client_ca else None
        self.for_http = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            self.for_http.load_cert_chain(cert, key, encrypted)
        except ssl.SSLError:
            raise WirevetError(
                f"{cert} and {key} are not a certificate and its key, in PEM"
            ) from None
        if problem := _out_of_date(self.for_http, cert):
            raise WirevetError(f"no client would accept {cert}: {problem}")
        if client_ca:
            self.for_http.verify_mode = ssl.CERT_REQUIRED
            try:
                self.for_http.load_verify_locations(client_ca)
            except ssl.SSLError:
                raise WirevetError(f"{client_ca} holds no certificate in PEM") from None
        self.for_grpc = grpc.ssl_server_credentials([pair], authorities, bool(client_ca))


def _out_of_date(server: ssl.SSLContext, cert: Path) -> str | None:
    """By a handshake in memory, since the standard library cannot read a certificate's dates."""
    trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusting.check_hostname = False
    trusting.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client, service = trusting.wrap_bio(down, up), server.wrap_bio(up, down, server_side=True)
    try:
        trusting.load_verify_locations(cert)
        for side in (client, service, client):
            with suppress(ssl.SSLWantReadError):
                side.do_handshake()
    except ssl.SSLError as error:
        if isinstance(error, ssl.SSLCertVerificationError) and error.verify_code in _DATE_ERRORS:
            return error.verify_message
    return None


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise WirevetError(f"cannot read {path}: {error.strerror}") from None
