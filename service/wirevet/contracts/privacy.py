"""A contract's private fields: those that are never quoted or stored.

Only the schemas see their values. Expressions get a blank of the same type and length, so nothing
that they compute, remember or print can hold one.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from wirevet.contracts.expressions.analysis import FieldPath, path_of
from wirevet.contracts.expressions.generate import Expression
from wirevet.contracts.expressions.tree import NONE, Node
from wirevet.contracts.loading.definition import Definition
from wirevet.contracts.versions.paths import show_path
from wirevet.contracts.versions.step import Step
from wirevet.text.quoting import quote

PLACEHOLDER = "[private]"

_MOST_CACHED = 512
_MOST_CACHED_CHARACTERS = 10_000
_CONTAINERS = (dict, list)
_SHAPE_TESTS = ("len", "is_number", "is_text", "is_list", "is_object")


class PrivateFields:
    """Tells which fields the patterns name, and makes copies of messages without them.

    A field's full name joins its keys with dots, and leaves out array positions. A pattern matches
    the end of that name, from a dot on. An exception, led by `!`, matches the whole name.
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        runs = [(not keeps, list(x)) for keeps, x in groupby(patterns, lambda each: each[0] == "!")]
        self._tests = [(_matcher(run, anywhere=hides), hides) for hides, run in reversed(runs)]
        self._divided: dict[tuple[str, tuple[str, ...]], tuple[list[str], list[str]]] = {}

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
        copy, keys = dict(value), tuple(value)
        private, public = self._divided.get((prefix, keys)) or self._divide(prefix, keys)
        for key in private:
            if value[key] is not None:
                copy[key] = replace(value[key])
        for key in public:
            if type(value[key]) in _CONTAINERS:
                below = prefix if key.isdecimal() else f"{prefix}.{key}"
                copy[key] = self._copy(value[key], below, replace)
        return copy

    def _divide(self, prefix: str, keys: tuple[str, ...]) -> tuple[list[str], list[str]]:
        """An object's private keys, and its others. Most objects repeat earlier keys."""
        private: list[str] = []
        public: list[str] = []
        for key in keys:
            (private if self._is_private(f"{prefix}.{key}") else public).append(key)
        if len(self._divided) == _MOST_CACHED:
            self._divided.clear()
        if len(prefix) + sum(map(len, keys)) <= _MOST_CACHED_CHARACTERS:
            self._divided[prefix, keys] = private, public
        return private, public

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


def _matcher(patterns: list[str], *, anywhere: bool) -> Callable[[str], object]:
    import re2  # in linear time, since producers choose the names

    texts = (".*".join(map(re.escape, each.removeprefix("!").split("*"))) for each in patterns)
    pattern = re2.compile(rf"(?s)\.(?:{'|'.join(texts)})$")
    test: Callable[[str], object] = pattern.search if anywhere else pattern.match
    return test


def _blank(value: Any) -> Any:
    if type(value) is str:
        return "*" * len(value)
    if type(value) is list:
        return [None] * len(value)
    if type(value) is dict:
        return dict.fromkeys(map(str, range(len(value))))
    return type(value)()
