import itertools

import pytest

from versions_support import selector_for, write_versions


@pytest.fixture
def versions(tmp_path):
    """Writes a contract with these versions into a fresh folder, and gives its selector."""
    numbers = itertools.count()

    def load(toml, *schemas, **options):
        folder = tmp_path / f"set{next(numbers)}"
        return selector_for(write_versions(folder, toml, *schemas, **options))

    return load
