"""What can be known of an expression without running it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from wirevet.contracts.expressions.tree import (
    IN_STREAM,
    NULL,
    NUMBER,
    TEXT,
    Node,
    literals_in,
    walk,
)

_MIN_TAG_TESTS = 6
_MAX_TAG_VALUES = 16
_WORTH_A_TRY = 4  # levels of a tree that can fail; a smaller one is cheaper to evaluate again


class FieldPath(NamedTuple):
    """A place that an expression reads. A step of None stands for any item of an array."""

    base: Literal["section", "root", "prev", "first", "meta"]
    steps: tuple[str | None, ...]

    def __str__(self) -> str:
        steps = "".join("[]" if step is None else f".{step}" for step in self.steps)
        return steps[1:] if self.base == "section" else self.base + steps


def path_of(tree: Node) -> FieldPath | None:
    """The place, if `tree` does nothing but read one."""
    match tree:
        case Node("field", name):
            return FieldPath("section", (name,))
        case Node("meta", name):
            return FieldPath("meta", (name,))
        case Node("variable", "root"):
            return FieldPath("root", ())
        case Node("memory", name):
            return FieldPath("prev" if name == "prev" else "first", ())
        case Node("member", name, (base,)):
            return _below(base, name)
        case Node("call", "at", (base, Node("literal", value=str(name)))):
            return _below(base, name)
        case Node("call", "at", (base, _)) | Node("element", value=Node(operands=(base,))):
            return _below(base, None)
    return None


def _below(base: Node, step: str | None) -> FieldPath | None:
    path = path_of(base)
    return path and FieldPath(path.base, (*path.steps, step))


def reads(*trees: Node) -> set[FieldPath]:
    """The places read, also by way of aggregates. Reading `a.b` does not count as reading `a`."""
    return {path for tree in trees for path in _reads(tree)}


def _reads(tree: Node) -> Iterator[FieldPath]:
    if path := path_of(tree):
        yield path
        below = [each.operands[1] for each in walk(tree) if each[:2] == ("call", "at")]
    else:
        below = tree.value.trees if tree.op == "aggregate" else list(tree.operands)
    for each in below:
        yield from _reads(each)


def needs_stream(*trees: Node) -> bool:
    """Whether earlier messages are read, other than through `remembered`."""
    return any(tree.needs_stream for tree in trees)


def uses(ops: Iterable[str], *trees: Node) -> bool:
    return not {each.op for each in walk(*trees)}.isdisjoint(ops)


def aggregate_keys(*trees: Node) -> list[str]:
    return [each.value.key for each in walk(*trees) if each.op == "aggregate"]


def found_codes(*trees: Node) -> set[str]:
    """The codes that `found` asks for, also by way of aggregates."""
    nodes = list(walk(*trees))
    nodes += walk(*(tree for each in nodes if each.op == "aggregate" for tree in each.value.trees))
    return {code for each in nodes if each.op == "found" for code in each.value}


class Tag(NamedTuple):
    """A field that tells kinds of message apart, by its value or by being null."""

    read: Node
    values: list[Node]
    tests: set[Node]
    """Those that fail when it has none of the values."""


def find_tag(trees: Iterable[Node]) -> Tag | None:
    """The field most often compared with fixed values, if that is often enough to pay."""
    tests: defaultdict[Node, list[tuple[Node, list[Node]]]] = defaultdict(list)
    for test in (each for tree in trees for each in walk(tree)):
        match test:
            case Node("equal", _, (read, Node("literal") as value)):
                values: list[Node] | None = [value]
            case Node("contains", _, (container, read)):
                values = literals_in(container)
            case _:
                continue
        path = path_of(read) if read.is_safe and read.is_stable else None
        # A nested field, such as error.type, is in few messages, and settles little in those.
        is_own = path and path.base not in ("prev", "first") and len(path.steps) == 1
        if is_own and values and all(each.types <= TEXT | NULL for each in values):
            tests[read].append((test, values))
    read = max(tests, key=lambda each: len(tests[each]), default=IN_STREAM)
    if len(tests[read]) < _MIN_TAG_TESTS:
        return None
    counts = Counter(value for _, values in tests[read] for value in values)
    chosen = [value for value, _ in counts.most_common(_MAX_TAG_VALUES)]
    return Tag(read, chosen, {test for test, values in tests[read] if set(values) <= set(chosen)})


def shared(trees: Sequence[Node]) -> list[Node]:
    """The subexpressions worth evaluating once and early, each after those that it holds."""
    counts: dict[Node, int] = {}

    def visit(tree: Node) -> None:
        if tree.op in ("literal", "variable", "pattern") or literals_in(tree) is not None:
            return
        can_move = tree.is_stable and (tree.is_safe or tree.depth >= _WORTH_A_TRY)
        if not can_move or tree not in counts:
            for each in tree.operands:
                visit(each)
        if can_move:
            counts[tree] = counts.get(tree, 0) + 1

    for tree in trees:
        visit(tree)
    repeated = [tree for tree, count in counts.items() if count > (1 if tree.is_safe else 2)]
    # Arithmetic is cheap to repeat, and behind a short circuit it may seldom be needed.
    left_inline = {tree for tree in repeated if not tree.is_safe and _is_arithmetic(tree)}
    if left_inline:
        left_inline.difference_update(*map(_always_evaluated, trees))
    return [tree for tree in repeated if tree not in left_inline]


def _is_arithmetic(tree: Node) -> bool:
    return all(each.types <= NUMBER | NULL for each in walk(tree))


def _always_evaluated(tree: Node) -> Iterator[Node]:
    yield tree
    for each in tree.operands[:1] if tree.op in ("and", "or", "if", "loop") else tree.operands:
        yield from _always_evaluated(each)
