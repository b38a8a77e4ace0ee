"""Which contracts a command's arguments name."""

from pathlib import Path

from wirevet._settings import Settings
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.compiled import CompiledContract
from wirevet.model.errors import WirevetError
from wirevet.text.quoting import either, quote


def chosen_contracts(
    targets: tuple[str, ...], contracts: tuple[Path, ...], settings: Settings
) -> tuple[Catalog, list[str]]:
    """Each target is a folder of contracts, or the name of a contract or a family."""
    folders = [Path(each) for each in targets if "/" in each or Path(each).exists()]
    catalog = settings.catalog(contracts, preferred=folders)
    names = [
        name
        for name in catalog.names
        if any(
            catalog.entry(name).definition.path.resolve().is_relative_to(f.resolve())
            for f in folders
        )
    ]
    for target in targets:
        if Path(target) not in folders:
            selector = catalog.choose(target)
            names += [each.definition.name for each in selector.candidates] or [target]
    own = [name for name in catalog.names if name in catalog.own_names]
    return catalog, list(dict.fromkeys(names)) if targets else own or catalog.names


def one_contract(target: str, contracts: tuple[Path, ...], settings: Settings) -> CompiledContract:
    catalog, names = chosen_contracts((target,), contracts, settings)
    if len(names) != 1:
        choice = f"; choose from {either(names, 20)}" if names else ""
        raise WirevetError(f"{quote(target)} stands for {len(names)} contracts{choice}")
    return catalog[names[0]]
