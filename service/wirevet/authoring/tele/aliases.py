"""Which field a name in a record's conditions stands for."""

import re
from collections.abc import Iterable

_SHORTEST_ABBREVIATION = 3


def own_names(key: str, names: Iterable[str]) -> set[str]:
    """The names that stand for `key`: `corr`, not `clip`, for entropy_clip_correlation."""
    words = key.lower().split("_")
    fitting = {name for name in names if name != "value" and _shortens(name, words)}
    if exact := {name for name in fitting if name.lower() == key.lower()}:
        fitting = exact
    elif len({name.lower() for name in fitting}) > 1:
        fitting = {name for name in fitting if _abbreviates(name.split("_")[-1], words[-1])}
    return fitting | {"value"}


def sibling_key(name: str, own_key: str, keys: Iterable[str]) -> str | None:
    """The one other field that `name` can mean: beside wait_p10, P90 is wait_p90."""
    keys, words = list(keys), set(name.lower().split("_"))
    allowed = words | set(own_key.lower().split("_"))
    fitting = [key for key in keys if key.lower() == name.lower()] or [
        key for key in keys if words < set(key.lower().split("_")) <= allowed
    ]
    return fitting[0] if len(fitting) == 1 else None


def _shortens(name: str, words: list[str]) -> bool:
    remaining = iter(words)
    if all(any(_abbreviates(part, word) for word in remaining) for part in name.split("_")):
        return True
    if not re.fullmatch(r"[A-Z]{2,4}", name):
        return False
    if len(words) == 1:  # the initials of a compound, as HV is of hypervolume
        return bool(re.match(".+".join(name.lower()), words[0]))
    return name.lower() == "".join(word[:1] for word in words)


def _abbreviates(part: str, word: str) -> bool:
    part = part.lower()
    return part == word or (len(part) >= _SHORTEST_ABBREVIATION and word.startswith(part))
