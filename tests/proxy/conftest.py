import os
import socket

import pytest

from proxy_support import Mock, Proxy


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    """Neither an SDK nor a client may find its way to anything but the test's own servers."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)


@pytest.fixture
def mock():
    with Mock() as server:
        yield server


@pytest.fixture
def start_proxy(tmp_path):
    started = []

    def start(url, *arguments):
        started.append(Proxy(tmp_path / f"proxy{len(started)}", url, *arguments))
        return started[-1]

    yield start
    for each in started:
        each.discard()


@pytest.fixture
def proxy(start_proxy, mock):
    return start_proxy(mock.url)


@pytest.fixture
def closed_address():
    """Bound, so that nothing else can take it, but not listening."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"
