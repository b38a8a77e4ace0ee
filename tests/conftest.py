import compileall
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from postgres_cluster import Cluster
from support import ROOT, Service

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_sessionstart(session):
    """The tests start hundreds of processes, which may be forbidden to cache their bytecode."""
    if not hasattr(session.config, "workerinput"):
        for package in ("service/wirevet", "clients/python/wirevet_client"):
            compileall.compile_dir(ROOT / package, quiet=2)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, tmp_path_factory, monkeypatch):
    """Every test runs in an empty project, with none of the developer's settings."""
    for name in list(os.environ):
        if name.startswith("WIREVET_") or name in ("NO_COLOR", "FORCE_COLOR"):
            monkeypatch.delenv(name)
    # Importing the server sets this, and the producers that tests start must not inherit it.
    monkeypatch.delenv("GRPC_ENABLE_FORK_SUPPORT", raising=False)
    monkeypatch.setenv(
        "XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state" / tmp_path.name)
    )
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def start_service(tmp_path):
    started = []

    def start(*arguments):
        started.append(Service(tmp_path / f"service{len(started)}", *arguments))
        return started[-1]

    yield start
    for service in started:
        service.discard()


@pytest.fixture(scope="session")
def postgres():
    if not Cluster.programs():
        assert not os.environ.get("CI_REQUIRES_ALL"), "PostgreSQL is not installed"
        pytest.skip("PostgreSQL is not installed")
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgres"])
def store_location(request, tmp_path):
    """An empty store, in each of the two databases."""
    if request.param == "sqlite":
        return str(tmp_path / "store.db")
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def service(start_service):
    return start_service()
