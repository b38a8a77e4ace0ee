"""The pytest plugin. Every run loads it, so it imports the rest only when that is needed."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from wirevet.testing._service import Service
    from wirevet.testing._vet import Vet


@pytest.fixture(scope="session")
def vet(pytestconfig: pytest.Config) -> "Vet":
    """Asserts that a message or a stream conforms to a contract, or that it is rejected."""
    from wirevet.testing._project import PytestProject
    from wirevet.testing._vet import Vet

    return Vet(PytestProject.of(pytestconfig))


@pytest.fixture
def wirevet_service(
    pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory
) -> Iterator["Service"]:
    """A real `wirevet serve` for this test, on a free port, with the project's contracts."""
    from wirevet.testing._project import PytestProject
    from wirevet.testing._service import Service

    service = Service(PytestProject.of(pytestconfig), tmp_path_factory.mktemp("wirevet"))
    yield service
    service.stop()


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    for folder in file_path.parents if "examples" in file_path.parts else ():
        if folder.name == "examples" and _is_contract(folder.parent):
            from wirevet.testing._collection import ExampleFile

            return ExampleFile.from_parent(parent, path=file_path, contract_folder=folder.parent)
    return None


def _is_contract(folder: Path) -> bool:
    """Other tools have a contract.toml too."""
    try:
        return b"format_version" in (folder / "contract.toml").read_bytes()
    except OSError:
        return False
