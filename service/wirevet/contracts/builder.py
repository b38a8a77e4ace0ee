"""Turning the expressions of a file into trees, with every error tied to its key."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wirevet.contracts.expressions.functions import Kind
from wirevet.contracts.expressions.generate import Expression
from wirevet.contracts.expressions.syntax import ExpressionError
from wirevet.contracts.expressions.templates import Template, read_text
from wirevet.contracts.expressions.translate import Translator
from wirevet.contracts.expressions.tree import Node
from wirevet.contracts.expressions.vocabulary import Vocabulary
from wirevet.contracts.loading.definition import Definition

_SURELY_COMPILES = 40  # levels of a tree


class Builder:
    def __init__(self, definition: Definition, vocabulary: Vocabulary) -> None:
        self.definition = definition
        self.vocabulary = vocabulary
        self.expressions: list[Expression] = []
        """All that were built, those in templates too."""
        values = definition.data.get("values", {})
        self._formats = {
            name: value["format"] for name, value in values.items() if "format" in value
        }

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        try:
            yield
        except ExpressionError as error:
            raise self.definition.error(key, error) from None
        except (RecursionError, SyntaxError, MemoryError):  # Python's own limits on nesting
            raise self.definition.error(key, "the expression is nested too deeply") from None

    def expression(self, key: str, text: str, scope: Translator, kind: Kind = "any") -> Expression:
        with self.at(key):
            return self._register(key, scope.tree(text, kind))

    def each(self, key: str, table: dict[str, Any], scope: Translator) -> Node | None:
        """The array that a rule or a side of a pair runs over."""
        if "each" not in table:
            return None
        with self.at(key):
            return self._register(key, scope.each(table["each"])).tree

    def optional(
        self, key: str, table: dict[str, Any], name: str, scope: Translator, kind: Kind = "any"
    ) -> Expression | None:
        if name not in table:
            return None
        return self.expression(f"{key}.{name}".lstrip("."), table[name], scope, kind)

    def template(
        self, key: str, written: str | list[dict[str, str]], scope: Translator
    ) -> Template:
        """One text, or several of which the first whose `when` holds is used."""

        def compile_one(text: str) -> Expression:
            return self.expression(key, text, scope)

        texts = []
        with self.at(key):
            for each in [{"text": written}] if isinstance(written, str) else written:
                when = self.expression(key, each["when"], scope, "bool") if "when" in each else None
                texts.append(read_text(when, each["text"], compile_one, self._formats))
        return Template(texts)

    @staticmethod
    def is_deep(*trees: Node) -> bool:
        """If so, their code is generated at load, where Python's refusal can be reported."""
        return any(tree.depth > _SURELY_COMPILES for tree in trees)

    def _register(self, key: str, tree: Node) -> Expression:
        self.expressions.append(expression := Expression(key, tree))
        if self.is_deep(tree):
            expression.evaluate  # noqa: B018 - compiles it now
        return expression
