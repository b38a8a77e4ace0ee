"""wirevet's block in the Markdown sink."""

import re
from typing import Any

import yaml

from wirevet.contracts.text import printable
from wirevet.health.overview import Health
from wirevet.health.readings import RANK

BEGIN, END = "<!-- wirevet:begin -->", "<!-- wirevet:end -->"

# From the last opening marker before a closing one, so that a stray marker costs nobody's text.
_BLOCK = re.compile(f"{BEGIN}(?:(?!{BEGIN}).)*?{END}".encode(), re.DOTALL)
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_PLAIN = re.compile(r"[\w .,:/()%+-]*", re.ASCII)


def block_in(document: bytes) -> bytes | None:
    match = _BLOCK.search(document)
    return match and match[0]


def with_block(document: bytes, block: bytes) -> bytes:
    """Every byte outside the block is kept."""
    if match := _BLOCK.search(document):
        return document[: match.start()] + block + document[match.end() :]
    gap = b"" if not document else b"\n" if document.endswith(b"\n") else b"\n\n"
    return document + gap + block + b"\n"


def render(
    health: Health, destination: str, written_at: str | None, expires_at: str | None
) -> bytes:
    indicators = health["indicators"]
    validity = f" Unless refreshed, it says nothing after {expires_at}." if expires_at else ""
    lines = [BEGIN, f"## wirevet: {health['level']}", "", f"Written at {written_at}.{validity}", ""]
    if indicators:
        lines += ["| indicator | level | value | source | updated | reason |", "|---" * 6 + "|"]
    else:
        lines.append(_text(health.get("reason", "No data yet.")))
    for name, each in indicators.items():
        cells = (
            name,
            each["level"],
            each["display"],
            each["source"],
            each["updated_at"],
            each["reason"],
        )
        lines.append(f"| {' | '.join(_text(cell or '-') for cell in cells)} |")
    deciding: dict[str, Any] = max(
        indicators.values(), key=lambda each: RANK[each["level"]], default={}
    )
    result = {
        "representation": "binary",
        "value": int(health["level"] in ("green", "amber")),
        "updated_at": health["updated_at"],
        "source": deciding.get("source"),
    }
    status = {"stream_destination": destination, "result": result, "expires_at": expires_at}
    lines += ["", "```yaml", _yaml({"status": status, "indicators": indicators}) + "```", END]
    return "\n".join(lines).encode()


def _text(text: str) -> str:
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", printable(text))


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: Any, text: str) -> Any:
    style = None if _PLAIN.fullmatch(text) else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _represent_text)


def _yaml(document: dict[str, Any]) -> str:
    text: str = yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=1_000_000)
    # Both occur only inside double quotes, where an escape keeps them from ending the block.
    return text.replace("<", r"\x3C").replace("`", r"\x60")
