"""The plugin as a user's pytest loads it, through its entry point."""

import os
import subprocess
import sys
from pathlib import Path

from support import lines, write_contract


def run_pytest(**environment):
    command = [sys.executable, "-m", "pytest", "-q", "-rA", "-p", "wirevet"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | environment
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def test_a_run_that_does_not_use_it_loads_nothing_else():
    Path("examples").mkdir()
    Path("examples/data.json").write_text("{}")
    Path("contract.toml").write_text("[other_tool]")
    Path("test_other.py").write_text("""
import sys

def test_modules():
    prefixes = ("wirevet", "grpc", "jsonschema", "orjson", "hypothesis")
    loaded = sorted(name for name in sys.modules if name.startswith(prefixes))
    assert loaded == ["wirevet", "wirevet.testing", "wirevet.testing.plugin"]
""")
    done = run_pytest()
    assert (done.returncode, "1 passed in" in done.stdout) == (0, True), done.stdout


def test_examples_are_tests_and_a_broken_one_stops_no_other(jobs):
    (jobs / "examples").mkdir()
    (jobs / "examples/clean.jsonl").write_bytes(lines({"id": "a"}))
    (jobs / "examples/all.toml").write_text("[[example]]\nname = 'no id'\nmessage = '{}'")
    broken = write_contract("contracts/broken", "") / "examples"
    broken.mkdir()
    (broken / "all.toml").write_text("[[example]]\nname = 'no input'")
    out = run_pytest().stdout
    assert "PASSED contracts/jobs/examples/clean.jsonl::is healthy" in out
    assert "FAILED contracts/jobs/examples/all.toml::no id" in out
    assert "+ missing_field at /id" in out
    assert "give exactly one of message, stream and file" in out
    assert "2 failed, 1 passed" in out


def test_the_fixtures_follow_the_project_and_leave_it_untouched(jobs):
    Path("wirevet.toml").write_text("""
contracts = "contracts"
sink = "real.md"
override.jobs.severity.slow = "error"
override.jobs.thresholds.slow_seconds = 0.5

[serve]
sink = "real.md"
""")
    Path("test_it.py").write_text("""
import os, pathlib, socket, pytest

SLOW, addresses = {"id": "a", "seconds": 1}, []

def test_vet(monkeypatch, tmp_path, request):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AssertionError, match="error slow"):
        request.getfixturevalue("vet").conforms(SLOW, "jobs")

def test_service(wirevet_service):
    client = wirevet_service.client(contract="jobs")
    finding, = client.validate(SLOW).findings
    assert (finding.code, finding.severity) == ("slow", "error")
    client.post({"id": 1})
    assert wirevet_service.health()["level"] == "red"
    assert wirevet_service.sink.exists()
    addresses.append(wirevet_service.address.split(":"))

def test_it_has_stopped():
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(addresses[0])
""")
    before = sorted(Path().rglob("*"))
    done = run_pytest(
        WIREVET_STORE=str(Path("real.db").absolute()),
        PYTHONDONTWRITEBYTECODE="1",
        PYTEST_ADDOPTS="-p no:cacheprovider",
    )
    assert "3 passed" in done.stdout, done.stdout
    assert sorted(Path().rglob("*")) == before
