"""The status page in Chromium."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt
from playwright.sync_api import expect, sync_playwright
from prometheus_client.parser import text_string_to_metric_families

from support import WITH_HTTP, eventually, lines, solve

HOSTILE = (
    "<script>document.title=1</script><img src=x> | `a` ``` <!-- wirevet:end --> "
    "\x1b[31m\x9b2J\u202e \"q\" 'q' \\ =1+1\n} 1"
)
SPELLED = HOSTILE.replace("\x1b", r"\x1b").replace("\x9b", r"\x9b").replace("\u202e", r"\u202e")
SPELLED = SPELLED.replace("\n", r"\n")

expect.set_options(timeout=30_000)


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

    def open_page(service, **options):
        pages.append(page := browser.new_page(**options))
        page.requested, page.logged = [], []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("console", lambda message: page.logged.append(message.text))
        page.on("pageerror", lambda error: crashes.append(error))
        page.goto(f"http://{service.ready['http']}/")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert crashes == []


def test_the_page_follows_the_service_and_loads_nothing_from_elsewhere(service, visit):
    page = visit(service)
    expect(page.get_by_role("status")).to_contain_text("No data yet")
    service.post(lines(solve(), solve(hMin="0")), source="solver")
    expect(page.get_by_role("status")).to_have_text(re.compile("^red.*search_conformance"))
    worst = page.locator(".indicator").first
    expect(worst).to_contain_text("1 of 2 messages accepted")
    expect(worst.get_by_role("img", name="At worst red")).to_be_visible()
    expect(page.locator("#sources")).to_contain_text("1 accepted · 1 rejected")
    expect(page.locator("#findings")).to_contain_text("wrong_type")
    expect(page.locator("#rejected pre")).to_have_text(json.dumps(solve(hMin="0")))
    for level in ("red", "green"):  # in words and shapes, not by colour alone
        expect(page.locator(f".badge.{level}").first).to_have_text(level)
    shapes = page.locator(".mark").evaluate_all("all => all.map(x => getComputedStyle(x).clipPath)")
    assert len(set(shapes)) == 2
    assert page.logged == [] and all(url.startswith(page.url) for url in page.requested)


def test_a_frozen_or_dead_service_is_never_green(start_service, visit):
    Path("tokens").write_text("s3cret read write")
    service = start_service(*WITH_HTTP, "--token-file", "tokens")
    service.post(lines(solve()), {"Authorization": "Bearer s3cret"})
    page = visit(service, http_credentials={"username": "", "password": "s3cret"})
    for number in (signal.SIGSTOP, signal.SIGKILL):
        expect(page).to_have_title("GREEN · wirevet")
        service.process.send_signal(number)
        expect(page.get_by_role("status")).to_contain_text("does not answer")
        assert page.locator(".green").count() == 0
        assert "green" not in (page.title() + page.inner_text("body")).lower()
        service.process.send_signal(signal.SIGCONT)


def test_hostile_text_stays_text_everywhere_and_fits_a_phone(service, visit):
    body = lines(solve(terminationReason=HOSTILE), b"{" + HOSTILE.encode())
    assert service.post(body, source=HOSTILE).json["summary"]["rejected"] == 3
    service.post(lines(solve(hMin="x" * 5000)), source="W" * 200)
    service.post(b"", contract=HOSTILE)

    page = visit(service, viewport={"width": 320, "height": 640})
    expect(page.locator("#sources h3").first).to_have_text(SPELLED)
    expect(page.locator("#rejected")).to_contain_text("{<script>document.title=1</script>")
    assert page.locator("body script, img").count() == 0 and page.logged == []
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    health, metrics = service.fetch("/health.json"), service.fetch("/metrics").text
    assert HOSTILE in health.json["indicators"]["search_conformance"]["sources"]
    families = text_string_to_metric_families(metrics)
    assert SPELLED in {each.labels.get("source") for family in families for each in family.samples}

    eventually(lambda: "WWW" in service.sink.read_text())
    sink, log = service.sink.read_text(), service.log.read_text()
    assert sink.count("<!-- wirevet:end -->") == 1
    markdown = MarkdownIt("commonmark").enable("table")
    assert not re.search("<script|<img", markdown.render(sink))
    (fence,) = (each.content for each in markdown.parse(sink) if each.type == "fence")
    assert HOSTILE in yaml.safe_load(fence)["indicators"]["search_conformance"]["sources"]
    assert HOSTILE in [json.loads(line).get("source") for line in log.splitlines()]
    for text in (page.inner_text("body"), health.text, metrics, sink, log):
        assert not set(text) & set("\x1b\x9b\u202e")
