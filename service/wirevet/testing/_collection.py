"""A contract's examples as pytest items."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from wirevet.authoring.examples.reading import Example, read_examples
from wirevet.authoring.examples.running import failure_of
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.loading.definition import FILE_NAME, Definition
from wirevet.contracts.loading.folders import read_folder
from wirevet.model.errors import WirevetError
from wirevet.testing._project import PytestProject
from wirevet.text.quoting import printable

_Loaded = tuple[CompiledContract, list[Example]]
_LOADED = pytest.StashKey[dict[Path, _Loaded]]()


class ExampleItem(pytest.Item):
    def __init__(self, *, contract: CompiledContract, example: Example, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._contract, self._example = contract, example

    def runtest(self) -> None:
        if lines := failure_of(self._contract, self._example):
            heading = f"{self._contract.name} does not find what the example expects"
            pytest.fail("\n".join([heading, *lines]), pytrace=False)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, f"{self._contract.name}: {self.name}"


class BrokenContract(pytest.Item):
    """A failing test for a contract that does not load. A collection error would stop the run."""

    def __init__(self, *, problem: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._problem = problem

    def runtest(self) -> None:
        pytest.fail(self._problem, pytrace=False)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, self.name


class ExampleFile(pytest.File):
    def __init__(self, *, contract_folder: Path, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._folder = contract_folder

    def collect(self) -> Iterator[pytest.Item]:
        loaded = self.config.stash.setdefault(_LOADED, {})
        try:
            if self._folder not in loaded:
                loaded[self._folder] = _load(self._folder, self.config)
        except WirevetError as error:
            name = f"{self._folder.name} loads"
            yield BrokenContract.from_parent(self, name=name, problem=str(error))
            return
        contract, examples = loaded[self._folder]
        for example in examples:
            if example.path.resolve() == self.path.resolve():
                name = printable(example.name)
                yield ExampleItem.from_parent(self, name=name, contract=contract, example=example)


def _load(folder: Path, config: pytest.Config) -> _Loaded:
    """Load a contract and its examples without overrides, as `wirevet contract test` does."""
    definition = Definition.read(folder / FILE_NAME, folder)
    examples = read_examples(definition)
    folders = PytestProject.of(config).contracts
    configured = [each.path.resolve() for place in folders for each in read_folder(place)]
    if definition.path.resolve() not in configured:
        # It may extend the contracts beside it, or refer to their files.
        has_neighbours = folder != config.rootpath and not (folder.parent / FILE_NAME).exists()
        folders = (folder.parent if has_neighbours else folder,)
    return Catalog(folders)[definition.name], examples
