"""Suggesting the name that a typo was meant to be."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from typing import Any

from wirevet.text.quoting import quote


def nearest(word: Any, choices: Iterable[Any]) -> str | None:
    """The choice that `word` is most likely a typo of, if any is close."""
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
