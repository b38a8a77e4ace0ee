"""The id under which `send` repeats a send that broke off, so that the service counts it once."""

import fcntl
import hashlib
import os
import secrets
import stat
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from wirevet.cli.inputs import STDIN

_KEPT_SECONDS = 30 * 86400


class SendId:
    """A random id, which stays in a file until the send is complete.

    The file's name stands for the inputs as they are now, so only the same send of the same files
    finds it. Sending files again after a complete send counts them again.
    """

    def __init__(self, files: Sequence[str], *settings: object) -> None:
        self.value = ""
        """Empty if the input cannot be recognised again, as with a pipe."""
        self._files = files
        self._settings = settings
        self._path: Path | None = None
        self._open = ExitStack()

    def __enter__(self) -> Self:
        # Without a folder to write to, or while the same send is running, there is no id.
        with suppress(OSError, RuntimeError):
            if name := self._name():
                self._claim(_folder() / name)
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def discard(self) -> None:
        if self._path:
            self._path.unlink(missing_ok=True)

    def _name(self) -> str | None:
        if not self._files or STDIN in self._files:
            return None
        facts = [(Path(name).resolve(), Path(name).stat()) for name in self._files]
        if not all(stat.S_ISREG(each.st_mode) for _, each in facts):
            return None
        identity = [(str(path), each.st_size, each.st_mtime_ns) for path, each in facts]
        return hashlib.sha256(ascii((identity, self._settings)).encode()).hexdigest()

    def _claim(self, path: Path) -> None:
        file = self._open.enter_context(path.open("a+"))
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not os.fstat(file.fileno()).st_nlink:  # the same send has just completed
            return
        file.seek(0)
        if not (value := file.read()):
            print(value := secrets.token_hex(16), end="", file=file, flush=True)
        self.value, self._path = value, path


def _folder() -> Path:
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    folder = state / "wirevet/unfinished-sends"
    folder.mkdir(parents=True, exist_ok=True)
    for each in folder.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - each.stat().st_mtime > _KEPT_SECONDS:
                each.unlink()
    return folder
