"""The one server that the proxy talks to."""

import os
import ssl
from pathlib import Path
from typing import Any

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from wirevet.model.errors import WirevetError

MAX_HEADER_BYTES = 128 * 1024
MAX_HEADERS = 1000
READ_BYTES = 32 * 1024
UPSTREAM_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)

_SCHEMES = {"http": "http", "https": "https", "ws": "http", "wss": "https"}
_CONNECT_SECONDS = 30
# Below the 5 s after which many servers close an idle connection, so no request races with that.
_KEEPALIVE_SECONDS = 4
_HOP_BY_HOP = {
    *("connection", "keep-alive", "proxy-connection", "proxy-authenticate", "proxy-authorization"),
    *("te", "trailer", "transfer-encoding", "upgrade", "expect", "host"),
    *("sec-websocket-key", "sec-websocket-accept", "sec-websocket-extensions"),
    *("sec-websocket-version", "sec-websocket-protocol"),
}


class Upstream:
    def __init__(self, url: str, ca: Path | None) -> None:
        """`ca` holds the certificates to trust, in place of the system's."""
        self.url = _parse(url)
        try:
            self._tls = ssl.create_default_context(cafile=ca)
        except OSError as error:
            cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else None
            raise WirevetError(f"cannot read {ca}: {cause or error.strerror}") from None

    def __str__(self) -> str:
        return str(self.url.host_port_subcomponent)

    def new_session(self, *middlewares: aiohttp.ClientMiddlewareType) -> aiohttp.ClientSession:
        """A client that adds nothing, remembers nothing, and waits as long as the caller does."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                ssl=self._tls, limit=0, keepalive_timeout=_KEEPALIVE_SECONDS
            ),
            timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            auto_decompress=False,
            middlewares=middlewares,
            read_bufsize=READ_BYTES,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
            max_headers=MAX_HEADERS,
        )

    def target(self, raw_path: str) -> URL:
        """The upstream's own path goes in front, unless the caller's starts with it already."""
        path, _, query = raw_path.partition("?")
        prefix = self.url.raw_path.rstrip("/")
        if path == "/":
            path = self.url.raw_path
        elif not f"{path}/".startswith(f"{prefix}/"):
            path = prefix + path
        return URL.build(
            scheme=self.url.scheme,
            authority=self.url.raw_authority,
            path=path,
            query_string="&".join(filter(None, (self.url.raw_query_string, query))),
            encoded=True,
        )


def end_to_end(raw_headers: Any) -> CIMultiDict[str]:
    """The headers that are not about one connection, in their order and spelling."""
    headers = CIMultiDict((name.decode("latin-1"), _text(value)) for name, value in raw_headers)
    named = ",".join(headers.getall("Connection", ())).lower().split(",")
    dropped = _HOP_BY_HOP.union(map(str.strip, named))
    return CIMultiDict(each for each in headers.items() if each[0].lower() not in dropped)


def cause_of(error: BaseException) -> str:
    """In our own words, since aiohttp's may quote the URL, and with it a key."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        reason = getattr(error.certificate_error, "verify_message", "")
        return f"its certificate is not trusted ({reason}); see --upstream-ca"
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its name is not found"
    if isinstance(error, TimeoutError):
        return "the connection timed out"
    if isinstance(error, OSError) and (error.errno or 0) > 0:
        return os.strerror(error.errno or 0).lower()
    if isinstance(error, aiohttp.WSServerHandshakeError):
        return "its WebSocket handshake is invalid"
    if isinstance(error, aiohttp.ClientResponseError | aiohttp.http.HttpProcessingError):
        return "its answer is not valid HTTP"
    return "it closed the connection early"


def _text(value: bytes) -> str:
    """aiohttp writes headers as UTF-8."""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")


def _parse(text: str) -> URL:
    try:
        url = URL(text.strip())
    except ValueError:
        url = URL()
    if url.scheme not in _SCHEMES or not url.host:
        raise WirevetError("the upstream's URL starts with http://, https://, ws:// or wss://")
    if url.user or url.password:
        raise WirevetError("leave the user and password out of the URL; the caller sends them")
    return url.with_scheme(_SCHEMES[url.scheme])
