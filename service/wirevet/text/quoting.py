"""Quoting a producer's values in messages: short, printable and masked."""

import json
import re
from collections.abc import Sequence
from itertools import islice
from unicodedata import category, name

from wirevet.text.secrets import MASK, mask_secrets, names_a_secret

_FORMULA = re.compile(r"(?![-+]?[\d.]+(?:[eE][-+]?\d+)?\Z)(?:\s*[-+=@]|[\t\r])")
_AS_JSON = json.JSONEncoder(ensure_ascii=False, default=str).encode
_JOINERS = "\u200c\u200d\u180e"
_FULL_WIDTH_SPACE = "\u3000"
_REGION_FLAG = re.compile("\U0001f3f4[\U000e0030-\U000e0039\U000e0061-\U000e007a]{3,6}\U000e007f")


def printable(text: str) -> str:
    """Escape the characters that a terminal would act on or hide. The page's text.js does too."""
    if text.isprintable():
        return text
    flags = {at for each in _REGION_FLAG.finditer(text) for at in range(*each.span())}
    return "".join(
        c
        if c.isprintable() or at in flags or _is_writing(text, at)
        else c.encode("unicode_escape").decode()
        for at, c in enumerate(text)
    )


def is_printable(text: str) -> bool:
    return printable(text) == text


def _is_writing(text: str, at: int) -> bool:
    """A joiner shapes a script or an emoji. Amid ASCII it only hides, as in a misspelt key."""
    if text[at] in _JOINERS:
        return any(map(_can_be_joined, text[max(at - 1, 0) : at + 2]))
    return text[at] == _FULL_WIDTH_SPACE or _is_emoji(text[at])


def _can_be_joined(c: str) -> bool:
    return not c.isascii() and (category(c).startswith(("L", "M", "Nd", "So")) or _is_emoji(c))


def _is_emoji(c: str) -> bool:
    """By its block, since Python does not know those that are newer than itself."""
    return "\U0001f000" <= c <= "\U0001faff"


def spreadsheet_safe(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe. Numbers stay numbers."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def excerpt(text: str, limit: int = 240) -> str:
    # Masking reads past the limit, so that a key is not cut to a length that escapes it.
    masked = mask_secrets(text[: limit + 200])
    is_whole = len(masked) <= limit and len(text) <= limit + 200
    return printable(masked if is_whole else masked[: limit - 1] + "…")


def quote(value: object, limit: int = 60) -> str:
    """A value as JSON text, truncated to `limit` characters."""
    return excerpt(_AS_JSON(_head(value, 3)), limit)


def _head(value: object, depth: int) -> object:
    if isinstance(value, str):
        return value[:400]
    if isinstance(value, list):
        return [_head(item, depth - 1) for item in value[:20]] if depth else ["…"]
    if isinstance(value, dict):
        if not depth:
            return {"…": "…"}
        return {
            key[:400]: MASK
            if isinstance(item, str) and names_a_secret(key)
            else _head(item, depth - 1)
            for key, item in islice(value.items(), 20)
        }
    return value


def describe(value: object) -> str:
    """A value with its type, as in `the string "120"`."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "an array"
    if value is None or isinstance(value, bool):
        return quote(value)
    return f"the {'string' if isinstance(value, str) else 'number'} {quote(value)}"


def syntax_error(error: Exception) -> str:
    """Why a TOML or JSON file does not parse. It quotes one character: the rest may be a secret."""
    if isinstance(error, UnicodeDecodeError):
        line = error.object.count(b"\n", 0, error.start) + 1
        return f"line {line} is not UTF-8; save the file as UTF-8"
    text, at = getattr(error, "doc", None), getattr(error, "pos", 0)
    if text is None or not (found := text[at : at + 1]):
        return "the file is empty" if text == "" else str(error)
    if found in "]}" and text[:at].rstrip().endswith(","):
        return f"{error}; remove the comma before {quote(found)}"
    if "\\" in text[max(at - 2, 0) : at]:
        return f"{error}; in double quotes, write a backslash twice"
    character = "" if found.isascii() else f" ({name(found, 'unnamed').lower()})"
    return f"{error}; found {quote(found)}{character}"


def either(choices: Sequence[str], limit: int = 12) -> str:
    if len(choices) > limit:
        return f"{', '.join(choices[:limit])} or {len(choices) - limit} more"
    return " or ".join(filter(None, [", ".join(choices[:-1]), *choices[-1:]]))
