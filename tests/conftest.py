import os

import pytest
from hypothesis import HealthCheck, settings

from support import Service

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Every test runs in an empty project, with none of the developer's settings."""
    for name in list(os.environ):
        if name.startswith("WIREVET_") or name in ("NO_COLOR", "FORCE_COLOR"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def start_service(tmp_path):
    started = []

    def start(*arguments):
        started.append(Service(tmp_path / f"service{len(started)}", *arguments))
        return started[-1]

    yield start
    for service in started:
        service.kill()


@pytest.fixture
def service(start_service):
    return start_service()
