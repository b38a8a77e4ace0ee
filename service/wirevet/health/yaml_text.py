"""Nested mappings as YAML. PyYAML takes 50 ms for 200 sources, during which no call is answered."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

# A word that no YAML version reads as anything but a string.
_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)\Z)[a-z][\w.-]*", re.ASCII | re.I)
# `<` and the backtick could end the Markdown block or its fence.
_SPECIAL = '"\\<`'
_LONGEST_KEY = 1000  # a longer one must be announced


def to_yaml(mapping: dict[str, Any]) -> str:
    return "".join(_lines(mapping, ""))


def in_line(mapping: dict[str, Any]) -> str:
    """The entries in flow style, without the braces around them."""
    entries = ((_string(key), _scalar(value)) for key, value in mapping.items())
    return ", ".join(f"{'? ' * (len(key) > _LONGEST_KEY)}{key}: {each}" for key, each in entries)


def _lines(mapping: dict[str, Any], indent: str) -> Iterator[str]:
    for key, value in mapping.items():
        name = _string(key)
        if len(name) > _LONGEST_KEY:
            name = f"? {name}\n{indent}"
        if isinstance(value, dict) and value:
            yield f"{indent}{name}:\n"
            yield from _lines(value, indent + "  ")
        else:
            yield f"{indent}{name}: {_scalar(value)}\n"


def _scalar(value: object) -> str:
    if isinstance(value, str):
        return _string(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(map(_scalar, value))}]"
    if isinstance(value, dict):
        return f"{{{in_line(value)}}}"
    text = "null" if value is None else repr(value)
    return text if "." in text else text.replace("e", ".0e")  # YAML 1.1 wants the dot


@lru_cache(maxsize=4096)
def _string(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    safe = (c if c.isprintable() and c not in _SPECIAL else _escape(ord(c)) for c in text)
    return f'"{"".join(safe)}"'


def _escape(code: int) -> str:
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"
