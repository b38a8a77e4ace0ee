import itertools

import pytest

import wirevet
from support import write_contract


@pytest.fixture
def own(tmp_path):
    """Writes a contract named `mine` into a fresh folder, and loads it."""
    numbers = itertools.count()

    def load(toml, **schemas):
        folder = write_contract(tmp_path / f"set{next(numbers)}" / "mine", toml, **schemas)
        return wirevet.Contract.load("mine", contracts=folder.parent)

    return load


@pytest.fixture
def error(own):
    """What is wrong with a contract, after the name of its file."""

    def load(toml, **schemas):
        with pytest.raises(wirevet.ContractError) as caught:
            own(toml, **schemas)
        file, problem = str(caught.value).split(": ", 1)
        assert file.endswith(("contract.toml", ".schema.json"))
        assert "\n" not in problem
        return problem

    return load
