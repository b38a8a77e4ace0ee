"""The service's certificates: loading them for both protocols, and noticing their expiry."""

import asyncio
import ssl
import time
from pathlib import Path
from typing import NamedTuple, NoReturn

import grpc

from wirevet.model.errors import WirevetError
from wirevet.server.own_health import OwnHealth
from wirevet.text.times import timestamp

_INDICATOR = "certificate_expiry"


class Validity(NamedTuple):
    what: str
    starts: float
    ends: float


class Tls:
    """Gives each new connection the certificate that was last loaded. Open ones keep theirs.

    The files are tested on loading, since gRPC would report a bad one as a failure to bind.
    """

    def __init__(
        self, cert: Path, key: Path, client_ca: Path | None, warn_days: float = 14
    ) -> None:
        self._cert, self._key, self._client_ca = cert, key, client_ca
        self._warn_seconds = warn_days * 86400
        self.load()
        self.for_http = self._context
        self.for_http.sni_callback = self._choose_context  # called without a server name too
        self.for_grpc = grpc.dynamic_ssl_server_credentials(
            self._for_grpc[0],
            self._fetch_for_grpc,  # type: ignore[arg-type]
            bool(client_ca),
        )

    def files(self) -> list[Path]:
        return [each for each in (self._cert, self._key, self._client_ca) if each]

    def load(self) -> None:
        cert, client_ca = self._cert, self._client_ca
        pair = _read(self._key), _read(cert)
        authorities = _read(client_ca) if client_ca else None
        context = self._new_context()
        leaf, *issuers = _validities(pair[1], cert, "an issuer in")
        leaf = leaf._replace(what=f"the certificate {cert}")
        if not leaf.starts <= time.time() <= leaf.ends:
            problem = "has expired" if time.time() > leaf.ends else "is not yet valid"
            raise WirevetError(f"no client would accept {cert}: certificate {problem}")
        # Clients may get by without an issuer, so only these two are sure to lock them out.
        essential = [leaf]
        if client_ca and authorities:
            of_clients = _validities(authorities, client_ca, "the last authority in")
            essential.append(max(of_clients, key=lambda each: each.ends))
        self._context, self._essential, self._issuers = context, essential, issuers
        self._for_grpc = [grpc.ssl_server_certificate_configuration([pair], authorities)]

    async def watch_expiry(self, own: OwnHealth) -> None:
        while True:
            self.report_expiry(own, time.time())
            await asyncio.sleep(1)

    def report_expiry(self, own: OwnHealth, now: float) -> None:
        expired = [each for each in self._essential if each.ends < now]
        first = min(expired or self._essential + self._issuers, key=lambda each: each.ends)
        if first.ends - now > self._warn_seconds:
            own.clear(_INDICATOR)
            return
        when = f"{'expired' if first.ends < now else 'expires'} at {timestamp(first.ends)}"
        own.report(_INDICATOR, "red" if expired else "amber", f"{first.what} {when}")

    def _new_context(self) -> ssl.SSLContext:
        def encrypted() -> NoReturn:
            raise WirevetError(f"the key {self._key} has a passphrase; give one without")

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self._cert, self._key, encrypted)
        except ssl.SSLError:
            raise WirevetError(
                f"{self._cert} and {self._key} are not a certificate and its key, in PEM"
            ) from None
        if self._client_ca:
            context.verify_mode = ssl.CERT_REQUIRED
            # A resumed session would let in a client whose authority has since been removed.
            context.options |= ssl.OP_NO_TICKET
            context.num_tickets = 0
            try:
                context.load_verify_locations(self._client_ca)
            except ssl.SSLError:
                raise WirevetError(f"{self._client_ca} holds no certificate in PEM") from None
        return context

    def _choose_context(self, connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
        connection.context = self._context

    def _fetch_for_grpc(self) -> grpc.ServerCertificateConfiguration | None:
        """gRPC asks before every handshake. None tells it to keep what it has."""
        unfetched = self._for_grpc
        return unfetched.pop() if unfetched else None


def _validities(pem: bytes, path: Path, role: str) -> list[Validity]:
    from cryptography import x509  # slow to import, and only a service with TLS needs it

    try:
        certificates = x509.load_pem_x509_certificates(pem)
    except ValueError:
        raise WirevetError(f"{path} holds no certificate in PEM, or a damaged one") from None
    return [
        Validity(
            f"{role} {path}",
            each.not_valid_before_utc.timestamp(),
            each.not_valid_after_utc.timestamp(),
        )
        for each in certificates
    ]


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise WirevetError(f"cannot read {path}: {error.strerror}") from None
