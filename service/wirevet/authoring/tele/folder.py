"""Writing the contract's folder. Edited files are kept, and the mapping is only appended to."""

import hashlib
from pathlib import Path

from wirevet.authoring.tele.documents import read_text
from wirevet.authoring.tele.places import EXAMPLE, MappingEntry, read_entries
from wirevet.contracts.loading.definition import FILE_NAME
from wirevet.model.errors import WirevetError

MAPPING_FILE = "mapping.txt"

_DIGESTS_FILE = "imported.sha256"
_MAPPING_HEAD = f"""\
# Where events hold each record's value, one place a line. Import again after a change.
# The form is RECORD = EVENT_TYPE:path, or RECORD = EVENT_TYPE/kind:path for one data.kind:
#   {EXAMPLE}
# This file is yours. An import only ever adds lines to it.
"""


class OutputFolder:
    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise WirevetError(f"cannot write to {path}: it is not a folder")
        if not (path / FILE_NAME).exists() and any(path.glob(f"*/{FILE_NAME}")):
            raise WirevetError(
                f"a contract in {path} would hide those in its folders; use --out {path / 'tele'}"
            )
        self.path = path
        self.mapping = path / MAPPING_FILE

    def entries(self) -> list[MappingEntry]:
        return read_entries(self._read(MAPPING_FILE), str(self.mapping))

    def write(self, files: dict[str, str], mapping_lines: list[str], *, force: bool) -> None:
        digests = self._read(_DIGESTS_FILE).split("\n")
        for name, text in files.items():
            old = self._read(name)
            if old not in ("", text) and _digest(name, old) not in digests and not force:
                raise WirevetError(
                    f"{self.path / name} is not as an import left it; "
                    "choose another --out, or overwrite it with --force"
                )
        mapping = self._read(MAPPING_FILE)
        present = {line.partition("  #")[0].strip() for line in mapping.split("\n")}
        lines = [x for x in dict.fromkeys(mapping_lines) if x.partition("  #")[0] not in present]
        record = "".join(f"{_digest(*each)}\n" for each in files.items())
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            if lines or not mapping:
                self._append("\n".join(["" if mapping else _MAPPING_HEAD, *lines, ""]))
            for name, text in (files | {_DIGESTS_FILE: record}).items():
                (self.path / name).write_text(text, "utf-8")
        except OSError as error:
            raise WirevetError(f"cannot write to {self.path}: {error.strerror}") from None

    def _append(self, text: str) -> None:
        with self.mapping.open("a+b") as file:
            file.seek(0)
            encoding = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(file.read(2))
            file.write(text.encode(encoding or "utf-8"))

    def _read(self, name: str) -> str:
        path = self.path / name
        return read_text(path).replace("\r\n", "\n") if path.exists() else ""


def _digest(name: str, text: str) -> str:
    return f"{hashlib.sha256(text.encode()).hexdigest()}  {name}"
