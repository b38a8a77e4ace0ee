"""Talking to a service from a command."""

from collections.abc import Iterator
from contextlib import contextmanager

from wirevet.contracts.errors import WirevetError
from wirevet.health.policy import DEFAULT_SOURCE
from wirevet_client import Client, ClientError


@contextmanager
def connected(address: str, source: str = DEFAULT_SOURCE) -> Iterator[Client]:
    try:
        with Client(address, source=source) as client:
            yield client
    except ClientError as error:
        raise WirevetError(str(error)) from None
