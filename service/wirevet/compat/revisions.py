"""Copying a file or a folder out of a git revision, without touching the work tree."""

import io
import os
import subprocess
from pathlib import Path, PurePosixPath

from wirevet.model.errors import WirevetError
from wirevet.text.quoting import excerpt, printable

_MOST_REVISIONS = 100


def export(revision: str, path: Path, destination: Path) -> Path | None:
    """Where the copy of `path` is, or None if the revision does not have it."""
    folder = next(each for each in path.resolve().parents if each.is_dir())
    top = work_tree(path if path.is_dir() else folder)
    commit = _git(top, "rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}")
    if not commit:
        raise WirevetError("git knows no such revision (a shallow clone may lack it)")
    commit = commit.strip()
    wanted = PurePosixPath(path.resolve().relative_to(top))
    listing = _git(top, "ls-tree", "-r", "-z", "--name-only", os.fsdecode(commit))
    files = [PurePosixPath(os.fsdecode(each)) for each in listing.split(b"\0") if each]
    if wanted in files:  # with whatever its `$ref`s may reach
        near = (each for each in files if each.is_relative_to(wanted.parent))
        files = [each for each in near if each.suffix in (".json", wanted.suffix)]
    else:
        files = [each for each in files if each.is_relative_to(wanted)]
    files = [each for each in files if "\n" not in str(each) and ".." not in each.parts]
    requests = b"".join(b"%s:%s\n" % (commit, os.fsencode(each)) for each in files)
    replies = io.BytesIO(_git(top, "cat-file", "--batch", "--follow-symlinks", stdin=requests))
    for file in files:
        *_, kind, size = replies.readline().split() or [b"", b""]
        if kind != b"blob":
            raise WirevetError(f"{printable(str(file))} is not a file in the repository")
        (destination / file).parent.mkdir(parents=True, exist_ok=True)
        (destination / file).write_bytes(replies.read(int(size) + 1)[:-1])
    copy = destination / wanted
    return copy if copy.exists() else None


def revisions_in(span: str, path: Path) -> list[str]:
    """For `A..B`: A, then the commits up to B that changed `path`, oldest first."""
    top = work_tree(path if path.is_dir() else next(x for x in path.parents if x.is_dir()))
    arguments = ("--reverse", "--abbrev-commit", "--end-of-options", span, "--", str(path))
    later = _git(top, "--literal-pathspecs", "rev-list", *arguments).decode().split()
    if len(later) > _MOST_REVISIONS:
        raise WirevetError(f"{len(later):,} commits change it; name at most {_MOST_REVISIONS}")
    return [span.partition("..")[0] or "HEAD", *later]


def work_tree(folder: Path) -> Path:
    top = _git(folder, "rev-parse", "--show-toplevel")
    return Path(os.fsdecode(top.rstrip(b"\n"))).resolve()


def _git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    """Run git and return its output, which is empty if it fails without a message."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise WirevetError("comparing with a revision needs git, which is not installed") from None
    if done.returncode and done.stderr:
        problem = excerpt(done.stderr.decode(errors="replace").splitlines()[0])
        raise WirevetError(f"git says: {problem.removeprefix('fatal: ')}")
    return done.stdout
