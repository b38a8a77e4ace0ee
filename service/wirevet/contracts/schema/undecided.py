"""Finding the string on which a pattern reached the backtracking limit."""

from collections.abc import Iterator
from typing import Any

from wirevet.contracts.schema.faults import Fault, Path
from wirevet.contracts.schema.patterns import gives_up
from wirevet.contracts.schema.shape import Shape


def undecided_match(shape: Shape, value: Any) -> Fault:
    """The pattern may stand anywhere, such as under `not`, so all that may apply are tried."""
    for path, text, pattern in _matches(shape, value, ()):
        if isinstance(pattern, str) and gives_up(pattern, text):
            return Fault("pattern", path, text, pattern)
    return Fault("backtracking", (), value)


def _matches(shape: Shape, value: Any, path: Path) -> Iterator[tuple[Path, str, Any]]:
    if not shape.covered:
        return
    shape = _with_negations(shape)
    if type(value) is str:
        yield from ((path, value, each) for each in shape.keyword("pattern"))
    elif type(value) is list:
        for index, item in enumerate(value):
            yield from _matches(
                shape.child(index) | shape.under_keyword("contains"), item, (*path, index)
            )
    elif type(value) is dict:
        of_keys = [pattern for each in shape.keyword("patternProperties") for pattern in each]
        of_keys += _with_negations(shape.under_keyword("propertyNames")).keyword("pattern")
        for key, item in value.items():
            yield from (((*path, key), key, each) for each in of_keys)
            yield from _matches(shape.child(key), item, (*path, key))


def _with_negations(shape: Shape) -> Shape:
    return shape | shape.under_keyword("not") if shape.keyword("not") else shape
