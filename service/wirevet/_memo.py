"""Computing again only what has changed, as when one source of a thousand sends a message."""

from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

_Input = TypeVar("_Input")
_Result = TypeVar("_Result")


class MemoByName(Generic[_Input, _Result]):
    """Maps a function over named inputs. One that equals the last of its name keeps its result."""

    def __init__(self, function: Callable[[_Input], _Result]) -> None:
        self._function = function
        self._last: dict[str, tuple[_Input, _Result]] = {}

    def __call__(self, inputs: Mapping[str, _Input]) -> dict[str, _Result]:
        last, current = self._last, {}
        for name, each in inputs.items():
            held = last.get(name)
            if held and (held[0] is each or held[0] == each):
                current[name] = each, held[1]
            else:
                current[name] = each, self._function(each)
        self._last = current
        return {name: result for name, (_, result) in current.items()}
