"""CPU time and peak memory of explaining one bad message, at two sizes, a process for each.

python benchmarks/explanations.py [CASE ...]
"""

import json
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from wirevet import Contract

SELF, NUMBER = {"$ref": "#"}, {"type": "number"}


def operation(op: str) -> dict[str, Any]:
    properties = {"op": {"const": op}, "args": {"type": "array", "items": SELF}}
    return {"type": "object", "required": ["op", "args"], "properties": properties}


def tree(depth: int, bottom: str) -> str:
    return '{"op":"add","args":[' * depth + bottom + "]}" * depth


def array(item: str, count: int) -> str:
    return "[" + ",".join([item] * count) + "]"


EXPRESSION = {"oneOf": [NUMBER, *map(operation, ("add", "mul", "sub"))]}
UNTAGGED = {"anyOf": [NUMBER, *({"type": "array", "items": SELF, "minItems": n} for n in (0, 1))]}
WIDE = {"items": {"oneOf": [operation(f"op{n}") for n in range(50)]}}
# Name: the schema, the message of a size, and the larger size. The smaller is a quarter of it.
CASES: dict[str, tuple[Any, Callable[[int], str], int]] = {
    "recursive": (EXPRESSION, lambda n: tree(n, '"x"'), 48),
    "unevaluated": (EXPRESSION | {"unevaluatedProperties": False}, lambda n: tree(n, '"x"'), 48),
    "untagged": (UNTAGGED, lambda n: "[" * n + '"x"' + "]" * n, 96),
    "deep-and-long": (EXPRESSION, lambda n: tree(48, "1," * n + '"x"'), 400_000),
    "wide": (WIDE, lambda n: array('{"op":"x","args":[]}', n), 6_000),
    "faulty-items": ({"items": {"type": "string"}}, lambda n: array("0", n), 3_000_000),
    "nans": ({"items": NUMBER}, lambda n: array("NaN", n), 3_000_000),
}


def measure(name: str, size: int) -> str:
    schema, make, _ = CASES[name]
    contract, message = Contract.from_schema(schema), make(size).encode()
    start = time.process_time()
    first = contract.check(message).findings[0]
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    found = f"{first.code} at {json.dumps(first.path[-24:])}"
    return f"{name:14} {len(message):>11,} bytes {seconds:6.3f} s {peak:4} MiB  {found}"


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for case in sys.argv[1:] or CASES:
            for each in (CASES[case][2] // 4, CASES[case][2]):
                print(pool.submit(measure, case, each).result())
