import os
import shutil
from contextlib import closing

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


@pytest.fixture(scope="module")
def tab(browser):
    """One for all tests, since opening one costs Chromium more than most of them do."""
    with closing(browser.new_page(has_touch=True)) as page:
        page.requested, page.logged, page.crashes = [], [], []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("console", lambda message: page.logged.append(message.text))
        page.on("pageerror", lambda error: page.crashes.append(error))
        yield page


@pytest.fixture
def visit(tab):
    def open_page(service, address="", *, width=1280, color_scheme="light", token=""):
        if tab.url != "about:blank":
            tab.goto("about:blank")
        tab.requested, tab.logged = [], []
        tab.set_viewport_size({"width": width, "height": 640})
        tab.emulate_media(color_scheme=color_scheme)
        tab.goto(f"http://{token and f'me:{token}@'}{service.ready['http']}/{address}")
        return tab

    tab.crashes = []
    yield open_page
    tab.goto("about:blank")
    assert tab.crashes == []
