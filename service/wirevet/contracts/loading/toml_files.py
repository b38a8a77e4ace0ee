"""Reading a TOML file whose layout a JSON Schema describes."""

from functools import cache
from pathlib import Path
from typing import Any

import tomli  # tomllib, compiled: reading every contract is much of a command's start-up

from wirevet.contracts.schema.validate import Schema
from wirevet.model.errors import ContractError
from wirevet.text.pointers import steps_of
from wirevet.text.quoting import printable, syntax_error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ContractError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise ContractError(f"{path}: not valid TOML: {syntax_error(error)}") from None


def require_layout(data: dict[str, Any], layout: Path, label: str) -> None:
    """Raise a ContractError that names the key unless `data` matches the schema `layout`."""
    schema = _layout(layout)
    try:
        faults = [] if schema.is_valid(data) else schema.faults(data)
    except ValueError:
        raise ContractError(f"{label}: write dates and times as strings") from None
    if faults:
        # A misspelt key is also a missing one, and the misspelling is the better clue.
        fault = min(faults, key=lambda each: each.code != "unknown_field")
        more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
        raise ContractError(f"{label}: {_key(data, fault.path)}: {fault.message}{more}")


@cache
def _layout(path: Path) -> Schema:
    return Schema.from_file(path)


def _key(data: Any, pointer: str) -> str:
    key = ""
    for step in steps_of(pointer):
        if isinstance(data, list):
            key, data = f"{key}[{int(step) + 1}]", data[int(step)]
        else:
            key, data = f"{key}.{step}", data.get(step) if isinstance(data, dict) else None
    return printable(key).lstrip(".")
