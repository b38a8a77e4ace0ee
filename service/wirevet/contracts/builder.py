"""Turning translated expressions into functions, with every mistake tied to its key."""

from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import indent
from typing import Any, cast

from wirevet.contracts.compiled import Expression, Routine, rule_error
from wirevet.contracts.expressions.functions import Kind
from wirevet.contracts.expressions.syntax import ExpressionError
from wirevet.contracts.expressions.templates import (
    Evaluator,
    Template,
    first_that_applies,
    text_template,
)
from wirevet.contracts.expressions.translate import PARAMETERS, Translator
from wirevet.contracts.expressions.vocabulary import Vocabulary
from wirevet.contracts.loading.definition import Definition
from wirevet.model.verdicts import Finding


class Builder:
    def __init__(self, definition: Definition, vocabulary: Vocabulary) -> None:
        self.definition = definition
        self.vocabulary = vocabulary
        self.stream_codes: set[str] = set()
        values = definition.data.get("values", {})
        self._formats = {
            name: value["format"] for name, value in values.items() if "format" in value
        }
        vocabulary.namespace["report_failure"] = _report_failure

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        try:
            yield
        except ExpressionError as error:
            raise self.definition.error(key, error) from None
        except (RecursionError, SyntaxError, MemoryError):  # Python's own limits on nesting
            raise self.definition.error(key, "the expression is nested too deeply") from None

    def evaluator(self, source: str) -> Evaluator:
        return cast(Evaluator, eval(f"lambda {PARAMETERS}: {source}", self.vocabulary.namespace))

    def expression(self, key: str, text: str, scope: Translator, kind: Kind = "any") -> Expression:
        with self.at(key):
            return Expression(key, self.evaluator(scope.source(text, kind)))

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

        def compile_one(text: str, kind: Kind = "any") -> Evaluator:
            return self.evaluator(scope.source(text, kind))

        with self.at(key):
            if isinstance(written, str):
                return text_template(written, compile_one, self._formats)
            return first_that_applies(
                [
                    (
                        compile_one(each.get("when", "true"), "bool"),
                        text_template(each["text"], compile_one, self._formats),
                    )
                    for each in written
                ]
            )

    def several(self, key: str, sources: dict[str, str]) -> Routine:
        """One function that gives a tuple: for each key its value, or null when there is none."""
        statements = [
            f"value{index} = None\n{guarded(name, f'value{index} = {source}')}"
            for index, (name, source) in enumerate(sources.items())
        ]
        names = "".join(f"value{index}, " for index in range(len(sources)))
        return self.routine(key, statements, f"({names})")

    def source(self, key: str, text: str, scope: Translator, kind: Kind = "any") -> str:
        with self.at(key):
            return scope.source(text, kind)

    def routine(self, key: str, statements: list[str], result: str = "rejected") -> Routine:
        """One function for many statements, since a call costs more than most rules do."""
        body = "\n".join(["item = None", "rejected = False", *statements, f"return {result}"])
        local: dict[str, Routine] = {}
        with self.at(key):
            source = f"def routine(root, part, run, out):\n{indent(body, ' ')}"
            exec(source, self.vocabulary.namespace, local)
        return local["routine"]


def guarded(key: str, statement: str) -> str:
    """Null skips the statement, and any other failure becomes a finding."""
    return (
        f"try:\n{indent(statement, ' ')}\n"
        "except Skip: pass\n"
        f"except FAILURES as error: report_failure(out, {key!r}, error)"
    )


def _report_failure(out: list[Finding], key: str, error: Exception) -> None:
    """Once, although every item of an `each` may fail in the same way."""
    if (finding := rule_error(key, error)) not in out:
        out.append(finding)


def nested(header: str, statement: str) -> str:
    return f"{header}:\n{indent(statement, ' ')}"
