"""Showing a producer's values to people: short, printable, and free of secrets."""

import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from itertools import islice
from typing import Any

MASK = "[masked]"

# Keys with a well-known prefix, and whatever follows the usual labels for one. In JSON text, a
# word also starts after an escaped line end.
_SECRET = re.compile(
    r"(?:\b|(?<=\\[nrt]))(?:sk-[\w*-]{16,}|AIza[\w-]{20,}|ya29\.[\w.-]{20,}|key_[0-9a-f]{32,}"
    r"|(?:gh[pousr]|github_pat)_\w{30,}|hf_[A-Za-z0-9]{30,}|AKIA[A-Z0-9]{16})"
    r"|(?P<label>(?i:bearer |[?&]key="
    r"|(?:api[_-]?key|secret|password|(?:access|auth|refresh)[_-]?token)"
    r"\\?[\"']?\s?[=:]\s?\\?[\"']?))[\w.~+/-]{16,}"
)
# Whatever the pattern above matches holds one of these, which are far cheaper to look for.
_HINT_OF_A_SECRET = re.compile(
    r"sk-|aiza|ya29|key|gh._|github_pat|hf_|akia|bearer|secret|password|token"
)
_SECRET_FIELD = re.compile(
    r"(?i)(?:api[_-]?key|secret|password|authorization|(?:access|auth|refresh)[_-]?token)\Z"
)
_FORMULA = re.compile(r"(?![-+]?[\d.]+(?:[eE][-+]?\d+)?\Z)(?:\s*[-+=@]|[\t\r])")
_AS_JSON = json.JSONEncoder(ensure_ascii=False, default=str).encode
_ENOUGH_FOR_ANY_DOUBLE = Context(prec=400, rounding=ROUND_HALF_UP)


def mask_secrets(text: str) -> str:
    if len(text) < 19 or not _HINT_OF_A_SECRET.search(text.casefold()):
        return text
    return _SECRET.sub(lambda match: (match["label"] or "") + MASK, text)


def names_a_secret(field: str | int) -> bool:
    return isinstance(field, str) and _SECRET_FIELD.search(field[-20:]) is not None


def printable(text: str) -> str:
    """Spell out whatever a terminal would act on or hide."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def spreadsheet_safe(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe. Numbers stay numbers."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def excerpt(text: str, limit: int = 240) -> str:
    # Masking reads past the limit, so that a key is not cut to a length that escapes it.
    masked = mask_secrets(text[: limit + 200])
    is_whole = len(masked) <= limit and len(text) <= limit + 200
    return printable(masked if is_whole else masked[: limit - 1] + "…")


def quote(value: object, limit: int = 60) -> str:
    """A value as JSON would spell it, cut short if need be."""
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


def shortest(number: float) -> str:
    """A number as JavaScript prints it: 11.0 is `11`, and exponents start at 1e21 and 1e-7."""
    if not abs(number) <= sys.float_info.max:
        return "NaN" if number != number else "Infinity" if number > 0 else "-Infinity"
    if number % 1 == 0 and abs(number) < 2**53:
        return str(int(number))
    digits = Decimal(repr(float(number)) if abs(number) >= 1e21 else repr(number))
    digits = digits.normalize(_ENOUGH_FOR_ANY_DOUBLE)
    return format(digits, "f" if 1e-6 <= abs(number) < 1e21 else "e")


def fixed(number: float, decimals: int) -> str:
    """Round the exact binary value half up, as JavaScript's toFixed does."""
    if not abs(number) < 1e21:
        return shortest(number)
    if math.ldexp(number, decimals + 1) % 2 != 1:  # not a tie, so format() agrees
        return f"{number + 0.0:.{decimals}f}"
    step = Decimal(1).scaleb(-decimals)
    return format(Decimal(number).quantize(step, context=_ENOUGH_FOR_ANY_DOUBLE), "f")


def either(choices: Sequence[str], limit: int = 12) -> str:
    if len(choices) > limit:
        return f"{', '.join(choices[:limit])} or {len(choices) - limit} more"
    return " or ".join(filter(None, [", ".join(choices[:-1]), *choices[-1:]]))


def pointer(path: Iterable[str | int]) -> str:
    return "".join(
        [f"/{pointer_step(step[:1000] if isinstance(step, str) else step)}" for step in path]
    )


@lru_cache(maxsize=1024)
def pointer_step(step: str | int) -> str:
    return mask_secrets(str(step)).replace("~", "~0").replace("/", "~1")


def nearest(word: Any, choices: Iterable[Any]) -> str | None:
    """The choice that `word` is most likely a slip for."""
    if not isinstance(word, str) or len(word) > 100:
        return None
    names = (choice for choice in choices if isinstance(choice, str) and len(choice) <= 100)
    return _nearest(word, tuple(islice(names, 500)))


@lru_cache(maxsize=1024)
def _nearest(word: str, choices: tuple[str, ...]) -> str | None:
    from difflib import get_close_matches

    by_spelling = {squash(choice): choice for choice in choices if choice != word}
    close = get_close_matches(squash(word), by_spelling, n=1, cutoff=0.78)
    return by_spelling[close[0]] if close else None


def squash(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower() or name


def did_you_mean(word: Any, choices: Iterable[Any]) -> str:
    """A clause to append to a message, or nothing."""
    guess = nearest(word, choices)
    return f"; did you mean {quote(guess)}?" if guess else ""
