"""Masking keys and passwords in a producer's text."""

import re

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
_HINTS = (
    *("sk-", "aiza", "ya29.", "key_", "github_pat_", "hf_", "akia", "bearer "),
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_"),
)
_LABELS = ("key", "secret", "password", "token")  # or one of these, with a value after it
_LONG_WORD = re.compile(r"[\w.~+/*-]{16}")  # and ends in one of these
_PIECE = 4 * 1024
_OVERLAP = 128  # more than the shortest match of any kind of secret
_SECRET_FIELD = re.compile(
    r"(?i)(?:api[_-]?key|secret|password|authorization|(?:access|auth|refresh)[_-]?token)\Z"
)


def mask_secrets(text: str) -> str:
    """It searches a piece at a time, since no other thread can run during a search."""
    if len(text) < 19:
        return text
    kept, position = [], 0
    for start in range(0, len(text), _PIECE):
        end = start + _PIECE + _OVERLAP
        if not (_has_hint(text[start:end].casefold()) and _LONG_WORD.search(text, start, end)):
            continue
        while found := _SECRET.search(text, max(start, position), end):
            whole = _SECRET.match(text, found.start()) or found  # it may go on past the piece
            kept += [text[position : whole.start()], whole["label"] or "", MASK]
            position = whole.end()
    return "".join([*kept, text[position:]])


def _has_hint(folded: str) -> bool:
    return any(map(folded.__contains__, _HINTS)) or any(
        re.search(rf"{label}\\?[\"']?\s?[=:]", folded) for label in _LABELS if label in folded
    )


def names_a_secret(field: str | int) -> bool:
    return isinstance(field, str) and _SECRET_FIELD.search(field[-20:]) is not None
