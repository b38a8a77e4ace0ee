"""Finding TELE records, and reading what each says of its fields and thresholds."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wirevet.authoring.tele.fields import Field, field_keys, kind_of, read_field, slug
from wirevet.authoring.tele.markdown import MarkdownTable, label, plain, read_page
from wirevet.inputs.encoding import Decoder
from wirevet.model.errors import WirevetError

_ID = re.compile(r"(?ai)\bTELE-\d+(?![a-z0-9])")
_FIELD_KEYS = ("field", "fields", "field(s)", "property")


class ThresholdRow(NamedTuple):
    line: int
    level: str
    condition: str
    meaning: str
    is_context: bool = False
    """Whether `level` is a seed's stage rather than a severity."""


@dataclass
class Record:
    """One TELE page: a metric's id, fields and threshold rows."""

    id: str
    title: str
    file: Path
    fields: list[Field]
    rows: list[ThresholdRow]
    group: str
    """The name of the object that holds the fields, if each has a description of its own."""
    place: str
    """Where the dashboard keeps it, which hints at where an event does."""

    @property
    def number(self) -> str:
        return self.id.removeprefix("TELE-")

    @property
    def name(self) -> str:
        return self.group or _name(self.file, self.title)


def read_records(paths: Iterable[Path]) -> tuple[list[Record], list[Path]]:
    """The records in order of id, and the other Markdown files that the folders hold."""
    records: dict[str, Record] = {}
    skipped = []
    for path in paths:
        files = [path]
        if path.is_dir():
            files = sorted(x for x in path.rglob("*") if x.suffix.lower() == ".md" and x.is_file())
        found = {file: read_record(read_text(file), file) for file in files}
        if not any(found.values()):
            what = "holds no" if path.is_dir() else "is not a"
            raise WirevetError(f"{path} {what} TELE record: a Markdown page with a table of its ID")
        for file, record in found.items():
            if record is None:
                skipped.append(file)
            elif not (first := records.setdefault(record.id, record)).file.samefile(file):
                raise WirevetError(f"{first.file} and {file} are both {record.id}; leave one out")
    return sorted(records.values(), key=lambda record: int(record.number)), skipped


def read_text(path: Path) -> str:
    decoder = Decoder()
    try:
        return (decoder.feed(path.read_bytes()) + decoder.finish()).decode()
    except OSError as error:
        raise WirevetError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise WirevetError(f"cannot read {path}: it is not UTF-8 text; save it as that") from None


def read_record(text: str, file: Path) -> Record | None:
    page = read_page(text)
    identity = _entries(page.tables, "identity") or _entries(page.tables)
    found = _ID.search(identity.get("id", page.title))
    if not found or not page.tables:
        return None
    number = found[0].upper()
    title = plain(identity.get("name", "")) or page.title.rpartition("]")[2].strip()
    cells = _entries(page.tables, "format") or _entries(page.tables, "specification")
    location = _entries(page.tables, "schema")
    named = (each[key] for each in (location, cells) for key in _FIELD_KEYS if key in each)
    keys = field_keys(next(named, "")) or [_name(file, title)]
    members = []
    if kind_of(cells.get("type", "")) == "any":
        members = list(_members(number, page.tables))
    fields = members or [read_field(number, key, cells) for key in keys]
    group = (keys[0] if len(keys) == 1 else _name(file, title)) if members else ""
    place = next((cell for key, cell in location.items() if key.startswith("path")), "")
    return Record(number, title, file, fields, list(_rows(page.tables)), group, place)


def _name(file: Path, title: str) -> str:
    rest = _ID.sub("", file.stem) if _ID.match(file.stem) else ""
    return slug(rest) or slug(title) or "metric"


def _entries(tables: list[MarkdownTable], heading: str = "") -> dict[str, str]:
    """The keys and values of two-column tables. Of a key that repeats, the first counts."""
    entries: dict[str, str] = {}
    for table in tables:
        if len(table.header) == 2 and (not heading or table.is_under(heading)):
            for _, (key, value) in table.lines:
                entries.setdefault(label(key), value)
    return entries


def _members(record: str, tables: list[MarkdownTable]) -> Iterator[Field]:
    seen = set()
    for table in tables:
        is_specification = table.is_under("format") or table.is_under("specification")
        if is_specification and {"field", "type"} <= set(table.header):
            for line in table.lines:
                cells = dict(zip(table.header, line.cells, strict=True))
                for key in field_keys(cells["field"]):
                    if key not in seen:
                        seen.add(key)
                        yield read_field(record, key, cells)


def _rows(tables: list[MarkdownTable]) -> Iterator[ThresholdRow]:
    for table in tables:
        first, *others = table.header
        if "condition" in others and (table.is_under("threshold") or first == "level"):
            for number, cells in table.lines:
                row = dict(zip(table.header, cells, strict=True))
                meaning = plain(row.get("meaning", ""))
                yield ThresholdRow(
                    number, plain(cells[0]), row["condition"], meaning, first == "context"
                )
