import pytest

from store_samples import NOW
from wirevet.contracts.catalog import Catalog
from wirevet.health.policy import Policy
from wirevet.store.opening import open_database
from wirevet.store.retention import Retention
from wirevet.store.store import Store


@pytest.fixture(scope="session")
def catalog():
    return Catalog()


@pytest.fixture
def open_store(store_location, catalog):
    """Each call is another process, as far as the store can tell."""
    databases = []

    def open_(size=2**30, contracts=catalog, clock=lambda: NOW + 3600):
        databases.append(open_database(store_location, create=True))
        store = Store(databases[-1], Retention(86400, size), Policy(), contracts.find, clock)
        store.refresh()
        return store

    yield open_
    for database in databases:
        database.close()
