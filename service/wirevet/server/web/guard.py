"""Keeping other sites' pages out, since a browser on this machine can reach loopback for them."""

import ipaddress
import socket
from base64 import b64decode
from collections.abc import Iterable

from aiohttp import web

from wirevet.server.listening import Address
from wirevet.server.refusals import RefusedError
from wirevet.server.tokens import bearer
from wirevet.text.quoting import quote

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Server": "wirevet",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, address: Address, allowed_hosts: Iterable[str]) -> None:
        self._is_local = address.is_loopback
        own = [] if self._is_local else [socket.gethostname()]
        self._names = set(map(_name, ["localhost", address.host, *own, *allowed_hosts]))

    def check(self, request: web.Request) -> None:
        host = request.headers.get("Host", "")  # a browser always sends one
        if host and not self._is_ours(_name(host)):
            problem = f"this service does not go by {quote(_name(host))}; see --allow-host"
            raise RefusedError("PERMISSION_DENIED", problem)
        if request.method in ("GET", "HEAD"):
            return
        origin = request.headers.get("Origin")
        if request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none") or (
            origin is not None and origin.partition("://")[2].lower() != host.lower()
        ):
            raise RefusedError("PERMISSION_DENIED", "a page of another site may not post here")

    def _is_ours(self, name: str) -> bool:
        """Rebinding takes a name, so an address that may be this machine's is safe."""
        try:
            return (
                name in self._names or ipaddress.ip_address(name).is_loopback or not self._is_local
            )
        except ValueError:
            return False


def token_of(request: web.Request) -> str | None:
    """A browser cannot send a bearer token, so it gives one as the password."""
    authorization = request.headers.get("Authorization", "")
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() != "basic":
        return bearer(authorization)
    try:
        return b64decode(credentials).decode().partition(":")[2]
    except ValueError:
        return None


def _name(host: str) -> str:
    name, colon, port = host.rpartition(":")
    has_port = colon and port.isdecimal() and (":" not in name or name.endswith("]"))
    return (name if has_port else host).strip("[]").removesuffix(".").lower()
