"""Compiling a contract's rules and pairs into trees."""

from typing import Any

from wirevet.contracts.builder import Builder
from wirevet.contracts.expressions import tree as t
from wirevet.contracts.expressions.analysis import needs_stream, uses
from wirevet.contracts.expressions.generate import Expression
from wirevet.contracts.expressions.templates import Placeholder, Template, Text
from wirevet.contracts.expressions.translate import Translator
from wirevet.contracts.expressions.tree import Node
from wirevet.contracts.schema_set import within
from wirevet.contracts.steps import FindingTemplate, Pair, PairSide, Rule
from wirevet.contracts.versions.reading import FieldReader
from wirevet.contracts.versions.rules import deprecations, for_each_version, versions_of
from wirevet.contracts.versions.versioning import Versioning
from wirevet.text.pointers import pointer
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean


def compile_rules(
    builder: Builder, at: str, versioning: Versioning, fields: FieldReader | None
) -> list[Rule]:
    """The rules that run at one point: "message", "segment_end", "stall" or "end"."""
    data, section = builder.definition.data, versioning.path
    tags = data.get("discriminator", ()) if at == "message" else ()
    rules = []
    for table in (each for each in tags if "unknown" in each):
        rule = _unknown_tag(table, section, Translator(builder.vocabulary, "message"))
        rules += for_each_version(rule, [], builder.vocabulary.version, section, fields)
    for table in data.get("rule", ()):
        versions = versions_of(builder.definition, table, versioning)
        if table.get("at", "message") == at == "message":
            scope = Translator(builder.vocabulary, "message", versions=versions)
            rule = _rule(builder, table, scope, section)
            rules += for_each_version(rule, versions, builder.vocabulary.version, section, fields)
        elif table.get("at") == at:
            rules.append(_rule(builder, table, Translator(builder.vocabulary, "end"), None))
    if at == "message":
        rules += deprecations(versioning, builder.vocabulary.version)
    return rules


def _rule(
    builder: Builder, table: dict[str, Any], scope: Translator, section: tuple[str, ...] | None
) -> Rule:
    key = f"rule {table['code']}"
    if section is None and table.get("rejects"):
        raise builder.definition.error(key, "only a rule about one message can reject it")
    each = builder.each(f"{key}: each", table, scope)
    when = builder.expression(f"{key}: when", table["when"], scope, "bool").tree
    path = "" if section is None else pointer(section) + table.get("path", "")
    message = builder.template(f"{key}: message", table["message"], scope)
    return Rule(
        key,
        each,
        when,
        FindingTemplate(table["code"], table["severity"], path, message),
        needs_stream=needs_stream(when, each or t.NONE, *message.trees),
        once=table.get("once", False),
        rejects=table.get("rejects", False),
    )


def _unknown_tag(table: dict[str, Any], section: tuple[str, ...], scope: Translator) -> Rule:
    field, known = table["field"], list(table["schemas"])
    key, tag = f"discriminator {field}", _read(field)

    def show(value: Any) -> str:
        return quote(value) + did_you_mean(value, known)

    words = Placeholder(
        f"the contract does not know the {field} ", Expression(key, scope.finished(tag)), show
    )
    finding = FindingTemplate(
        table["unknown"]["code"],
        table["unknown"].get("severity", "warning"),
        pointer((*section, *field.split("."))),
        Template([Text(None, [words], "")]),
    )
    tests = [t.contains(t.constant(values), _read(name)) for name, values in within(table).items()]
    tests += [t.negation(t.equal(tag, t.NONE)), t.negation(t.contains(t.constant(known), tag))]
    return Rule(key, None, scope.finished(t.conjunction(*tests)), finding)


def _read(field: str) -> Node:
    first, *steps = field.split(".")
    tree = t.field(first)
    for step in steps:
        tree = t.member(tree, step)
    return tree


def compile_pair(builder: Builder, name: str, table: dict[str, Any]) -> Pair:
    key = f"pair.{name}"

    def side(which: str) -> tuple[PairSide, Translator]:
        part, scope = table.get(which, {}), Translator(builder.vocabulary, "message")
        if "when" not in part:
            raise builder.definition.error(f"{key}.{which}.when", "is missing")
        each = builder.each(f"{key}.{which}.each", part, scope)
        when = builder.expression(f"{key}.{which}.when", part["when"], scope, "bool")
        label = builder.template(f"{key}.{which}.label", part.get("label", name), scope)
        return PairSide(
            each, when, builder.optional(f"{key}.{which}", part, "key", scope), label
        ), scope

    def template(which: str, scope: Translator) -> FindingTemplate | None:
        if which not in table:
            return None
        when = builder.optional(f"{key}.{which}", table[which], "when", scope, "bool")
        return compile_finding_template(builder, f"{key}.{which}", table[which], "label")._replace(
            when=when
        )

    (opens, _), (closes, closing_scope) = side("opens"), side("closes")
    if (opens.key is None) != (closes.key is None):
        raise builder.definition.error(key, "give a key to both opens and closes, or to neither")
    unanswered = template("unanswered", Translator(builder.vocabulary, "end"))
    return Pair(name, opens, closes, template("orphan", closing_scope), unanswered)


def compile_finding_template(
    builder: Builder, key: str, table: dict[str, Any], variable: str
) -> FindingTemplate:
    """One whose text can use one variable, and nothing of the message."""
    for required in ("code", "severity", "message"):
        if required not in table:
            raise builder.definition.error(f"{key}.{required}", "is missing")
    scope = Translator(builder.vocabulary, "health", item=variable)
    message = builder.template(f"{key}.message", table["message"], scope)
    if uses(("aggregate", "counter"), *message.trees):
        raise builder.definition.error(f"{key}.message", f"it can use only {{{variable}}}")
    return FindingTemplate(table["code"], table["severity"], table.get("path", ""), message)
