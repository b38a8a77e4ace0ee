import pytest

from support import WITH_HTTP, Service


@pytest.fixture
def service(start_service):
    return start_service(*WITH_HTTP)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """For tests that each keep to a source of their own."""
    service = Service(tmp_path_factory.mktemp("shared"), *WITH_HTTP, "--allow-host", "Vet.example")
    yield service
    service.discard()
    assert "Traceback" not in service.log.read_text()
