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
_HINT_OF_A_SECRET = re.compile(
    r"sk-|aiza|ya29|key|gh._|github_pat|hf_|akia|bearer|secret|password|token"
)
_SECRET_FIELD = re.compile(
    r"(?i)(?:api[_-]?key|secret|password|authorization|(?:access|auth|refresh)[_-]?token)\Z"
)


def mask_secrets(text: str) -> str:
    if len(text) < 19 or not _HINT_OF_A_SECRET.search(text.casefold()):
        return text
    return _SECRET.sub(lambda match: (match["label"] or "") + MASK, text)


def names_a_secret(field: str | int) -> bool:
    return isinstance(field, str) and _SECRET_FIELD.search(field[-20:]) is not None
