"""Reading the OLD and NEW arguments of `contract diff`: files, folders or git revisions."""

from functools import partial
from pathlib import Path

from wirevet.compat.revisions import export, work_tree
from wirevet.compat.sides import Side, read_sides
from wirevet.contracts.loading.definition import FILE_NAME
from wirevet.contracts.schema.references import References
from wirevet.model.errors import ContractError, WirevetError
from wirevet.text.quoting import printable

_Sides = dict[str, Side]


def read_operands(
    old: str, new: Path, scratch: Path, *, formats: bool, references: References | None = None
) -> tuple[_Sides, _Sides]:
    """Both sides by name. `scratch` receives a revision's files, and must outlive the sides."""
    if not old:  # an unset variable in CI, which would name the current folder
        raise WirevetError("OLD is empty; name a file, a folder or a git revision")
    read = partial(read_sides, formats=formats, references=references)
    new = new.parent if new.name == FILE_NAME else new
    if Path(old).exists():
        path: Path | None = Path(old)
        before, after = read(Path(old)), read(_existing(new))
    else:
        path = _from_revision(old, new, scratch)
        try:
            before = read(path) if path and _holds_any(path) else {}
        except ContractError as error:
            revision = printable(old.partition(":")[0])
            raise ContractError(str(error).replace(f"{scratch}/", f"{revision}:")) from None
        # A missing NEW is a removal only if the revision has that same path; otherwise a typo.
        is_removed = before and not _holds_any(new) and _in_revision(old, new) == new.resolve()
        after = {} if is_removed else read(_existing(new))
    if path and before and after and _is_single(path) and _is_single(new):
        before = dict(zip(after, before.values(), strict=True))  # whatever their names
    if len({each.entry is None for each in (*before.values(), *after.values())}) > 1:
        raise WirevetError("compare a schema with a schema, or contracts with contracts")
    return before, after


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
        problem = f"{printable(old)} is no file or folder, and cannot be read from git: {error}"
        raise WirevetError(problem) from None
    return copy


def _is_single(path: Path) -> bool:
    return path.is_file() or (path / FILE_NAME).is_file()


def _holds_any(path: Path) -> bool:
    return _is_single(path) or any(path.glob(f"*/{FILE_NAME}"))
