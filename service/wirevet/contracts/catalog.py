"""The available contracts, built-in and the user's own, looked up by name or by family."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from wirevet.contracts.built_in import BuiltIn, built_in
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.loading.definition import Definition
from wirevet.contracts.loading.folders import read_folder
from wirevet.contracts.loading.overrides import apply_overrides, in_family
from wirevet.contracts.selector import ContractSelector, LazyContract, unbound
from wirevet.model.errors import UnknownContractError
from wirevet.text.quoting import either, quote
from wirevet.text.suggestions import did_you_mean


class Catalog:
    """Finds and loads contracts, and compiles each when it is first needed.

    It resolves `extends` and applies the overrides of wirevet.toml. It never sees a message.
    """

    def __init__(
        self,
        folders: Iterable[Path] = (),
        overrides: dict[str, Any] | None = None,
        origin: str = "wirevet.toml",
        *,
        preferred: Iterable[Path] = (),
    ) -> None:
        """A user's contract replaces a built-in one of the same name, and is detected first.

        One in a `preferred` folder replaces either.
        """
        folders = list(folders)
        own = _by_name(each for folder in folders for each in read_folder(folder))
        own |= _by_name(each for folder in preferred for each in read_folder(folder, folders))
        self.own_names = list(own)
        entries = {name: LazyContract(resolve(each, own)) for name, each in own.items()}
        entries |= {name: each for name, each in built_in().items() if name not in own}
        self._abstract = {name for name, each in entries.items() if each.is_abstract}
        self._entries = {name: each for name, each in entries.items() if not each.is_abstract}
        if overrides:
            written = {name: each.definition for name, each in self._entries.items()}
            for name, each in apply_overrides(written, overrides, origin).items():
                if each.overridden_in:
                    self._entries[name] = LazyContract(each, entries[name].detection_rank)

    def compile_own(self) -> "Catalog":
        """Compile the user's own and overridden contracts now, to report their errors early."""
        for entry in self._entries.values():
            if not isinstance(entry, BuiltIn):
                for note in entry.contract.notes:
                    _warn(f"{entry.definition.path}: {note}")
        return self

    def accepting_retired(self) -> "Catalog":
        """The same contracts, for messages that were written before their version was retired."""
        other = copy(self)
        other._entries = {name: accepting_retired(each) for name, each in self._entries.items()}
        return other

    @property
    def names(self) -> list[str]:
        return sorted(self._entries)

    def entry(self, name: str) -> LazyContract:
        if name in self._abstract:
            raise UnknownContractError(f"{name} is abstract, and can only be extended")
        if name not in self._entries:
            hint = did_you_mean(name, self._entries)
            hint = hint or f"; choose from {either(self.names, 20)}"
            raise UnknownContractError(f"there is no contract {quote(name)}{hint}")
        return self._entries[name]

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def __getitem__(self, name: str) -> CompiledContract:
        return self.entry(name).contract

    def find(self, name: str) -> CompiledContract | None:
        """The contract that a summary update names, unless it has been removed since."""
        if not name:
            return unbound()
        return self._entries[name].contract if name in self else None

    def choose(self, name: str | None) -> ContractSelector:
        """A selector for one contract, for a family (a name prefix), or for all if no name."""
        members = [each for key, each in self._entries.items() if not name or in_family(key, name)]
        if name and (name in self._entries or not members):
            return ContractSelector(self[name])
        fallbacks = (each for each in members if name and each.definition.data.get("last_resort"))
        ranked = tuple(sorted(members, key=lambda each: each.detection_rank))
        return ContractSelector(None, tuple(members), next(fallbacks, None), ranked)


def _warn(text: str) -> None:
    """On stderr, unless the program has set up logging. No filter can make it an exception."""
    import logging

    logging.getLogger("wirevet").warning("wirevet: warning: %s", text)


def accepting_retired(entry: LazyContract) -> LazyContract:
    """A retired version that no longer has a schema stays retired."""
    definition = entry.definition
    table = definition.data.get("versioned", {})
    if not table.get("retired"):
        return entry
    retired = [each for each in table["retired"] if str(each) not in table.get("schemas", ())]
    deprecated = {
        n: day for n, day in table.get("deprecated", {}).items() if int(n) not in table["retired"]
    }
    table = table | {"retired": retired, "deprecated": deprecated}
    return LazyContract(replace(definition, data=definition.data | {"versioned": table}))


def _by_name(definitions: Iterable[Definition]) -> dict[str, Definition]:
    found: dict[str, Definition] = {}
    for definition in definitions:
        other = found.setdefault(definition.name, definition)
        if other.path.resolve() != definition.path.resolve():
            raise definition.error("name", f"{other.path} has the same name")
    return found


def resolve(
    definition: Definition,
    own: dict[str, Definition],
    descendants: tuple[Definition, ...] = (),
) -> Definition:
    """Merge in what a contract extends."""
    name = definition.data.get("extends")
    if name is None:
        return definition
    # A user's contract may extend the built-in one that it replaces.
    if name in own and name != definition.name:
        parent = own[name]
    elif name in built_in():
        parent = built_in()[name].written
    else:
        hint = did_you_mean(name, [*own, *built_in()])
        raise definition.error("extends", f"there is no contract {quote(name)}{hint}")
    if parent in descendants:
        raise definition.error("extends", "the contracts extend each other in a circle")
    return definition.extending(resolve(parent, own, (*descendants, definition)))
