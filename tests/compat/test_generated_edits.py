"""Random schemas and random edits of them, judged against random messages.

COMPAT_PAIRS=5000 makes it a longer search.
"""

import copy
import os
import random
from collections import Counter
from itertools import product

import pytest

from wirevet.compat.direction import decide
from wirevet.contracts.schema.validate import in_draft

PAIRS = int(os.environ.get("COMPAT_PAIRS", 40))
NAMES = ["a", "b", "ab", "x1"]
SCALARS = [
    None,
    True,
    False,
    -1,
    0,
    1,
    1.0,
    2,
    3,
    6,
    0.5,
    1.5,
    "",
    "a",
    "b",
    "ab",
    "x1",
    "1",
    "a\nb",
]
PATTERNS = ["^a", "b$", "^[a-b]+$", r"\d", "^(a|x1)?$", "^.{2}$", "[^a]", r"^\w*$"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]


def value(rng, depth=3):
    kind = rng.random() if depth else 1
    if kind < 0.35:
        return {name: value(rng, depth - 1) for name in rng.sample(NAMES, rng.randrange(4))}
    if kind < 0.55:
        return [value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return rng.choice(SCALARS)


def keyword(rng, draft, depth):
    """One or two keywords that belong together."""

    def same():
        return schema(rng, draft, depth - 1)

    def inner():
        return {"$ref": "#"} if rng.random() < 0.1 else same()

    def some(make):
        return [make() for _ in range(rng.randint(1, 3))]

    def tag():
        required = {"required": ["a"]} if rng.random() < 0.7 else {}
        return {"properties": {"a": {"enum": rng.sample(["a", "b", 1, True], 2)}}} | required

    pick, small = rng.choice, rng.randrange(4)
    bound = pick(["Minimum", "Maximum"])
    size = pick(["min", "max"]) + pick(["Length", "Items", "Properties"])
    makers = [
        lambda: {"type": pick(TYPES)},
        lambda: {"type": rng.sample(TYPES, 2)},
        lambda: {"enum": [value(rng, 1), "x", 7][: rng.randint(1, 3)]},
        lambda: {"const": value(rng, 1)},
        lambda: {bound.lower(): pick([0, 1, 1.5, 3])},
        lambda: {f"exclusive{bound}": True if draft == "4" else small, bound.lower(): small},
        lambda: {"multipleOf": pick([0.5, 2, 3])},
        lambda: {size: small},
        lambda: {"pattern": pick(PATTERNS)},
        lambda: {"required": rng.sample(NAMES, rng.randint(1, 2))},
        lambda: {"uniqueItems": True},
        lambda: {pick(["dependencies", "dependentRequired"]): {pick(NAMES): [pick(NAMES)]}},
        lambda: {
            pick(["additionalProperties", "unevaluatedProperties", "unevaluatedItems"]): False
        },
    ]
    nested = [
        *[lambda: {"properties": {name: inner() for name in rng.sample(NAMES, 2)}}] * 4,
        lambda: {"patternProperties": {pick(PATTERNS): inner()}},
        lambda: {pick(["additionalProperties", "unevaluatedProperties"]): inner()},
        lambda: {"propertyNames": same()},
        lambda: {pick(["items", "unevaluatedItems", "additionalItems"]): inner()},
        lambda: {"prefixItems" if draft == "2020-12" else "items": some(inner)},
        lambda: {"contains": inner(), pick(["minContains", "maxContains"]): small},
        *[lambda: {pick(["allOf", "anyOf", "oneOf"]): some(same)}] * 3,
        lambda: {pick(["anyOf", "oneOf"]): some(lambda: same() | tag())},
        lambda: {"if": tag(), "then": same(), "else": tag()},
        lambda: {"not": same()},
        lambda: {"if": same(), pick(["then", "else"]): same()},
        lambda: {"dependentSchemas": {pick(NAMES): same()}},
    ]
    return pick(makers + nested if depth > 0 else makers)()


def schema(rng, draft, depth):
    result = {}
    for _ in range(rng.randint(1, 3)):
        result |= keyword(rng, draft, depth)
    return result


def subschemas(node):
    yield node
    for name, each in node.items():
        if name in ("properties", "patternProperties", "dependentSchemas"):
            each = list(each.values())
        if name not in ("enum", "const", "dependencies", "dependentRequired"):
            for inner in each if isinstance(each, list) else [each]:
                yield from subschemas(inner) if isinstance(inner, dict) else ()


def edited(rng, draft, old):
    new = copy.deepcopy(old)
    for _ in range(rng.randint(1, 2)):
        place = rng.choice(list(subschemas(new)))
        removable = [name for name in place if name not in ("minimum", "maximum")]
        if removable and rng.random() < 0.5:
            del place[rng.choice(removable)]
        if rng.random() < 0.7:
            place |= keyword(rng, draft, 1)
    return new


@pytest.mark.parametrize("draft", ["4", "6", "7", "2019-09", "2020-12"])
def test_no_message_refutes_a_compatible_and_nearly_all_is_decided(draft, side):
    rng = random.Random(draft)
    messages = SCALARS + [value(rng) for _ in range(1500)]
    verdicts = Counter()
    for _ in range(PAIRS):
        old = schema(rng, draft, 2)
        sides = [side(in_draft(each, draft)) for each in (old, edited(rng, draft, old))]
        for writer, reader in (sides, sides[::-1]):
            sends, takes = writer.versions[1].schema, reader.versions[1].schema
            answer = decide(writer, reader, strict=True)
            verdicts[answer.verdict] += 1
            if answer.verdict == "compatible":
                refuting = [m for m in messages if sends.is_valid(m) and not takes.is_valid(m)]
                assert not refuting, (sends.document, takes.document)
            elif answer.verdict == "breaking":
                assert sends.is_valid(answer.witness)
                assert not takes.is_valid(answer.witness)
    assert min(verdicts["compatible"], verdicts["breaking"]) > PAIRS / 4
    assert verdicts["unknown"] < PAIRS / 10


def pattern(rng, depth=2):
    atoms = ["a", "b", "1", ".", r"\d", r"\W", r"\s", r"\S", "[ab]", "[^a]", "[a-é]", r"\.", "é"]

    def part():
        grouped = depth and rng.random() < 0.3
        atom = f"({pattern(rng, depth - 1)}|{part()})" if grouped else rng.choice(atoms)
        return atom + rng.choice(["", "", "", "*", "+", "?", "{2}", "{1,2}", "{2,}", "+?"])

    body = "".join(part() for _ in range(rng.randint(1, 2)))
    return rng.choice(["^", "^", ""]) + body + rng.choice(["$", "$", ""])


def test_no_string_refutes_a_pattern_that_is_said_to_hold_another(side):
    rng = random.Random(0)
    texts = ["".join(each) for n in range(5) for each in product("ab1. \né", repeat=n)]
    verdicts = Counter()
    for _ in range(PAIRS * 3):
        writer, reader = (side({"pattern": pattern(rng)}) for _ in range(2))
        verdict = decide(writer, reader, strict=True).verdict
        verdicts[verdict] += 1
        if verdict == "compatible":
            sends, takes = writer.versions[1].schema, reader.versions[1].schema
            refuting = [each for each in texts if sends.is_valid(each) and not takes.is_valid(each)]
            assert not refuting, (sends.document, takes.document)
    assert verdicts["compatible"] > PAIRS / 4 > verdicts["unknown"]
