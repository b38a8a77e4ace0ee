"""Writing the files of a new contract, without harming those that are there."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wirevet.contracts.loading.definition import FILE_NAME
from wirevet.model.errors import WirevetError


def name_from(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-_") or "messages"


def refuse_to_hide(folder: Path, name: str) -> None:
    if not (folder / FILE_NAME).exists() and any(folder.glob(f"*/{FILE_NAME}")):
        raise WirevetError(
            f"a contract in {folder} would hide those in its folders; use --out {folder / name}"
        )


def refuse_to_overwrite(folder: Path, names: Iterable[str]) -> None:
    for path in (folder / name for name in names):
        if path.exists():
            raise WirevetError(f"{path} exists; choose another --out, or overwrite it with --force")


def write_files(folder: Path, files: dict[str, str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")
    except FileExistsError:
        raise WirevetError(f"cannot write to {folder}: it is not a folder") from None
    except OSError as error:
        raise WirevetError(f"cannot write to {folder}: {error.strerror}") from None


def json_text(value: Any, indent: str = "", label: str = "") -> str:
    """Whatever fits on a line stays on one, as a person would write it."""
    flat = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, dict | list) or not value or len(indent + label + flat) < 100:
        return label + flat
    inner = indent + "  "
    if isinstance(value, dict):
        parts = [json_text(each, inner, f"{json_text(key)}: ") for key, each in value.items()]
    else:
        parts = [json_text(each, inner) for each in value]
    return f"{label}{flat[0]}\n{inner}" + f",\n{inner}".join(parts) + f"\n{indent}{flat[-1]}"
