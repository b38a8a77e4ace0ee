"""wirevet.toml: defaults for options, overrides for contracts, and what to expect of sources."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wirevet.contracts.catalog import Catalog
from wirevet.contracts.loading.toml_files import read_toml, require_layout
from wirevet.health.policy import Policy, SourcePolicy

FILE_NAME = "wirevet.toml"

_LAYOUT = Path(__file__).with_name("settings.schema.json")
_OVERRIDABLE = ("thresholds", "severity", "indicator", "throttle")
_PATH_OPTIONS = (
    "sink",
    "schema",
    "contracts",
    "token_file",
    "tls_cert",
    "tls_key",
    "tls_client_ca",
    "tls_ca",
    "upstream_ca",
    "tls_client_cert",
    "tls_client_key",
)


@dataclass(frozen=True)
class Settings:
    data: dict[str, Any] = field(default_factory=dict)
    path: Path = Path(FILE_NAME)

    @classmethod
    def load(cls, path: Path | None = None) -> "Settings":
        """The given file, else that of WIREVET_CONFIG, else the nearest one in the project."""
        path = path or (Path(named) if (named := os.environ.get("WIREVET_CONFIG")) else _nearest())
        if path is None:
            return cls()
        data = read_toml(path)
        if isinstance(data.get("override"), dict):
            data["override"] = dict(_dotted(data["override"]))
        require_layout(data, _LAYOUT, str(path))
        return cls(data, path)

    def options(self, command: str = "") -> dict[str, Any]:
        """The top-level options, then the command's own. Paths are relative to the file."""
        options = {key: value for key, value in self.data.items() if not isinstance(value, dict)}
        if isinstance(own := self.data.get(command), dict):  # `contract` is an option too
            options |= own
        if isinstance(options.get("contracts"), str):
            options["contracts"] = [options["contracts"]]
        for key in options.keys() & _PATH_OPTIONS:
            value, folder = options[key], self.path.parent
            options[key] = (
                [folder / each for each in value] if key == "contracts" else folder / value
            )
        tables = (self.data, own if isinstance(own, dict) else {})
        if mapped := {uri: to for each in tables for uri, to in each.get("ref", {}).items()}:
            options["ref"] = [f"{uri}={self.path.parent / to}" for uri, to in mapped.items()]
        if "store" in options and "://" not in options["store"]:
            options["store"] = str(self.path.parent / options["store"])
        return options

    def catalog(self, folders: Iterable[Path], preferred: Iterable[Path] = ()) -> Catalog:
        return Catalog(folders, self.data.get("override"), str(self.path), preferred=preferred)

    @property
    def policy(self) -> Policy:
        tables = self.data.get("sources", {})
        return Policy({name: SourcePolicy(**table) for name, table in tables.items()})


def _dotted(tables: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Let `[override.solver.complete]` mean what `[override."solver.complete"]` does."""
    for name, table in tables.items():
        if not isinstance(table, dict):
            yield prefix + name, table
            continue
        members = {
            key: value
            for key, value in table.items()
            if key not in _OVERRIDABLE and isinstance(value, dict) and value.keys() & _OVERRIDABLE
        }
        yield from _dotted(members, f"{prefix}{name}.")
        if own := {key: value for key, value in table.items() if key not in members}:
            yield prefix + name, own


def _nearest() -> Path | None:
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / FILE_NAME).is_file():
            return Path(os.path.relpath(folder / FILE_NAME))
        if (folder / ".git").exists():
            break
    return None
