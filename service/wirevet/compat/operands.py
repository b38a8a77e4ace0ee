"""What OLD and NEW on the command line name."""

from pathlib import Path

from wirevet.compat.revisions import export, work_tree
from wirevet.compat.sides import Side, read_sides
from wirevet.contracts.definition import FILE_NAME
from wirevet.contracts.errors import ContractError, WirevetError
from wirevet.contracts.text import printable

_Sides = dict[str, Side]


def read_operands(old: str, new: Path, scratch: Path, *, formats: bool) -> tuple[_Sides, _Sides]:
    """Both sides by name. `scratch` receives a revision's files, and must outlive the sides."""
    if not old:  # an unset variable in CI, which would name the current folder
        raise WirevetError("OLD is empty; name a file, a folder or a git revision")
    new = new.parent if new.name == FILE_NAME else new
    if Path(old).exists():
        path: Path | None = Path(old)
        before, after = read_sides(Path(old), formats=formats), read_sides(new, formats=formats)
    else:
        path = _from_revision(old, new, scratch)
        try:
            before = read_sides(path, formats=formats) if path and _holds_any(path) else {}
        except ContractError as error:
            revision = printable(old.partition(":")[0])
            raise ContractError(str(error).replace(f"{scratch}/", f"{revision}:")) from None
        after = read_sides(new, formats=formats) if _holds_any(new) or not before else {}
    if path and before and after and _is_single(path) and _is_single(new):
        before = dict(zip(after, before.values(), strict=True))  # whatever their names
    if len({each.entry is None for each in (*before.values(), *after.values())}) > 1:
        raise WirevetError("compare a schema with a schema, or contracts with contracts")
    return before, after


def _from_revision(old: str, new: Path, scratch: Path) -> Path | None:
    revision, _, inside = old.partition(":")
    try:
        path = new
        if inside:  # as in git, it starts at the top unless it starts with a dot
            path = (Path() if inside.startswith(("./", "../")) else work_tree(Path())) / inside
            path = path.parent if path.name == FILE_NAME else path
        copy = export(revision, path, scratch)
        if not (copy and _holds_any(copy)) and path.resolve() != new.resolve():
            raise WirevetError("the revision has no schema or contract there")
    except WirevetError as error:
        problem = f"{printable(old)} is no file or folder, and cannot be read from git: {error}"
        raise WirevetError(problem) from None
    return copy


def _is_single(path: Path) -> bool:
    return path.is_file() or (path / FILE_NAME).is_file()


def _holds_any(path: Path) -> bool:
    return _is_single(path) or any(path.glob(f"*/{FILE_NAME}"))
