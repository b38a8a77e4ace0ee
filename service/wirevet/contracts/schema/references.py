"""Where the schemas that a `$ref` names come from: local files and mappings, never the network."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from wirevet.model.errors import ContractError
from wirevet.text.quoting import syntax_error

Retriever = Callable[[str], Any]
References = Mapping[str, Any]
"""By URI, a schema or the path of its file. By the start of a URI, the path of a folder."""

_HOW_TO_MAP = "map its address to a local file (--ref, or `references`)"


def read_json(path: Path) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON")

    try:
        return json.loads(path.read_bytes(), parse_constant=refuse)
    except OSError as error:
        raise ContractError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise ContractError(f"{path}: not valid JSON: {syntax_error(error)}") from None


def from_mapping(references: References) -> Retriever:
    def retrieve(uri: str) -> Any:
        if (document := _mapped(uri, references)) is None:
            raise ContractError(f"wirevet never fetches a schema; {_HOW_TO_MAP}")
        return document

    return retrieve


def from_folder(root: Path, references: References, beside: References) -> Retriever:
    """What the user maps, else a file under `root`: by its path, its `$id`, or as in `beside`."""
    folder = root.resolve()

    def retrieve(uri: str) -> Any:
        if (document := _mapped(uri, references)) is not None:
            return document
        parts = urlsplit(uri)
        if parts.scheme == "file":
            path = Path(unquote(parts.path)).resolve()
            if not path.is_relative_to(folder):
                raise ContractError(f"it lies outside {root}")
            return read_json(path)
        if (document := _having_id(uri, folder)) is not None:
            return document
        with suppress(ContractError):
            if (document := _mapped(uri, beside)) is not None:
                return document
        problem = f"wirevet never fetches a schema, and no file in {root} has that $id"
        raise ContractError(f"{problem}; {_HOW_TO_MAP}")

    return retrieve


def neighbours(document: Any, path: Path) -> References:
    """A relative `$ref` under an https `$id` is a remote address, but means the file next door."""
    folder, slash, _ = _id_of(document).rpartition("/")
    return {folder + slash: path.parent} if "://" in folder else {}


def _mapped(uri: str, references: References) -> Any:
    for address in sorted(references, key=len, reverse=True):
        target, start = references[address], address.removesuffix("#")
        if isinstance(target, PathLike) and Path(target).is_dir():
            rest = uri.removeprefix(start)
            if rest != uri and (start.endswith(("/", ":")) or rest.startswith("/")):
                return read_json(_within(Path(target), unquote(rest).lstrip("/")))
        elif unquote(uri) == unquote(start):
            return read_json(Path(target)) if isinstance(target, PathLike) else target
    return None


def _within(folder: Path, name: str) -> Path:
    path = folder / name
    if not path.is_file() and (folder / f"{name}.json").is_file():
        path = folder / f"{name}.json"
    if not path.resolve().is_relative_to(folder.resolve()):
        raise ContractError(f"it lies outside {folder}")
    return path


def _having_id(uri: str, folder: Path) -> Any:
    """Schemas often name each other by an https `$id` although they lie side by side."""
    for path in sorted(folder.glob("*.json")) + sorted(folder.glob("*/*.json")):
        if path.is_file() and path.resolve().is_relative_to(folder):
            with suppress(ContractError, OSError):  # an example of a bad message, perhaps
                document = read_json(path) if uri.encode() in path.read_bytes() else None
                if _id_of(document) == uri:
                    return document
    return None


def _id_of(document: Any) -> str:
    own = document.get("$id", document.get("id")) if isinstance(document, dict) else None
    return own.removesuffix("#") if isinstance(own, str) else ""
