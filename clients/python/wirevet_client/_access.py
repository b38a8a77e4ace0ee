"""Client credentials: the bearer token and TLS. Bad settings are reported before any call."""

import os
import re
from pathlib import Path

import grpc

TOKEN_VARIABLE = "WIREVET_TOKEN"

File = str | os.PathLike[str]


def bearer_token(given: str | None) -> str:
    """The token given, or else the environment's. Empty if there is none."""
    token = (os.environ.get(TOKEN_VARIABLE, "") if given is None else given).strip()
    if not re.fullmatch(r"[!-~]*", token):
        name = TOKEN_VARIABLE if given is None else "the token"
        raise ValueError(f"{name} must be one word of printable ASCII")
    return token


def tls_credentials(
    tls: bool, ca: File | None, client_cert: File | None, client_key: File | None
) -> grpc.ChannelCredentials | None:
    """None for plain text. Naming any file implies TLS."""
    if not (tls or ca or client_cert or client_key):
        return None
    if bool(client_cert) != bool(client_key):
        raise ValueError("a TLS client certificate and its key must be given together")
    contents = [_read(each) if each else None for each in (ca, client_key, client_cert)]
    _require_usable(ca, client_cert, client_key)
    return grpc.ssl_channel_credentials(*contents)


def _read(file: File) -> bytes:
    try:
        return Path(file).read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read the TLS file {file}: {error.strerror}") from None


def _require_usable(ca: File | None, client_cert: File | None, client_key: File | None) -> None:
    """Check the PEM files: gRPC would report a bad one later, as an unreachable service."""
    import ssl

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if ca:
            context.load_verify_locations(ca)
    except ssl.SSLError:
        raise ValueError(f"{ca} holds no PEM certificate") from None
    try:
        if client_cert:
            context.load_cert_chain(client_cert, client_key, password="")  # or it would prompt
    except ssl.SSLError:
        raise ValueError(
            f"{client_cert} and {client_key} are not a PEM certificate and its unencrypted key"
        ) from None
