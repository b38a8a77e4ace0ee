"""Editing JSON text one level at a time, while all that is not opened keeps its spelling.

A value here is a `str` of JSON text, or a dict or list of such values. The text must be JSON
that has been parsed before.
"""

import json
import re
from collections.abc import Callable
from typing import Any

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_SCALAR = rf'\s*+({_STRING}|[^\s,"\[\]{{}}]++)?'
_MEMBER = re.compile(rf"\s*+[{{,]\s*+({_STRING})\s*+:{_SCALAR}")
_ITEM = re.compile(rf"\s*+[\[,](?!\s*+\]){_SCALAR}")
_LINE_BREAK = re.compile(r"[\r\n]\s*+")  # a string cannot hold one unescaped
_skip = json.JSONDecoder(parse_float=len, parse_int=len).raw_decode
_quoted = json.encoder.encode_basestring


def opened(value: Any) -> Any:
    """An object as a dict and an array as a list. Anything else stays as it is."""
    if type(value) is not str or value[0] not in "{[":
        return value
    members: dict[str, str] = {}
    items: list[str] = []
    is_object, end = value[0] == "{", 0
    pattern, last = (_MEMBER, 2) if is_object else (_ITEM, 1)
    while match := pattern.match(value, end):
        text, end = match[last], match.end()
        if text is None:
            start, end = end, _skip(value, end)[1]
            text = value[start:end]
        if is_object:
            members[json.loads(match[1]) if "\\" in match[1] else match[1][1:-1]] = text
        else:
            items.append(text)
    return members if is_object else items


def walk(text: str, start: int, visit: Callable[[str | int, int, int | None], int | None]) -> int:
    """Show `visit` each member of the object or array at `start`, and give the offset after it.

    `visit` gets the key or index, the member's offset, and that of its value if it is an object or
    an array. If it walks that too, it returns the end, so that nothing is read twice.
    """
    is_object, end, index = text.startswith("{", start), start, 0
    pattern, last = (_MEMBER, 2) if is_object else (_ITEM, 1)
    while match := pattern.match(text, end):
        end = match.end()
        opens_at = end if match[last] is None else None
        step = json.loads(match[1]) if is_object else index
        walked = visit(step, end if match[1] is None else match.start(1), opens_at)
        if opens_at is not None:
            end = walked or _skip(text, end)[1]
        index += 1
    return text.find("}" if is_object else "]", end) + 1


def closed(value: Any) -> str:
    if type(value) is dict:
        members = [f"{_quoted(k)}:{v if type(v) is str else closed(v)}" for k, v in value.items()]
        return f"{{{','.join(members)}}}"
    return f"[{','.join(map(closed, value))}]" if type(value) is list else str(value)


def spelt(value: Any) -> str:
    """The text for a Python value."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def one_line(text: str) -> bytes:
    if "\n" in text or "\r" in text:
        text = _LINE_BREAK.sub("", text)
    return text.encode(errors="backslashreplace")  # a lone surrogate in a key was an escape
