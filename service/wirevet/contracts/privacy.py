"""A contract's private fields: those that are never quoted or stored.

Only the schemas see their values. Expressions get a blank of the same type and length, so nothing
that they compute, remember or print can hold one.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from wirevet.contracts.expressions.analysis import FieldPath, path_of
from wirevet.contracts.expressions.generate import Expression
from wirevet.contracts.expressions.tree import NONE, Node
from wirevet.contracts.loading.definition import Definition
from wirevet.contracts.versions.paths import show_path
from wirevet.contracts.versions.step import Step
from wirevet.text.quoting import quote

PLACEHOLDER = "[private]"

_CACHED_NAME_LENGTH = 200
_SHAPE_TESTS = ("len", "is_number", "is_text", "is_list", "is_object")


class PrivateFields:
    """Tells which fields the patterns name, and makes copies of messages without them.

    A field's full name joins its keys with dots, and leaves out array positions. A pattern matches
    the end of that name, from a dot on. An exception, led by `!`, matches the whole name.
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        self._tests = [(_matcher(each), not each.startswith("!")) for each in reversed(patterns)]
        self._is_private_cached = lru_cache(maxsize=4096)(self._is_private)

    def depth_of(self, path: Sequence[str | None]) -> int | None:
        """How many steps lead to the private field that is, or holds, the place at `path`."""
        name = ""
        for depth, step in enumerate(path, 1):
            if step is not None and not step.isdecimal():
                name += f".{step}"
                if self._is_private(name):
                    return depth
        return None

    def hidden(self, value: Any) -> Any:
        """For people and for the store."""
        return self._copy(value, "", lambda _: PLACEHOLDER)

    def blanked(self, value: Any) -> Any:
        """For expressions."""
        return self._copy(value, "", _blank)

    def metadata(self, metadata: Mapping[str, Any]) -> Mapping[str, Any]:
        """For expressions. What a log record says beside its message is as private."""
        if "attributes" in metadata:
            return {**metadata, "attributes": self.blanked(metadata["attributes"])}
        return metadata if metadata.get("body") is None else {**metadata, "body": PLACEHOLDER}

    def _copy(self, value: Any, prefix: str, replace: Callable[[Any], Any]) -> Any:
        if type(value) is list:
            return [self._copy(each, prefix, replace) for each in value]
        if type(value) is not dict:
            return value
        copy, is_cached = dict(value), self._is_private_cached
        for key, item in value.items():
            name = f"{prefix}.{key}"
            if (is_cached if len(name) < _CACHED_NAME_LENGTH else self._is_private)(name):
                copy[key] = None if item is None else replace(item)
            elif type(item) is dict or type(item) is list:
                copy[key] = self._copy(item, prefix if key.isdecimal() else name, replace)
        return copy

    def _is_private(self, name: str) -> bool:
        """The last pattern that matches decides."""
        return next((hides for matches, hides in self._tests if matches(name)), False)


def compile_private(
    definition: Definition,
    expressions: Iterable[Expression],
    section: tuple[str, ...],
    steps: Iterable[Step],
) -> PrivateFields | None:
    """An expression that reads a private value would see a blank, and be wrong in silence."""
    if not (patterns := definition.data.get("private")):
        return None
    private = PrivateFields(patterns)
    for old, new in (pair for step in steps for pair in step.moves.items()):
        if private.depth_of(section + old) and not private.depth_of(section + new):
            problem = f"it covers {show_path(old)}, but not that field's other name"
            raise definition.error("private", f"{problem}, {show_path(new)}")
    for expression in expressions:
        paths = _values_read(expression.tree)
        if path := next((each for each in paths if _is_hidden(private, each, section)), None):
            allowed = "an expression may ask only for its presence, type and length"
            problem = f"{quote(str(path))} is private, so {allowed}; check its value in the schema"
            raise definition.error(expression.key, problem)
    return private


def _is_hidden(private: PrivateFields, path: FieldPath, section: tuple[str, ...]) -> bool:
    if path.base == "meta":
        name, inside = path.steps[:1], path.steps[1:]
        return name == ("body",) or (name == ("attributes",) and bool(private.depth_of(inside)))
    return bool(private.depth_of(path.steps if path.base == "root" else section + path.steps))


def _values_read(tree: Node) -> Iterator[FieldPath]:
    is_shape_test = (tree.op == "equal" and NONE in tree.operands) or (
        tree.op == "call" and tree.name in _SHAPE_TESTS
    )
    if path := path_of(tree):
        yield path
        return
    for each in tree.value.trees if tree.op == "aggregate" else tree.operands:
        path = path_of(each) if is_shape_test else None
        # The field itself keeps its shape, but nothing inside it does.
        yield from [FieldPath(path.base, path.steps[:-1])] if path else _values_read(each)


def _matcher(pattern: str) -> Callable[[str], object]:
    import re2  # in linear time, since producers choose the names

    start = r"(?s)^\." if pattern.startswith("!") else r"(?s)\."
    text = ".*".join(map(re.escape, pattern.removeprefix("!").split("*")))
    search: Callable[[str], object] = re2.compile(f"{start}{text}$").search
    return search


def _blank(value: Any) -> Any:
    if type(value) is str:
        return "*" * len(value)
    if type(value) is list:
        return [None] * len(value)
    if type(value) is dict:
        return dict.fromkeys(map(str, range(len(value))))
    return type(value)()
