"""The project under test. It is found from where pytest runs, whatever folder a test moves to."""

import os
from contextlib import chdir
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

from wirevet._settings import Settings
from wirevet.contracts.catalog import Catalog


@dataclass(frozen=True)
class PytestProject:
    settings: Settings
    contracts: tuple[Path, ...]

    @classmethod
    def of(cls, config: pytest.Config) -> "PytestProject":
        start, settings = config.invocation_params.dir, Settings()
        for folder in (start, config.rootpath):
            with chdir(folder):
                if (found := Settings.load()).data:
                    settings = Settings(found.data, found.path.absolute())
                    break
        named = filter(None, os.environ.get("WIREVET_CONTRACTS", "").split(os.pathsep))
        folders = [start / each for each in named] or settings.options().get("contracts", ())
        return cls(settings, tuple(folders))

    @cached_property
    def catalog(self) -> Catalog:
        return self.settings.catalog(self.contracts).compile_own()
