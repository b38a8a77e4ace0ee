"""Patterns as JavaScript reads them, respelt where the validator's engine is stricter."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

import jsonschema_rs

BACKTRACK_LIMIT = 100_000
_SIZE_LIMIT = 64 * 1024 * 1024  # \p{L}{1,255} alone is over the default

LINEAR = jsonschema_rs.RegexOptions(size_limit=_SIZE_LIMIT)
BACKTRACKING = jsonschema_rs.FancyRegexOptions(BACKTRACK_LIMIT, size_limit=_SIZE_LIMIT)
"""For lookaround and backreferences. A value that the limit leaves in doubt is not valid."""

_HIGH, _LOW = r"\\u[dD][89abAB][0-9a-fA-F]{2}", r"\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_ESCAPE = (
    rf"{_HIGH}{_LOW}|\\(?:x[0-9a-fA-F]{{2}}|u[0-9a-fA-F]{{4}}|[ux]\{{[0-9a-fA-F]{{1,6}}\}}"
    r"|c[A-Za-z]|[pP](?:\{[^}]*\}|[LMNPSZC])|0[0-7]{0,2}|.)"
)
_TOKEN = re.compile(
    rf"(?P<astral>(?:\[{_HIGH}-{_HIGH}\]|{_HIGH})\[{_LOW}-{_LOW}\]|\[{_HIGH}-{_HIGH}\]{_LOW})"
    r"|(?P<set>\[(?:[^\]\\]|\\.)*\])"
    # \A and \z are anchors in most other languages, and nobody writes them for the letters.
    r"|(?P<kept>\{[0-9]+(?:,[0-9]*)?\}|\\[1-9bBAz]|\\k<\w+>)"
    rf"|(?P<end>\\Z)|(?P<one>{_ESCAPE}|[{{}}\]])",
    re.DOTALL,
)
_MEMBER = re.compile(rf"\\[1-3][0-7]{{2}}|\\[1-7][0-7]?|{_ESCAPE}|.", re.DOTALL)
_CLASS = re.compile(r"\\(?:[dDsSwW]|[pP].+)")
_CONTROLS = {"b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13}
_SURROGATES = range(0xD800, 0xE000)
_ANYTHING, _NOTHING = r"[\s\S]", r"[^\s\S]"


@lru_cache(maxsize=1024)
def respelt(pattern: str) -> str:
    """The same pattern, in a spelling that both JavaScript and the validator read alike."""
    return _TOKEN.sub(_token, pattern)


@lru_cache(maxsize=256)
def matcher(pattern: str, *, negated: bool = False) -> Callable[[str], bool]:
    """For a pattern that is respelt. At the limit, both it and its negation say no."""
    schema = {"not": {"pattern": pattern}} if negated else {"pattern": pattern}
    for options in (LINEAR, BACKTRACKING):
        try:
            return jsonschema_rs.validator_for(schema, pattern_options=options).is_valid
        except ValueError:
            continue
    return lambda _: negated


def gives_up(pattern: str, text: str) -> bool:
    return not matcher(pattern)(text) and not matcher(pattern, negated=True)(text)


def _token(match: re.Match[str]) -> str:
    text = match[0]
    if match.lastgroup == "astral":  # a range of characters, written as UTF-16
        high, low = (re.findall(half, text) for half in (_HIGH, _LOW))
        return f"[{chr(_code(high[0] + low[0]))}-{chr(_code(high[-1] + low[-1]))}]"
    if match.lastgroup == "set":
        negated = text.startswith("[^")
        if members := "".join(_members(_MEMBER.findall(text[1 + negated : -1]))):
            return f"[{'^' * negated}{members}]"
        return _ANYTHING if negated else _NOTHING
    if match.lastgroup == "end":
        return "$"
    if match.lastgroup == "kept" or _CLASS.fullmatch(text):
        return text
    return _NOTHING if _code(text) in _SURROGATES else _literal(text, "\\^$.|?*+()[]{}")


def _members(tokens: list[str]) -> Iterator[str]:
    special, position = "\\^-[]", 0
    while position < len(tokens):
        first, dash, last = (*tokens[position : position + 3], "", "")[:3]
        is_range = dash == "-" and bool(last)
        position += 3 if is_range else 1
        if is_range and not _CLASS.fullmatch(first) and not _CLASS.fullmatch(last):
            if _code(first) in _SURROGATES and _code(last) in _SURROGATES:
                continue
            first = r"\ue000" if _code(first) in _SURROGATES else first
            last = r"\ud7ff" if _code(last) in _SURROGATES else last
            yield f"{_literal(first, special)}-{_literal(last, special)}"
        elif first == "-" and not is_range and position == len(tokens):
            yield first
        else:  # beside a class, as in [\w-.], a dash is only a dash
            for each in (first, dash, last) if is_range else (first,):
                if _CLASS.fullmatch(each):
                    yield each
                elif _code(each) not in _SURROGATES:
                    yield _literal(each, special)


def _literal(token: str, special: str) -> str:
    if re.fullmatch(r"\\(?:x\w\w|u\w{4}|[tnvfr/])", token):
        return token
    character = chr(_code(token))
    if character in special:
        return f"\\{character}"
    return f"\\x{ord(character):02x}" if character < " " else character


def _code(token: str) -> int:
    """The character that a token stands for."""
    if len(token) == 1:
        return ord(token)
    kind, rest = token[1], token[2:]
    if kind in "01234567":
        return int(token[1:], 8)
    if not rest:
        return _CONTROLS.get(kind, ord(kind))
    if kind == "c":
        return ord(rest) % 32
    if len(rest) == 10:
        return 0x10000 + ((int(rest[:4], 16) & 0x3FF) << 10) + (int(rest[6:], 16) & 0x3FF)
    return min(int(rest.strip("{}"), 16), 0x10FFFF)
