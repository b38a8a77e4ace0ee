"""Chromium, for the tests of the page."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PHONE = {"width": 320}

expect.set_options(timeout=30_000)


def go(page, address, heading):
    page.evaluate("address => { location.hash = address }", address)
    expect(page.get_by_role("heading", level=1)).to_have_text(heading)


def section(page, title):
    return page.locator("main section").filter(has=page.get_by_role("heading", name=title))


def faults_of_access(page):
    """What axe-core rates as serious or worse, and whether the page is wider than the screen."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    found = page.evaluate("axe.run({resultTypes: ['violations']}).then(all => all.violations)")
    faults = [
        f"{each['id']}: {each['nodes'][0]['html']} {each['nodes'][0]['failureSummary']}"
        for each in found
        if each["impact"] in ("serious", "critical")
    ]
    is_wide = page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]
    return faults + ["it scrolls sideways"] * is_wide
