import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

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


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        assert not os.environ.get("CI_REQUIRES_ALL"), "Chromium is not installed"
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    pages, crashes = [], []

    def open_page(service, address="", **options):
        pages.append(page := browser.new_page(**options))
        page.requested, page.logged = [], []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("console", lambda message: page.logged.append(message.text))
        page.on("pageerror", lambda error: crashes.append(error))
        page.goto(f"http://{service.ready['http']}/{address}")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert crashes == []
