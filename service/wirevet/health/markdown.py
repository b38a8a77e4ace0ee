"""wirevet's block in the Markdown sink."""

import re

from wirevet.health.yaml_text import to_yaml
from wirevet.model.health import RANK, Health
from wirevet.text.quoting import printable
from wirevet.text.times import timestamp

BEGIN, END = "<!-- wirevet:begin -->", "<!-- wirevet:end -->"

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def block_span(document: bytes) -> tuple[int, int] | None:
    """From the last opening marker before a closing one, so that a stray marker costs no text."""
    begin, end = BEGIN.encode(), END.encode()
    first = document.find(begin)
    stop = document.find(end, first) if first >= 0 else -1
    return (document.rfind(begin, first, stop), stop + len(end)) if stop >= 0 else None


def with_block(document: bytes, block: bytes) -> bytes:
    """Every byte outside the block is kept."""
    if span := block_span(document):
        return document[: span[0]] + block + document[span[1] :]
    gap = b"" if not document else b"\n" if document.endswith(b"\n") else b"\n\n"
    return document + gap + block + b"\n"


def render(
    health: Health, destination: str, written_at: str | None, expires_at: str | None
) -> bytes:
    indicators = health.indicators
    validity = f" Unless refreshed, it says nothing after {expires_at}." if expires_at else ""
    lines = [BEGIN, f"## wirevet: {health.level}", "", f"Written at {written_at}.{validity}", ""]
    if indicators:
        lines += ["| indicator | level | value | source | updated | reason |", "|---" * 6 + "|"]
    else:
        lines.append(markdown_text(health.reason or "No data yet."))
    for name, each in indicators.items():
        updated = timestamp(each.updated_at)
        cells = (name, each.level, each.display, each.source, updated, each.reason)
        lines.append(f"| {' | '.join(markdown_text(cell or '-') for cell in cells)} |")
    deciding = max(indicators.values(), key=lambda each: RANK[each.level], default=None)
    result = {
        "representation": "binary",
        "value": int(health.level in ("green", "amber")),
        "updated_at": timestamp(health.updated_at),
        "source": deciding and deciding.source,
    }
    status = {"stream_destination": destination, "result": result, "expires_at": expires_at}
    document = {"status": status, "indicators": health.to_dict()["indicators"]}
    lines += ["", "```yaml", to_yaml(document) + "```", END]
    return "\n".join(lines).encode()


def markdown_text(text: str) -> str:
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", printable(text))
