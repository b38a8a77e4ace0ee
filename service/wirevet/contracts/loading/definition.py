"""A contract as written: its TOML, with what it extends and the user's overrides merged in."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from wirevet.contracts.loading.toml_files import read_toml, require_layout
from wirevet.model.errors import ContractError
from wirevet.text.quoting import quote

FORMAT_VERSION = 2
FILE_NAME = "contract.toml"

_LAYOUT = Path(__file__).with_name("contract.schema.json")
_SINCE_FORMAT_2 = ("block", "codes", "exempt", "markers", "migration", "private", "request")
_NOT_INHERITED = ("abstract", "description", "detect", "guess", "last_resort", "extends")


@dataclass(frozen=True)
class Definition:
    """The parsed TOML of one contract and where it came from, before it is compiled."""

    data: dict[str, Any]
    path: Path
    """The contract.toml."""
    root: Path
    """The folder that no `$ref` may leave."""
    parent: "Definition | None" = None
    overridden_in: str | None = None

    @classmethod
    def read(cls, path: Path, root: Path) -> "Definition":
        data = read_toml(path)
        version = data.get("format_version")
        if type(version) is int and version > FORMAT_VERSION:
            raise ContractError(
                f"{path}: format_version {version} needs a newer wirevet; "
                f"this one reads {FORMAT_VERSION}"
            )
        _spell_dates(data)
        require_layout(data, _LAYOUT, str(path))
        for key in _SINCE_FORMAT_2 if version == 1 else ():
            if key in data:
                raise ContractError(f"{path}: {key}: this key needs format_version = 2")
        in_tables = [("versioned", data.get("versioned", {}))]
        in_tables += [(f"rule {each['code']}", each) for each in data.get("rule", ())]
        for name, table in in_tables if version == 1 else ():
            for key in sorted(table.keys() & {"deprecated", "retired", "versions"}):
                raise ContractError(f"{path}: {name}.{key}: this key needs format_version = 2")
        return cls(data, path, root)

    @property
    def name(self) -> str:
        return str(self.data["name"])

    @property
    def description(self) -> str:
        return str(self.data.get("description", ""))

    @property
    def abstract(self) -> bool:
        return bool(self.data.get("abstract"))

    @property
    def versions(self) -> list[int]:
        """Those that have a schema."""
        listed = self.data.get("versioned", {}).get("schemas", [self.data.get("version", 1)])
        return list(map(int, listed))

    @property
    def lineage(self) -> list["Definition"]:
        """This contract, then those that it extends."""
        return [self, *(self.parent.lineage if self.parent else ())]

    def extending(self, parent: "Definition") -> "Definition":
        own = () if parent.name == self.name else _NOT_INHERITED  # a replacement keeps them
        inherited = {key: value for key, value in parent.data.items() if key not in own}
        return replace(self, data=merge(inherited, self.data), parent=parent)

    def locate(self, file: str, key: str, *, or_folder: bool = False) -> tuple[Path, Path]:
        """Find a file that the contract or an ancestor names. Returns its path and `root`."""
        for definition in self.lineage:
            path = definition.path.parent / file
            if not path.resolve().is_relative_to(definition.root.resolve()):
                raise self.error(key, f"{quote(file)} lies outside {definition.root}")
            if path.is_file() or (or_folder and path.is_dir()):
                return path, definition.root
        raise self.error(key, f"there is no file {quote(file)} in {self.path.parent}")

    @cached_property
    def files(self) -> dict[str, str]:
        paths = [self.path, *sorted(self.path.parent.glob("*.json"))]
        return {
            path.name: path.read_text("utf-8-sig", "replace") for path in paths if path.is_file()
        }

    def error(self, key: str, problem: object) -> ContractError:
        where = (
            f"{self.path}, as {self.overridden_in} changes it" if self.overridden_in else self.path
        )
        return ContractError(f"{where}: {key}: {problem}")


def _spell_dates(data: dict[str, Any]) -> None:
    """A date of deprecation may also be written as TOML's own, without quotes."""
    match data:
        case {"versioned": {"deprecated": dict(days)}}:
            days |= {version: str(day) for version, day in days.items() if type(day) is date}


def merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Merge tables by key and indicators by name, replace migrations, and join rules."""
    merged = base | changes
    for key in base.keys() & changes.keys():
        old, new = base[key], changes[key]
        if isinstance(old, dict) and isinstance(new, dict):
            merged[key] = merge(old, new)
        elif key == "indicator":
            by_name = merge(*({each["name"]: each for each in side} for side in (old, new)))
            merged[key] = list(by_name.values())
        elif key == "migration" and isinstance(old, list) and isinstance(new, list):
            replaced = [each["from"] for each in new]
            merged[key] = [each for each in old if each["from"] not in replaced] + new
        elif (
            key in ("rule", "discriminator", "exempt", "step", "retired", "private")
            and isinstance(old, list)
            and isinstance(new, list)
        ):
            merged[key] = old + new
    return merged
