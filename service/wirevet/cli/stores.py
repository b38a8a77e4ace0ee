"""Changing a service's store from a command, beside any service that is running."""

from collections.abc import Iterator
from contextlib import contextmanager

from wirevet._settings import Settings
from wirevet.contracts.catalog import Catalog
from wirevet.store.opening import command_database
from wirevet.store.retention import UNLIMITED
from wirevet.store.store import Store


@contextmanager
def open_store(
    location: str, catalog: Catalog, settings: Settings, *, write: bool = True
) -> Iterator[Store]:
    with command_database(location, write=write) as database:
        # Only a service knows its limits, and it applies them within seconds.
        store = Store(database, UNLIMITED, settings.policy, catalog.find)
        yield store
        store.leave()
