"""Keeping other sites' pages out, since a browser on this machine can reach loopback for them."""

from base64 import b64decode
from collections.abc import Iterable

from aiohttp import web

from wirevet._listening import Address, OwnNames, host_name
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
        self._names = OwnNames(address, allowed_hosts)

    def check(self, request: web.Request) -> None:
        host = request.headers.get("Host", "")  # a browser always sends one
        if host and host not in self._names:
            problem = f"this service does not go by {quote(host_name(host))}; see --allow-host"
            raise RefusedError("PERMISSION_DENIED", problem)
        if request.method in ("GET", "HEAD"):
            return
        origin = request.headers.get("Origin")
        if request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none") or (
            origin is not None and origin.partition("://")[2].lower() != host.lower()
        ):
            raise RefusedError("PERMISSION_DENIED", "a page of another site may not post here")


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
