import os

import pytest

from support import WITH_HTTP, Service


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    """Exporters go to the test's own service, whatever the developer has set."""
    for name in list(os.environ):
        if name.startswith(("OTEL_", "OPENAI_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """For tests that each keep to a source of their own."""
    service = Service(tmp_path_factory.mktemp("shared"), *WITH_HTTP)
    yield service
    service.discard()
    assert "Traceback" not in service.log.read_text()
