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
        raise WirevetError(str(error)) from None
