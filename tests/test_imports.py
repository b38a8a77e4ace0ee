"""Rules on the import graph. Imports inside functions and under TYPE_CHECKING count too."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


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
