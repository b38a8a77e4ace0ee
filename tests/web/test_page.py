"""The page in Chromium. Tests that only look share one service."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from browser import PHONE, faults_of_access, go, section
from support import ABSENT, WITH_HTTP, Service, eventually, lines, say, solve
from versions_support import write_solver_v2
from writing_samples import AS_SENT, FAMILY, FULL_WIDTH, HALF_SPACE, SPELLED_OUT

HOSTILE = (
    "<script>document.title=1</script><img src=x> | `a` ``` <!-- wirevet:end --> "
    "\x1b[31m\x9b2J\u202e \"q\" 'q' \\ =1+1\n} 1"
)
SPELLED = HOSTILE.replace("\x1b", r"\x1b").replace("\x9b", r"\x9b").replace("\u202e", r"\u202e")
SPELLED = SPELLED.replace("\n", r"\n")

WRITTEN = f"{HALF_SPACE} {FULL_WIDTH} {FAMILY}"
LONG = {"log": list(range(500)), "id": 2**64 + 1} | solve(
    hMin="a", hMean="b", fMin="c", fMax=ABSENT, terminationReason="d"
)
TIME = r"\d\d:\d\d:\d\d UTC"


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """61 sources: `broken` is red, `drifting` amber, `nightly` awaited, and the rest green."""
    folder = tmp_path_factory.mktemp("busy")
    contracts = write_solver_v2(folder / "solver", versioned='deprecated = { 2 = "2999-01-01" }')
    (config := folder / "wirevet.toml").write_text("[sources.nightly]\nexpected_within = 86400\n")
    service = Service(folder, *WITH_HTTP, "--config", config, "--contracts", contracts)

    def levels():
        points = service.fetch("/feeds/indicator.json?name=search_conformance&source=broken").json
        return [each["level"] for each in points["turns"]]

    for name in [WRITTEN, *(f"solver-{n:02}" for n in range(55))]:
        service.post(lines(solve()), source=name)
    service.post(lines(*[solve() | {"domain": "a"}] * 60), source="drifting", release="1")
    service.post(lines(*[solve()] * 60), source="drifting", release="2")
    service.post(lines(*[solve()] * 101), source="broken", release="1.0")
    eventually(
        lambda: service.fetch("/feeds/source.json?name=broken").json["indicators"][0]["trend"]
    )
    wrong = [solve(hMax="9"), *[solve(nodesExpanded="80")] * 100]
    service.post(lines(*wrong), source="broken", release="1.1", whole_stream=0)
    eventually(lambda: levels() == ["red"])
    service.post(lines(LONG, *[solve(nodesExpanded="80")] * 9), source="broken", whole_stream=0)
    # These come later, and are more.
    service.post(lines(*[solve()] * 6000, *[solve(fMin=None)] * 120), source="green-but-noisy")
    for _ in range(3):
        service.post(lines(*[say()] * 100), source="agent")
    service.incident = eventually(
        lambda: service.fetch("/v1/incidents?source=broken").json["incidents"]
    )[0]
    eventually(lambda: service.fetch("/v1/drift").json["changes"])
    yield service
    service.discard()
    assert "Traceback" not in service.log.read_text()


def message_id(service, search):
    found = eventually(
        lambda: service.fetch(f"/feeds/rejected.json?q={search}").json.get("rejected")
    )
    return found[0]["id"]


@pytest.mark.parametrize(
    "screen", [{"color_scheme": "light"}, {"color_scheme": "dark", **PHONE}], ids=["desk", "phone"]
)
def test_every_view_has_an_address_and_no_serious_fault_of_access(busy, visit, screen):
    id = message_id(busy, "18446744073709551617")
    views = {
        "#/": ("Overview", "Open incidents"),
        "#/incidents": ("Incidents", "drifting: schema_drift"),
        f"#/incidents/{busy.incident['id']}": ("broken: search_conformance", "Changes of level"),
        "#/sources": ("Sources", "Page 1 of 3"),
        "#/sources/broken": ("broken", "101 accepted, 111 rejected"),
        "#/indicators/search_conformance": ("search_conformance", "green if > 0.95"),
        "#/findings": ("Findings", "green-but-noisy"),
        "#/rejected?source=broken": ("Rejected messages", "Older"),
        f"#/rejected/{id}": (f"Message {id}", "Show all of it"),
        "#/drift": ("Drift", "field_removed at /domain"),
        "#/contracts": ("Contracts", "59 sources"),
        "#/contracts/solver.complete": ("solver.complete", "to be retired on 2999-01-01"),
        "#/mutes": ("Mutes", "Nothing is muted"),
        "#/check": ("Check a message", "A dry run"),
    }
    page = visit(busy, **screen)
    for address, (heading, text) in views.items():
        go(page, address, heading)
        expect(page.locator("main")).to_contain_text(text)
        assert faults_of_access(page) == [], address
    home = page.url.partition("#")[0]
    assert page.logged == [] and all(url.startswith(home) for url in page.requested)


def test_two_steps_lead_from_the_red_light_to_the_field_by_touch_or_keyboard(busy, visit):
    page = visit(busy, **PHONE)
    expect(page.get_by_role("status")).to_have_text("redbroken: search_conformance")
    cause = page.locator("#banner").get_by_role(
        "link", name=re.compile("wrong_type.*nodesExpanded")
    )
    expect(cause).to_be_in_viewport()
    cause.tap()
    expect(page.get_by_role("heading", name="Rejected messages", level=1)).to_be_focused()
    for _ in range(10):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent").startswith("Message "):
            break
    page.keyboard.press("Enter")
    expect(page.locator("mark.error")).to_have_text('"nodesExpanded": "80"')
    expect(page.locator("mark.error")).to_be_in_viewport()


def test_a_source_shows_only_its_own_and_each_finding_has_its_own_count(busy, visit):
    page = visit(busy)
    expect(page.locator("main h2").first).to_have_text("Open incidents")
    first = section(page, "Findings").locator(".row").first
    expect(first).to_contain_text(re.compile("wrong_type at .*nodesExpanded. 109.*broken"))
    expect(section(page, "Rejected messages").locator(".row").first).to_contain_text("from broken")
    section(page, "Sources").get_by_text("111 rejected").click()  # anywhere on its row
    expect(page.get_by_role("heading", level=1)).to_have_text("broken")
    rare = section(page, "Findings").locator(".row", has_text="/hMax")
    expect(rare.locator(".count")).to_have_text(re.compile(" 1$"))
    assert "noisy" not in page.inner_text("main") and "stream_" not in page.inner_text("main")
    rare.get_by_role("link").first.click()
    expect(page.locator("main .row", has_text="Message ")).to_have_text(
        [re.compile("hMax must be")]
    )


def test_a_late_fault_and_every_finding_are_shown_in_their_place(busy, visit):
    page = visit(busy, f"#/rejected/{message_id(busy, '18446744073709551617')}")
    marks = ['"searchHealth": {', '"hMin": "a"', '"hMean": "b"', '"fMin": "c"']
    expect(page.locator("mark")).to_have_text([*marks, '"terminationReason": "d"'])
    expect(page.locator(".remark.error")).to_have_count(5)
    expect(page.locator(".text:has-text('hMean') + .remark")).to_contain_text("hMean must be")
    expect(page.locator(".text:has-text('searchHealth\"') ~ .remark")).to_contain_text(["fMax is"])
    assert page.locator(".text").count() < 40
    page.get_by_role("button", name="Show all of it").click()
    expect(page.locator(".text", has_text="499")).to_have_text("    499")
    expect(page.locator(".message")).to_contain_text('"id": 18446744073709551617,')


def test_an_indicator_says_when_it_turned_and_its_chart_marks_why(busy, visit):
    page = visit(busy, "#/indicators/search_conformance?source=broken")
    since = busy.fetch("/health.json").json["indicators"]["search_conformance"]["since"]
    expect(page.locator(".facts")).to_contain_text(f"{since[11:19]} UTC, at the value 0.5")
    expect(page.locator(".facts")).to_contain_text("Now0.476")
    chart = page.locator("svg.chart")
    expect(chart.locator(".threshold")).to_have_text(["green if > 0.95", "amber if > 0.8"])
    expect(chart.locator(".value-tick")).to_contain_text(["0", "0.5", "1"])
    expect(chart.locator(".time-tick").first).to_have_text(re.compile(r"\d\d[:-]\d\d"))
    expect(chart.locator(".releases line")).to_have_count(2)
    expect(chart.locator(".releases text").first).to_have_text("1.1")
    expect(chart.locator(".band.red")).to_have_count(1)
    top, bottom = (chart.locator(f".run.{x} path").bounding_box() for x in ("green", "red"))
    limit = chart.locator(".threshold.amber line").bounding_box()
    assert top["y"] < limit["y"] < bottom["y"] + bottom["height"]


def test_an_awaited_source_is_in_view_and_lists_are_paged_and_searched(busy, visit):
    page = visit(busy)
    sources = section(page, "Sources")
    expect(sources.locator(".row").nth(1)).to_contain_text(re.compile("nightly.*expected every"))
    sources.get_by_role("link", name="All 61").click()
    names = []
    for number in (1, 2, 3):
        expect(page.get_by_text(f"Page {number} of 3")).to_be_visible()
        names += page.locator("main a.main").all_text_contents()
        if number < 3:
            page.get_by_role("link", name="Next").click()
    assert len(set(names)) == 61 and WRITTEN in names
    page.get_by_role("searchbox").press_sequentially("SOLVER-5")
    expect(page.locator("main a.main")).to_have_text([f"solver-5{n}" for n in range(5)])
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.reload()
    expect(page.get_by_text("5 sources found")).to_be_visible()
    for address, heading in {
        "#/incidents/abc": "No such incident",
        "#/rejected/%": "No such message",
        "#/contracts/nope": "No such contract",
        "#/nope": "No such view",
        "#/drift?source=nope": "Drift",
    }.items():
        go(page, address, heading)
    expect(page.locator("main")).to_contain_text('no source is called "nope"')
    expect(page.get_by_role("status")).to_contain_text("red")


def test_a_pasted_message_gets_its_verdict_and_is_not_recorded(busy, visit):
    page = visit(busy, "#/check", **PHONE)

    def check(text):
        page.get_by_role("textbox").fill(text)
        page.get_by_role("button", name="Check").click()

    check(json.dumps(solve(hMin=HALF_SPACE), indent=2))
    expect(page.locator("mark.error")).to_have_text(f'"hMin": "{HALF_SPACE}"')
    expect(page.locator("main")).to_contain_text("1 message: 0 accepted, 1 rejected")
    assert faults_of_access(page) == []
    page.get_by_role("textbox").press_sequentially("xy")
    expect(page.locator("#outcome")).to_have_text(re.compile("^Changed since the verdict"))
    expect(page.get_by_role("textbox")).to_have_value(re.compile("xy"))
    check('{"hindsight_credit": 0.1}\n{"hindsight_credit": NaN}\n{"hindsight_credit": ?}')
    expect(page.locator("mark.error")).to_have_text(['"hindsight_credit": NaN', "?"])
    expect(section(page, "Line 1")).to_contain_text("accepted telemetry.reward")
    check('event: a\ndata: {"hindsight_credit": -1}\n\n')
    expect(page.locator("mark.error")).to_have_text(['"hindsight_credit": -1'])
    assert "telemetry.reward" not in busy.fetch("/metrics").text

    samples = [*AS_SENT, *SPELLED_OUT]
    spell = "all => import('./core/text.js').then(text => all.map(text.printable))"
    assert page.evaluate(spell, samples) == [*AS_SENT, *SPELLED_OUT.values()]


def test_an_empty_service_says_how_to_feed_it_and_updates_keep_focus_and_selection(service, visit):
    page = visit(service, **PHONE)
    expect(page.get_by_role("status")).to_contain_text("No data yet")
    assert faults_of_access(page) == []
    curl, send, _ = page.locator("main pre").all_text_contents()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command in (curl, send):
        subprocess.run(command, shell=True, check=True, env={"PATH": path}, capture_output=True)
    expect(section(page, "Sources")).to_contain_text(re.compile("first-try.*2 accepted"))

    link = section(page, "Sources").get_by_role("link", name="first-try")
    link.focus()
    page.get_by_text("2 accepted").evaluate("node => getSelection().selectAllChildren(node)")
    service.post(lines({"hindsight_credit": 0.1}), source="first-try")
    service.post(lines(solve(), solve(hMin="0")), source="solver")
    expect(page.get_by_role("status")).to_have_text(re.compile("^red.*search_conformance"))
    expect(section(page, "Sources").locator(".row").first).to_contain_text("1 accepted1 rejected")
    expect(page.locator("main")).to_contain_text("3 of 3 messages accepted")
    expect(link).to_be_focused()
    assert page.evaluate("getSelection().toString()") == "2 accepted"
    page.evaluate("getSelection().empty()")
    expect(section(page, "Sources")).to_contain_text("3 accepted")

    worst = section(page, "Indicators").locator(".row").first
    expect(worst).to_contain_text("1 of 2 messages accepted")
    expect(worst.get_by_role("img", name="At worst red")).to_be_visible()
    expect(section(page, "Findings")).to_contain_text("wrong_type")
    for level in ("red", "green"):  # in words and shapes, not by colour alone
        expect(page.locator(f".badge.{level}").first).to_have_text(level)
    shapes = page.locator(".mark").evaluate_all("all => all.map(x => getComputedStyle(x).clipPath)")
    assert len(set(shapes)) == 2
    section(page, "Rejected messages").get_by_role("link", name="Message").click()
    expect(page.locator("main pre")).to_have_text(json.dumps(solve(hMin="0")))

    service.post(lines(*[solve() | {"domain": "a"}] * 60), source="drifting", release="1")
    service.post(lines(*[solve()] * 60), source="drifting", release="2")
    go(page, "#/drift", "Drift")
    page.get_by_role("button", name="Accept as baseline").click()
    expect(page.locator("main")).to_contain_text(re.compile("Accepted 1 change.*Nothing has"))
    assert page.logged == []


def test_muting_takes_the_right_and_a_refusal_or_an_outage_is_explained(
    start_service, browser, visit
):
    (tokens := Path("tokens")).write_text("oncall read mute\nviewer read\nproducer write")
    service = start_service(*WITH_HTTP, "--token-file", tokens)
    for source, message in ("a*", solve(hMin="0")), ("ab", solve()):
        service.post(lines(message), {"Authorization": "Bearer producer"}, source=source)

    refused = browser.new_page(http_credentials={"username": "", "password": "producer"})
    refused.goto(f"http://{service.ready['http']}/")
    expect(refused.get_by_text("Give the token as the password")).to_be_visible()
    expect(refused.get_by_text("--allow-host")).to_be_hidden()
    assert "may not read" in refused.inner_text("main") and faults_of_access(refused) == []
    refused.close()

    viewer = visit(service, "#/sources/a*", token="viewer")
    expect(viewer.locator("main")).to_contain_text("To mute, sign in")
    tokens.write_text("oncall read mute\nproducer write")
    expect(viewer.get_by_role("status")).to_contain_text(re.compile("stale.*token.*Reload"))
    expect(viewer.locator("main")).to_contain_text("was red")

    page = visit(service, "#/sources/a*", token="oncall")
    page.get_by_text("Mute this source").click()
    page.get_by_label("Reason").fill("rolling back")
    with page.expect_response(re.compile("feeds/source")):
        assert faults_of_access(page) == []
    page.get_by_label("Reason").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("green")  # which `ab` still is
    expect(page.locator("main")).to_contain_text(re.compile(f"rolling backmuted until .*{TIME}"))
    page.get_by_role("button", name="Unmute").click()
    expect(page.get_by_role("status")).to_contain_text("red")
    expect(page.get_by_role("button", name="Unmute")).to_have_count(0)
    go(page, "#/mutes", "Mutes")
    page.get_by_text("Add a mute").click()
    page.get_by_label("Reason").fill("known")
    page.get_by_role("button", name="Mute", exact=True).click()
    expect(page.locator("main")).to_contain_text("Not done: a mute needs a source")
    page.get_by_label("Source").fill("a[*]")
    page.get_by_role("button", name="Mute", exact=True).click()

    go(page, "#/", "Overview")
    for number in (signal.SIGSTOP, signal.SIGKILL):
        expect(page).to_have_title("GREEN · wirevet")
        service.process.send_signal(number)
        expect(page.get_by_role("status")).to_contain_text(re.compile("stale.*does not answer"))
        assert page.locator(".green").count() == 0
        assert "green" not in (page.title() + page.inner_text("body")).lower()
        expect(page.locator("#banner")).to_contain_text(re.compile(f"last known state.*{TIME}"))
        expect(section(page, "Indicators")).to_contain_text(re.compile("was red.*0 of 1 messages"))
        service.process.send_signal(signal.SIGCONT)
    assert faults_of_access(page) == []
    go(page, "#/sources/a*", "a*")  # seen before, and so still known
    expect(page.locator("main")).to_contain_text(re.compile(f"older still: from .*{TIME}"))


def test_hostile_text_stays_text_everywhere_and_fits_a_phone(service, visit):
    body = lines(solve(terminationReason=HOSTILE), b"{" + HOSTILE.encode())
    assert service.post(body, source=HOSTILE).json["summary"]["rejected"] == 3
    service.post(lines(solve(hMin="x" * 5000)), source="W" * 200, release=HALF_SPACE)
    service.post(b"", contract=HOSTILE)

    page, shown = visit(service, **PHONE), []

    def look(text):
        expect(page.locator("main")).to_contain_text(text)
        assert page.locator("body script, img").count() == 0 and page.logged == []
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        shown.append(page.title() + page.inner_text("body"))

    expect(section(page, "Sources").locator("a.main").first).to_have_text(SPELLED)
    look("{<script>document.title=1</script>")
    section(page, "Sources").locator("a.main").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(SPELLED)
    look("3 rejected")
    for id, text in (1, r'"terminationReason": "<script>'), (2, "{<script>"), (4, HALF_SPACE):
        go(page, f"#/rejected/{id}", f"Message {id}")
        look(text)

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
    for text in (*shown, health.text, metrics, sink, log):
        assert not set(text) & set("\x1b\x9b\u202e")
