"""Where a value breaks its schema, as plain data that is not yet put into words."""

from typing import Any, NamedTuple

Path = tuple[str | int, ...]

MAX_FAULTS = 200


class Fault(NamedTuple):
    keyword: str
    """Or `false`, `schema` where no keyword can be blamed, and `more` where the search stopped."""
    path: Path
    """For a field that is missing or not allowed, the path of that field."""
    value: Any
    """For such a field, the object that should or should not hold it."""
    demand: Any = None
    """What the keyword asks for."""
    other_types: tuple[str, ...] = ()
    """The types that other branches of a union would take in place of a listed value."""
    forms: int = 0
    """The number of branches, if this one was taken only for being the closest."""
