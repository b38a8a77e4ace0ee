"""Every example in the manual is executed, a page at a time and in order."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.compiler import finding_codes
from wirevet.contracts.expressions.functions import FUNCTIONS
from wirevet.contracts.expressions.vocabulary import AGGREGATES, STREAM_FACTS
from wirevet.model.codes import GENERAL_CODES

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)
ADDRESS = "127.0.0.1:50051"


def run_session(session):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    }
    for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        command, _, expected = step.partition("\n")
        done = subprocess.run(
            ["bash", "-c", command],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        pattern = ".*".join(map(re.escape, re.split(r"\n?\.\.\.\n?", expected.strip())))
        assert re.fullmatch(pattern, done.stdout.strip(), re.DOTALL), f"$ {command}\n{done.stdout}"


def has_examples(page):
    return any(
        language in ("python", "console") for language, _, _ in BLOCK.findall(page.read_text())
    )


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_examples_do_what_they_say(page, request, monkeypatch):
    namespace = {}
    for language, title, body in BLOCK.findall(page.read_text()):
        if ADDRESS in body and language in ("python", "console"):
            service = request.getfixturevalue("service")
            body = body.replace(ADDRESS, service.address)
            monkeypatch.setenv("WIREVET_STORE", service.store)
        named = re.match(r"# (\S+\.\w+)\n", body)
        if file := title or (named and named[1]):
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(body)
        elif language == "python":
            exec(compile(body, str(page), "exec"), namespace)
        elif language == "console":
            run_session(body)
    if Path("wirevet.toml").exists():
        run_session("$ wirevet contract list > /dev/null")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_reference_pages_are_complete():
    catalog = Catalog()
    contracts = [catalog[name] for name in catalog.names]
    own_codes = [finding_codes(each.definition.data) for each in contracts]
    expected = {
        "findings": GENERAL_CODES,
        "*": {each.name for contract in contracts for each in contract.indicators}.union(
            *own_codes
        ),
        "expressions": {*FUNCTIONS, *AGGREGATES, *(f"stream.{fact}" for fact in STREAM_FACTS)},
    }
    for pages, names in expected.items():
        text = "".join(page.read_text() for page in ROOT.glob(f"docs/{pages}.md"))
        assert [name for name in names if not re.search(rf"`{name}[`(]", text)] == []
