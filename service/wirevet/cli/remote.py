"""Talking to a service from a command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

import wirevet_client  # its names load on first use, and grpc with them
from wirevet.cli import options
from wirevet.health.policy import DEFAULT_SOURCE
from wirevet.model.errors import WirevetError


def connector(
    address: str, source: str, release: str | None = None
) -> "Callable[..., wirevet_client.Client]":
    """Makes clients, in any thread, with the TLS options of the running command."""
    tls = click.get_current_context().meta.get(options.TLS_SETTINGS, {})

    def connect(**settings: Any) -> "wirevet_client.Client":
        try:
            return wirevet_client.Client(address, source=source, release=release, **tls, **settings)
        except ValueError as error:
            raise WirevetError(str(error)) from None

    return connect


@contextmanager
def connected(
    address: str, source: str = DEFAULT_SOURCE, release: str | None = None
) -> "Iterator[wirevet_client.Client]":
    try:
        with connector(address, source, release)() as client:
            yield client
    except wirevet_client.ClientError as error:
        raise WirevetError(f"{error}{_advice(error)}") from None


def _advice(error: "wirevet_client.ClientError") -> str:
    """The client knows the cause, but not what a command's user would type to mend it."""
    if error.code == "UNAUTHENTICATED":
        return " The token comes from WIREVET_TOKEN."
    tls = click.get_current_context().meta.get(options.TLS_SETTINGS, {})
    if "wants TLS" in str(error):
        if not any(tls.values()):
            return " Try --tls, or --tls-ca for your own authority."
        return " See --tls-client-cert."
    if "is not one that is trusted" in str(error) and not tls.get("tls_ca"):
        return " Name your own authority with --tls-ca."
    return ""
