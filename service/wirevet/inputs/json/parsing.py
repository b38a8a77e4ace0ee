"""JSON bytes to values. What orjson refuses or would round goes to a slower parse that explains."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import itemgetter
from typing import Any, Literal

import orjson

from wirevet.inputs.frames import Frame, NonFinite, Parsed, Payload
from wirevet.inputs.json.non_finite import NonFiniteReader
from wirevet.model.verdicts import Finding
from wirevet.text.patterns import lazy_pattern
from wirevet.text.quoting import printable, quote
from wirevet.text.secrets import mask_secrets

MAX_DEPTH = 100


# An integer beyond 64 bits has 20 characters, its sign included, and one of these before it.
_BEFORE_A_VALUE = b"[,: \t\r\n\0"
_DIGITS_AS_ZERO = bytes(
    48 if c in b"-0123456789" else 32 if c in _BEFORE_A_VALUE else 46 for c in range(256)
)
_LONG_INTEGER = b" " + b"0" * 20
_BRACES_AS_BRACKETS = bytes.maketrans(b"{", b"[")
_ALL_BUT_OPENERS = bytes(c for c in range(256) if c not in b"[{\0")
_TOO_MANY_OPENERS = b"[" * (MAX_DEPTH + 1)

_OPENS = lazy_pattern(rb"(?:\xef\xbb\xbf)?\s*[\[{]")  # the brackets of colour codes nest nothing
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_ALL_BUT_BRACKETS = lazy_pattern(rf'(?:{_STRING}|[^"\[\]{{}}]++)++'.encode(), re.DOTALL)
_STRING_OR_ODD_NUMBER = lazy_pattern(
    rf"{_STRING}|(?P<odd>(?<![-\w.])(?:NaN|-?Infinity)"
    r"|(?<![\d.])(?:[1-9]|0\.)[\d.]*+[eE]\+?\d{3,}+|(?<![\d.])\d{300,}+)"
    r"|(?P<cut>(?:Na?|-?I(?:n(?:f(?:i(?:n(?:it?)?)?)?)?)?)\Z)",
    re.DOTALL,
)
_SURROGATE_ESCAPE = lazy_pattern(r"\\u[dD][89a-fA-F]")
_SURROGATE = lazy_pattern("[\ud800-\udfff]")


def parse_each(frames: Sequence[Frame]) -> Iterator[Parsed]:
    # One look at the whole batch is far cheaper than one at each message.
    plain = _is_plain(b"\0".join([raw for _, raw in frames if type(raw) is bytes]))
    for line, raw in frames:
        if type(raw) is not bytes:
            is_payload = type(raw) is Payload
            yield next(parse_payloads([(line, raw)])) if is_payload else (line, b"", raw, (), None)
            continue
        try:
            message = orjson.loads(raw) if plain else _load_exactly(raw)
        except orjson.JSONDecodeError:
            yield line, raw, *_parse_tolerantly(raw), None
        else:
            yield line, raw, message, (), None


def parse_payloads(frames: Sequence[Frame]) -> Iterator[Parsed]:
    """As `parse_each`, and faster where most frames have metadata."""
    bare = [(line, body.raw if type(body) is Payload else body) for line, body in frames]
    for (_, body), (line, raw, message, non_finite, _) in zip(
        frames, parse_each(bare), strict=True
    ):
        yield line, raw, message, non_finite, body.metadata if type(body) is Payload else None


def hides_nothing(frames: Sequence[Frame]) -> bool:
    """Whether these are bytes of which a parser can skip a part and miss only a number's size."""
    try:
        data = b"\0".join(map(itemgetter(1), frames))
        if not data.isascii():
            data.decode()
    except (TypeError, UnicodeDecodeError):
        return False
    return not _has_many_openers(data)


def _is_plain(data: bytes) -> bool:
    return not has_long_integer(data) and not _has_many_openers(data)


def has_long_integer(data: bytes) -> bool:
    """orjson silently turns an integer beyond 64 bits into a float."""
    digits = data.translate(_DIGITS_AS_ZERO)
    # From the right, because the search then skips ahead by the one byte that differs.
    return digits.rfind(_LONG_INTEGER) >= 0 or digits.startswith(_LONG_INTEGER[1:])


def _has_many_openers(data: bytes) -> bool:
    return _TOO_MANY_OPENERS in data.translate(_BRACES_AS_BRACKETS, _ALL_BUT_OPENERS)


def _load_exactly(raw: bytes) -> Any:
    message = orjson.loads(raw)
    return _too_deep(raw) or (json.loads(raw) if has_long_integer(raw) else message)


def _too_deep(raw: bytes) -> Finding | None:
    if (
        len(raw) <= MAX_DEPTH
        or not _OPENS.match(raw)
        or not _has_many_openers(raw.replace(b"\0", b""))
    ):
        return None
    depth = max(
        accumulate(1 if c in b"[{" else -1 for c in _ALL_BUT_BRACKETS.sub(b"", raw)), default=0
    )
    if depth <= MAX_DEPTH:
        return None
    return Finding("too_deep", "error", "", f"nested {depth} levels deep; the limit is {MAX_DEPTH}")


def _parse_tolerantly(raw: bytes) -> tuple[Any, Sequence[NonFinite]]:
    raw = raw.rstrip(b"\r\n")
    try:
        text = raw.decode("utf-8-sig")  # joined files leave a byte order mark in mid-stream
    except UnicodeDecodeError as error:
        return _undecodable(raw, error), ()
    if too_deep := _too_deep(raw):
        return too_deep, ()
    if text.startswith("{") and not text.rstrip().endswith("}"):
        return _unreadable(text), ()  # the commonest fault, which no parse could read
    numbers = NonFiniteReader()
    try:
        message = numbers.decode(text)
    except ValueError:
        return _unreadable(text), ()
    if _SURROGATE_ESCAPE.search(text):
        message = _without_lone_surrogates(message)
    return message, numbers.within(message)


def _without_lone_surrogates(value: Any) -> Any:
    """JavaScript writes one when it cuts an emoji in two. It is JSON, but cannot be UTF-8."""
    if type(value) is str:
        return _SURROGATE.sub("\ufffd", value)
    if type(value) is list:
        return [_without_lone_surrogates(item) for item in value]
    if type(value) is dict:
        return {_without_lone_surrogates(k): _without_lone_surrogates(v) for k, v in value.items()}
    return value


def completeness(data: bytes) -> Literal["complete", "open", "broken"]:
    """Whether `data` starts with a whole JSON value, or could still become one."""
    error = _syntax_error(data.decode(errors="replace"))
    if error is None or "after document" in error.msg:
        return "complete"
    return "open" if "end of data" in error.msg else "broken"


def _syntax_error(text: str) -> orjson.JSONDecodeError | None:
    """orjson's first complaint, other than about what the tolerant parse accepts."""

    def harmless(match: re.Match[str]) -> str:
        if match.lastgroup:
            return "0".ljust(len(match[0]))
        return _SURROGATE_ESCAPE.sub(r"\\u00", match[0])

    error = _complaint(text)
    if error is None or "end of data" in error.msg:
        return error
    return _complaint(_STRING_OR_ODD_NUMBER.sub(harmless, text))


def _complaint(text: str) -> orjson.JSONDecodeError | None:
    try:
        orjson.loads(text)
    except orjson.JSONDecodeError as error:
        return error.with_traceback(None)  # which would tie the whole batch into a cycle
    return None


def _undecodable(raw: bytes, error: UnicodeDecodeError) -> Finding:
    before = error.object[: error.start]
    if error.reason == "unexpected end of data" and completeness(before) == "open":
        return _truncated(before.decode())
    problem = f"byte 0x{error.object[error.start]:02X} at offset {error.start} is not UTF-8"
    if raw.startswith(b"\x1f\x8b"):
        problem = "the data is compressed with gzip"
    return Finding("invalid_json", "error", "", f"not JSON: {problem}")


def _truncated(text: str) -> Finding:
    message = f"cut short after {len(text):,} characters; it ends {_around(text, len(text))}"
    return Finding("truncated_json", "error", "", message)


def _unreadable(text: str) -> Finding:
    error = _syntax_error(text)
    opens_like_json = text.lstrip()[:1] in ("{", "[", '"')
    if error and "end of data" in error.msg and opens_like_json:
        return _truncated(text)
    if not text.strip():
        problem = "the message is empty"
    elif "\x1b" in text:
        problem = f"it holds a terminal escape sequence (ESC at column {text.index(chr(27)) + 1})"
    elif "\0" in text[:2]:
        problem = "it holds NUL bytes; UTF-16 needs a byte order mark"
    elif error is None or not opens_like_json:
        problem = f"plain text, {quote(text)}"
    else:
        problem = f"{_cause(text, error)} at {_place(error)}: {_around(text, error.pos)}"
    return Finding("invalid_json", "error", "", f"not JSON: {problem}")


def _cause(text: str, error: orjson.JSONDecodeError) -> str:
    if text.startswith(("'", "True", "False", "None", "nan", "inf"), error.pos):
        return "Python's spelling (write it with json.dumps)"
    if text.startswith("undefined", error.pos):
        return "JavaScript's spelling (write it with JSON.stringify)"
    if "after document" in error.msg and text[error.pos :].strip() == ",":
        return "a comma follows the message (JSON Lines has none)"
    if "after document" in error.msg:
        return "more follows the message (end each one with a line feed)"
    return error.msg


def _place(error: orjson.JSONDecodeError) -> str:
    return f"column {error.colno}" + (f" of its line {error.lineno}" if error.lineno > 1 else "")


def _around(text: str, position: int) -> str:
    """Masked before it is cut, since half a key no longer looks like one."""
    start = max(position - 400, 0)
    masked = mask_secrets(text[start : position + 400])
    middle = len(mask_secrets(text[start:position]))
    return ("…" if middle > 30 else "") + printable(masked[max(middle - 30, 0) : middle + 20])
