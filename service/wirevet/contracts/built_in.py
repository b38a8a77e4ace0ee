"""The contracts that ship with wirevet. Each is read when it is first needed.

Reading them all would be a third of a command's start-up. So a folder is named after its contract,
and it is the tests that check each file's layout.
"""

from collections import Counter
from functools import cache, cached_property
from pathlib import Path

from wirevet.contracts.loading.bundled import bundled
from wirevet.contracts.loading.definition import FILE_NAME, Definition
from wirevet.contracts.loading.toml_files import read_toml
from wirevet.contracts.selector import LazyContract


class BuiltIn(LazyContract):
    def __init__(self, path: Path, family_size: int) -> None:
        self.name, self._path = path.parent.name, path
        lines = path.read_text("utf-8").partition("\n[")[0].splitlines()
        self.is_abstract = "abstract = true" in lines
        self.detection_rank = (any(each.startswith("extends =") for each in lines), family_size)

    @cached_property
    def written(self) -> Definition:
        return Definition(read_toml(self._path), self._path, self._path.parent.parent)

    @cached_property
    def definition(self) -> Definition:  # type: ignore[override]
        parent = self.written.data.get("extends")
        return self.written.extending(built_in()[parent].definition) if parent else self.written


@cache
def built_in() -> dict[str, BuiltIn]:
    """By name. They cannot change, so a process reads and compiles each once."""
    folders = sorted(each for each in bundled("schemas").iterdir() if each.is_dir())
    families = Counter(each.name.partition(".")[0] for each in folders)
    return {
        each.name: BuiltIn(each / FILE_NAME, families[each.name.partition(".")[0]])
        for each in folders
        if (each / FILE_NAME).exists()
    }
