"""Deriving messages from a contract's examples, when random ones cannot satisfy its rules."""

from collections.abc import Callable
from copy import deepcopy
from itertools import islice
from typing import Any

from wirevet.authoring.examples.reading import read_examples
from wirevet.authoring.examples.running import run_example
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.loading.definition import FILE_NAME

_MAX_PER_EXAMPLE = 50


def example_messages(contract: CompiledContract, is_accepted: Callable[[Any], bool]) -> list[Any]:
    if contract.definition.path.name != FILE_NAME:  # a plain schema has no folder
        return []
    runs = (run_example(contract, each).accepted for each in read_examples(contract.definition))
    return [m for run in runs for m in islice(filter(is_accepted, run), _MAX_PER_EXAMPLE)]


def blend(example: Any, drawn: Any, is_accepted: Callable[[Any], bool]) -> Any:
    """Copy into the example each field of the drawn message that leaves it accepted."""
    message = deepcopy(example)

    def copy_fields(own: Any, other: Any) -> None:
        if not (isinstance(own, dict) and isinstance(other, dict)):
            return
        for key in [*{**own, **other}]:
            before = dict(own)
            if key in other:
                own[key] = other[key]
            else:
                del own[key]
            if not is_accepted(message):
                own.clear()
                own.update(before)
                copy_fields(own.get(key), other.get(key))

    copy_fields(message, drawn)
    return message
