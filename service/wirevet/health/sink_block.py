"""Finding wirevet's block in a Markdown file that others edit too.

An edit or an archiving doctor can strand a marker, so the markers alone prove nothing: only
lines that have the shape of ours are ever replaced.
"""

import re

BEGIN, END = "<!-- wirevet:begin -->", "<!-- wirevet:end -->"

_LEVEL = "(?:green|amber|red|unknown)"
_GAP = r"(?:[ \t\r]*+\n)*+"
_REST = r"[^\n]*+(?:\n|\Z)"
_TABLE = (
    rf"\| indicator +\| level {_REST}(?:\|[ |:-]++\r?\n)?+"
    rf"(?:\| [^|\n]++\| {_LEVEL}(?: \(muted\))? +\|{_REST})*+{_GAP}"
)
_LISTS = rf"(?:- (?:Also {_LEVEL}|Without data): {_REST}{_GAP})*+"
_YAML_START = r"```yaml\r?\nstatus:\r?\n  stream_destination:"
_YAML = rf"{_YAML_START}{_REST}(?:(?:indicators:|  ++[^\s*+-]){_REST})*+(?:``` *+\r?\n)?+"
_HEAD = (
    rf"{BEGIN}{_GAP}## wirevet: {_LEVEL}\b{_REST}{_GAP}(?:Written at {_REST}{_GAP})?+"
    rf"(?:{_TABLE}|{_REST}{_GAP}(?={_LISTS}{_YAML_START}))?+{_LISTS}(?:{_YAML})?+"
)
_WHOLE = re.compile(rf"(?:{_HEAD}|{BEGIN})\s*+{END}".encode())
_WITHOUT_END = re.compile(_HEAD.encode())
_WITHOUT_BEGIN = re.compile(rf"{_YAML}\s*+{END}".encode())


def block_span(document: bytes) -> tuple[int, int] | None:
    """Of the first whole block, or of two markers that keep a place for it."""
    whole = _WHOLE.search(document)
    return whole.span() if whole else None


def with_block(document: bytes, block: bytes) -> bytes:
    """Every byte that is not ours is kept. What is left of a broken block goes, as it is stale."""
    if span := block_span(document):
        return document[: span[0]] + block + document[span[1] :]
    if head := _WITHOUT_END.search(document):
        rest = _WITHOUT_BEGIN.sub(b"", document[head.end() :], count=1)
        return document[: head.start()] + block + (b"\n\n" if rest else b"\n") + rest
    if tail := _WITHOUT_BEGIN.search(document):
        return document[: tail.start()] + block + document[tail.end() :]
    gap = b"" if not document else b"\n" if document.endswith(b"\n") else b"\n\n"
    return document + gap + block + b"\n"
