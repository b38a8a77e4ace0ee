"""Reading an expression, and the pieces that its translation is made of."""

import ast
import keyword
import re
import sys
import warnings
from collections.abc import Collection
from functools import lru_cache
from typing import Any, NamedTuple

from wirevet.contracts.expressions.functions import Kind
from wirevet.contracts.expressions.tree import LIST, Node, constant, node
from wirevet.contracts.schema.shape import Shape
from wirevet.text.patterns import lazy_pattern
from wirevet.text.quoting import either, quote
from wirevet.text.suggestions import did_you_mean

_OPERATOR_WORDS = {"and", "or", "not", "in", "is", "if", "else", "for", "True", "False", "None"}
_STRINGS = lazy_pattern(r"'[^']*'|\"[^\"]*\"")


class ExpressionError(Exception):
    """An error in an expression. The loader adds the file and the key."""


class Typed(NamedTuple):
    """A tree, with what the checks at load know of it."""

    tree: Node
    kind: Kind = "any"
    shape: Shape | None = None


@lru_cache(maxsize=1024)  # a definition is read again at each use
def parse(text: str) -> ast.expr:
    """Python's tree of the text. Callers share it, and must not change it."""
    if not text.strip():
        raise ExpressionError("the expression is empty")
    try:
        with warnings.catch_warnings(action="ignore"):  # about the \d in a pattern
            # In brackets it may span lines. With two kinds, it cannot close them itself.
            ast.parse(f"[{text}\n]", mode="eval")
            return ast.parse(f"({text}\n)", mode="eval").body
    except SyntaxError as error:
        raise ExpressionError(f"cannot read {quote(text, 120)}: {_advice(text, error)}") from None
    except (ValueError, RecursionError, MemoryError):
        raise ExpressionError(f"cannot read {quote(text, 120)}") from None


def _advice(text: str, error: SyntaxError) -> str:
    bare = _STRINGS.sub("''", text)
    if re.search(r"&&|\|\||!(?!=)", bare):
        return "write and, or, not"
    if "===" in bare or "!==" in bare or "'=='" in error.msg:
        return "compare with == or !="
    for word in re.findall(r"\w+", bare):
        if keyword.iskeyword(word) and word not in _OPERATOR_WORDS:
            return f"{word} is a reserved word; write field('{word}'), or NAME['{word}']"
    if "parenthesis" in error.msg or bare.count("(") != bare.count(")"):  # some are our own
        return "its brackets or quotes do not match"
    return error.msg


def literal(value: Any) -> Typed:
    if value is None or isinstance(value, bool | str):
        kind: Kind = "null" if value is None else "bool" if isinstance(value, bool) else "text"
        return Typed(constant(value), kind)
    if isinstance(value, int | float) and abs(value) <= sys.float_info.max:
        return Typed(constant(value), "number")
    if isinstance(value, list):
        return Typed(node("list", LIST, *(literal(each).tree for each in value)))
    raise ExpressionError("only finite numbers, strings, true, false and null can be written")


def require(name: str, known: Collection[str], what: str) -> None:
    if name not in known:
        hint = did_you_mean(name, known) or (f"; use {either(sorted(set(known)))}" if known else "")
        raise ExpressionError(f"{quote(name)} is not a known {what}{hint}")
