"""Every example in the manual is executed, a page at a time and in order."""

import os
import re
import runpy
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import ROOT
from wirevet.contracts.expressions.functions import FUNCTIONS
from wirevet.contracts.expressions.vocabulary import AGGREGATES, STREAM_FACTS
from wirevet.model.codes import GENERAL_INDICATORS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: (title|append)="(.+?)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)
GRPC, HTTP = "127.0.0.1:50051", "127.0.0.1:8080"
# The sink follows a call by a moment, so the commands that read it are repeated until it has.
READS_THE_SINK = ("grep ", "wirevet doctor")


class Reader:
    """Follows one page. Its service has ports of its own, in place of those in the text."""

    def __init__(self, start_service, monkeypatch):
        self.start_service, self.monkeypatch = start_service, monkeypatch
        self.addresses, self.namespace = {}, {}
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def serve(self):
        defaults = ("--sink", "SYNC_Project_Health.md", "--store", ".wirevet/store.db")
        service = self.start_service(*defaults, "--http", "127.0.0.1:0")
        self.addresses = {GRPC: service.address, HTTP: service.ready["http"]}
        self.monkeypatch.setenv("WIREVET_SERVER", service.address)

    def localised(self, text):
        if not self.addresses and (GRPC in text or HTTP in text):
            self.serve()
        for written, real in self.addresses.items():
            text = text.replace(written, real)
        return text

    def run_python(self, code, page):
        exec(compile(self.localised(code), str(page), "exec"), self.namespace)

    def run_session(self, session):
        for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
            if re.fullmatch(rf"wirevet serve( --http {HTTP})? &\n", step):
                self.serve()
            else:
                self.run_command(*self.localised(step).split("\n", 1))

    def run_command(self, command, expected):
        pattern = ".*".join(map(re.escape, re.split(r"\n?\.\.\.\n?", expected.strip())))
        may_lag = self.addresses and command.startswith(READS_THE_SINK)
        deadline = time.monotonic() + (30 if may_lag else 0)
        while not re.fullmatch(pattern, output := shell(command), re.DOTALL):
            assert time.monotonic() < deadline, f"$ {command}\n{output}"
            time.sleep(0.2)


def shell(command):
    return subprocess.run(
        ["bash", "-c", command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout.strip()


def has_examples(page):
    return any(block[0] in ("python", "console") for block in BLOCK.findall(page.read_text()))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_examples_do_what_they_say(page, start_service, monkeypatch):
    reader = Reader(start_service, monkeypatch)
    for language, use, title, body in BLOCK.findall(page.read_text()):
        named = re.match(r"# (\S+\.\w+)\n", body)
        if file := title or (named and named[1]):
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            with Path(file).open("a" if use == "append" else "w") as out:
                out.write(body)
        elif language == "python":
            reader.run_python(body, page)
        elif language == "console":
            reader.run_session(body)
    if Path("wirevet.toml").exists():
        reader.run_command("wirevet contract list > /dev/null", "")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/[^)#]*)", (ROOT / "README.md").read_text().split("## Doc")[1])
    assert set(PAGES[1:]) == {ROOT / each for each in listed}


def test_the_generated_pages_are_fresh():
    pages = runpy.run_path(ROOT / "scripts/generate_reference.py")["pages"]()
    written = {page: page.read_text() for page in ROOT.glob("docs/reference/*")}
    assert written == pages, "run `make reference`"


def test_every_indicator_of_the_service_is_described():
    source = "".join(path.read_text() for path in ROOT.glob("service/wirevet/server/**/*.py"))
    reported = set(re.findall(r'own\.report\(\s*"(\w+)"', source))
    assert "store_health" in reported and reported <= GENERAL_INDICATORS.keys()


def test_every_function_of_expressions_is_described():
    text = (ROOT / "docs/expressions.md").read_text()
    names = {*FUNCTIONS, *AGGREGATES, *(f"stream.{fact}" for fact in STREAM_FACTS)}
    assert [name for name in names if not re.search(rf"`{name}[`(]", text)] == []
