"""Finding the contracts in a folder."""

from collections.abc import Iterable
from pathlib import Path

from wirevet.contracts.loading.bundled import bundled
from wirevet.contracts.loading.definition import FILE_NAME, Definition
from wirevet.model.errors import ContractError
from wirevet.text.suggestions import nearest


def read_folder(folder: Path, configured: Iterable[Path] = ()) -> list[Definition]:
    """`folder` is one contract's folder, or a folder of such folders.

    A contract in a `configured` folder, or a built-in one, may refer to its neighbours' files even
    when it is named alone.
    """
    if folder.name == FILE_NAME and folder.is_file():
        folder = folder.parent
    if not folder.is_dir():
        raise ContractError(f"there is no contracts folder {folder}")
    single = folder / FILE_NAME
    paths = [single] if single.is_file() else sorted(folder.glob(f"*/{FILE_NAME}"))
    for typo in () if single.is_file() else folder.glob("*/*.toml"):
        if not typo.with_name(FILE_NAME).exists() and nearest(typo.name, [FILE_NAME]):
            raise ContractError(f"{typo} would never be read; name it {FILE_NAME}")
    if not paths:
        raise ContractError(
            f"there is no {FILE_NAME} in {folder} or in a folder directly inside it"
        )
    parent = folder.resolve().parent if single.is_file() else None
    root = next((e for e in (*configured, bundled("schemas")) if e.resolve() == parent), folder)
    return [Definition.read(path, root) for path in paths]


def holds_no_contract(folder: Path) -> bool:
    """Whether it is a folder that waits for its first contract, not one with a misplaced one."""
    return folder.is_dir() and not any(folder.rglob("*.toml"))
