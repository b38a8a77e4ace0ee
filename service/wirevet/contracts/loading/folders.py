"""Finding the contracts in a folder."""

from pathlib import Path


def holds_no_contract(folder: Path) -> bool:
    """Whether it is a folder that waits for its first contract, not one with a misplaced one."""
    return folder.is_dir() and not any(folder.rglob("*.toml"))
