"""Rules on the source and its imports. Those in functions and under TYPE_CHECKING count too."""

from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import grimp
import pytest

import wirevet
from wirevet.contracts.catalog import Catalog


@pytest.fixture(scope="module")
def imports():
    graph = grimp.build_graph("wirevet", "wirevet_client", cache_dir=None)
    found = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "wirevet_client._client" in found["wirevet_client"], "TYPE_CHECKING imports are missed"
    return found


def test_no_module_imports_itself_through_others(imports):
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(f"import cycle: {' -> '.join(reversed(error.args[1]))}", pytrace=False)


def test_the_service_imports_no_private_module_of_the_client(imports):
    private = [
        f"{module} -> {each}"
        for module, imported in imports.items()
        if module.partition(".")[0] == "wirevet"
        for each in imported
        if each.startswith("wirevet_client.") and "._" in each
    ]
    assert private == []


def test_front_ends_reach_the_engine_through_its_session():
    graph = grimp.build_graph("wirevet", cache_dir=None)
    for inner in ("validator", "state", "stream", "batch"):
        importers = graph.find_modules_that_directly_import(f"wirevet.engine.{inner}")
        assert importers and all(each.startswith("wirevet.engine.") for each in importers)


@pytest.mark.parametrize(
    "layer", ["model", "contracts", "inputs", "engine", "health", "store", "reports", "server"]
)
def test_the_engine_and_the_service_name_no_contract(layer):
    names, files = Catalog().names, [*Path(wirevet.__file__).with_name(layer).rglob("*.py")]
    assert files and names
    assert [(x.name, name) for x in files for name in names if name in x.read_text("utf-8")] == []
