"""The two promises: programs written against a release keep working, and its files open whole.

Everything here goes through the public surface, and is compared with what record.py saw the release
do. Additions pass. If a recorded result was wrong, correct that one value in expected/ and say why
in the commit; any other failure is a break, to be mended in the product.
"""

import subprocess
import sysconfig
from pathlib import Path

import pytest

from released import names, outputs, stored
from released.recording import RELEASE, differences, enter_project, recorded
from support import ROOT


def by_name(*observers):
    return pytest.mark.parametrize("observe", observers, ids=lambda each: each.__name__)


def assert_none(breaks):
    breaks = list(breaks)
    assert not breaks, "\n".join(["differs from the release:", *breaks])


@pytest.fixture(autouse=True)
def project(own_folder):
    enter_project()


@by_name(
    names.python_names,
    names.typescript_exports,
    names.commands,
    names.built_in_contracts,
    outputs.local_commands,
    outputs.service,
)
def test_nothing_that_the_release_offered_is_gone(observe, monkeypatch):
    if observe.__module__ == outputs.__name__:
        monkeypatch.setenv("COLD_START", "1")  # so that each command also does its own imports
    assert_none(sorted(recorded(f"{observe.__name__}.txt") - set(observe())))


def test_every_call_that_fitted_the_release_still_fits():
    now = names.signatures()
    assert_none(
        f"{name} {why}"
        for name, then in recorded("signatures.json").items()
        for why in (names.broken_calls(then, now[name]) if name in now else ["is gone"])
    )


def test_the_proto_has_no_breaking_change():
    buf = Path(sysconfig.get_path("scripts"), "buf")
    rules = '{"version": "v2", "breaking": {"use": ["FILE"]}}'
    command = [buf, "breaking", ROOT / "proto", "--against", RELEASE / "proto", "--config", rules]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@by_name(stored.contracts, stored.settings, stored.sinks, stored.spool)
def test_the_files_of_the_release_give_what_they_gave(observe):
    assert_none(differences(recorded(f"{observe.__name__}.json"), observe()))


@pytest.fixture
def database(store_location):
    stored.restore(store_location)
    return "postgres" if "://" in store_location else "sqlite"


def test_the_store_keeps_its_rows_before_and_after_a_service_opens_it(database, store_location):
    rows = recorded(f"{database}-rows.json")
    assert_none(differences(rows, stored.store_rows(store_location)))
    with stored.serving(stored.REOPENED, "--store", store_location) as service:
        assert service.stop() == 0
    assert_none(differences(rows, stored.store_rows(store_location)))


def test_the_store_keeps_its_health_batches_and_quarantine(database, store_location):
    then = recorded(f"{database}-service.json")
    assert then["duplicates"] == [True, True]
    assert_none(differences(then, stored.store_in_service(store_location)))
