"""Reading the OLD and NEW arguments of `contract diff`: paths, git revisions or built-in names."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from wirevet.compat.revisions import export, revisions_in, work_tree
from wirevet.compat.sides import Side, read_sides, side_of
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.loading.definition import FILE_NAME
from wirevet.contracts.schema.references import References
from wirevet.model.errors import ContractError, WirevetError
from wirevet.text.quoting import printable
from wirevet.text.suggestions import did_you_mean

_Sides = dict[str, Side]
_RANGE = re.compile(r".*[^./]\.\.(?:[^./].*)?")


class Operands(NamedTuple):
    """The two sides of one comparison, each by the names of its contracts."""

    label: str
    """Of OLD."""
    old: _Sides
    new: _Sides


def read_operands(
    olds: Sequence[str],
    new: Path,
    scratch: Path,
    *,
    formats: bool,
    references: References | None = None,
) -> list[Operands]:
    """One for each OLD. `scratch` receives revisions' files, and must outlive the sides."""
    read = cache(partial(read_sides, formats=formats, references=references))
    new = new.parent if new.name == FILE_NAME else new
    if not olds:
        before = _built_in(after := read(_existing(new)))
        if not before:
            problem = f"{printable(str(new))} replaces no built-in contract"
            raise WirevetError(f"{problem}, so name OLD too: a file, a folder or a git revision")
        return [Operands("the built-in contracts", before, after)]
    labels = dict.fromkeys(each for old in olds for each in _expanded(old, new))
    return [
        Operands(each, *_read_pair(each, new, scratch / str(number), read))
        for number, each in enumerate(labels)
    ]


def _read_pair(
    old: str, new: Path, scratch: Path, read: Callable[[Path], _Sides]
) -> tuple[_Sides, _Sides]:
    if not old:  # an unset variable in CI, which would name the current folder
        raise WirevetError("OLD is empty; name a file, a folder or a git revision")
    # An override's folder may bear the built-in contract's name, and be NEW itself.
    if old in Catalog() and (not Path(old).exists() or Path(old).resolve() == new.resolve()):
        before, after, is_single = _built_in([old]), read(_existing(new)), True
        if not _is_single(new) and old not in after:
            raise WirevetError(f"{printable(str(new))} holds no contract called {old}")
    elif Path(old).exists():
        before, after, is_single = read(Path(old)), read(_existing(new)), _is_single(Path(old))
    else:
        path = _from_revision(old, new, scratch)
        try:
            before = read(path) if path and _holds_any(path) else {}
        except ContractError as error:
            revision = printable(old.partition(":")[0])
            raise ContractError(str(error).replace(f"{scratch}/", f"{revision}:")) from None
        # A missing NEW is a removal only if the revision has that same path; otherwise a typo.
        is_removed = before and not _holds_any(new) and _in_revision(old, new) == new.resolve()
        after, is_single = (
            {} if is_removed else read(_existing(new)),
            bool(path and _is_single(path)),
        )
    if before and after and is_single and _is_single(new):
        before = dict(zip(after, before.values(), strict=True))  # whatever their names
    if len({each.entry is None for each in (*before.values(), *after.values())}) > 1:
        raise WirevetError("compare a schema with a schema, or contracts with contracts")
    # Where one side has no override, the built-in contract is in force.
    return (
        _built_in(after.keys() - before.keys()) | before,
        _built_in(before.keys() - after.keys()) | after,
    )


def _built_in(names: Iterable[str]) -> _Sides:
    catalog = Catalog()
    return {name: side_of(catalog.entry(name)) for name in names if name in catalog}


def _expanded(old: str, new: Path) -> list[str]:
    """A range of commits stands for each revision of the path in it."""
    span, colon, inside = old.partition(":")
    if not _RANGE.fullmatch(span) or Path(old).exists():
        return [old]
    try:
        return [each + colon + inside for each in revisions_in(span, _in_revision(old, new))]
    except WirevetError as error:
        raise _unreadable(old, error) from None


def _unreadable(old: str, error: WirevetError) -> WirevetError:
    problem = f"{printable(old)} is no file or folder, and cannot be read from git: {error}"
    return WirevetError(problem + did_you_mean(old, Catalog().names))


def _existing(new: Path) -> Path:
    if not new.exists():
        missing = f"there is no file or folder {printable(str(new))}"
        raise WirevetError(f"{missing}; NEW is a path, and only OLD may be a git revision")
    return new


def _in_revision(old: str, new: Path) -> Path:
    """The path that OLD names. As in git, it starts at the top unless it starts with a dot."""
    if not (inside := old.partition(":")[2]):
        return new.resolve()
    path = (Path() if inside.startswith(("./", "../")) else work_tree(Path())) / inside
    return (path.parent if path.name == FILE_NAME else path).resolve()


def _from_revision(old: str, new: Path, scratch: Path) -> Path | None:
    try:
        path = _in_revision(old, new)
        copy = export(old.partition(":")[0], path, scratch)
        if not (copy and _holds_any(copy)) and path != new.resolve():
            raise WirevetError("the revision has no schema or contract there")
    except WirevetError as error:
        raise _unreadable(old, error) from None
    return copy


def _is_single(path: Path) -> bool:
    return path.is_file() or (path / FILE_NAME).is_file()


def _holds_any(path: Path) -> bool:
    return _is_single(path) or any(path.glob(f"*/{FILE_NAME}"))
