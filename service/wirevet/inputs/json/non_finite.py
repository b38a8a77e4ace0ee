"""NaN, Infinity and numbers that no double holds: reading them, and finding them again.

A message may hold millions, so equal ones share an object, and a path is made only when asked for.
"""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from wirevet.inputs.frames import NonFinite


class NonFiniteReader(dict[str, float]):
    """Parses one message, and keeps its non-finite numbers by their spelling."""

    def __missing__(self, spelling: str) -> float:
        number = self[spelling] = float(spelling)
        return number

    def decode(self, text: str) -> Any:
        return json.loads(
            text, parse_constant=self.__getitem__, parse_float=self._float, parse_int=self._integer
        )

    def within(self, message: Any) -> Sequence[NonFinite]:
        places = _Places(message, self)
        return places or ()

    def _float(self, spelling: str) -> float:
        number = float(spelling)
        return number if math.isfinite(number) else self[spelling]

    def _integer(self, spelling: str) -> float:
        return int(spelling) if math.isfinite(float(spelling)) else self[spelling]


class _Places(Sequence[NonFinite]):
    def __init__(self, message: Any, numbers: dict[str, float]) -> None:
        self._message = message
        self._numbers = numbers  # held, so that their ids stay theirs
        self._spellings = {id(number): spelling for spelling, number in numbers.items()}
        self._any = bool(numbers) and next(iter(self), None) is not None

    def __iter__(self) -> Iterator[NonFinite]:
        spellings, message = self._spellings, self._message
        if id(message) in spellings:
            yield NonFinite((), spellings[id(message)])
        pending: list[tuple[tuple[str | int, ...], Iterator[Any]]] = [((), _members(message))]
        while pending:
            path, members = pending[-1]
            for key, item in members:
                if type(item) is dict or type(item) is list:
                    pending.append(((*path, key), _members(item)))
                    break
                if id(item) in spellings:
                    yield NonFinite((*path, key), spellings[id(item)])
            else:
                pending.pop()

    def __bool__(self) -> bool:
        return self._any

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, index: Any) -> Any:
        head = index + 1 if isinstance(index, int) and index >= 0 else None
        return [*islice(self, head)][index]


def _members(value: Any) -> Iterator[Any]:
    if type(value) is dict:
        return iter(value.items())
    return enumerate(value if type(value) is list else ())
