"""Compiling a contract's rules, pairs and aggregates."""

from typing import Any

from wirevet.contracts.builder import Builder, guarded, nested
from wirevet.contracts.compiled import (
    Expression,
    FindingTemplate,
    Indicator,
    Pair,
    PairSide,
    Routine,
)
from wirevet.contracts.expressions.translate import PARAMETERS, Translator
from wirevet.contracts.expressions.vocabulary import Population
from wirevet.contracts.schema.explain import MAX_FAULTS
from wirevet.contracts.schema_set import within
from wirevet.model.verdicts import Finding
from wirevet.text.pointers import pointer
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean


def compile_rules(builder: Builder, at: str, section: tuple[str, ...]) -> Routine:
    """The rules that run at one point: "message", "segment_end", "stall" or "end"."""
    data = builder.definition.data
    statements = []
    if at == "message":
        statements += [
            _unknown_tag(builder, table, section)
            for table in data.get("discriminator", ())
            if "unknown" in table
        ]
    for table in data.get("rule", ()):
        if table.get("at", "message") == at:
            scope = Translator(builder.vocabulary, "message" if at == "message" else "end")
            statements.append(_rule(builder, table, scope, section if at == "message" else None))
    return builder.routine("rule", statements)


def _rule(
    builder: Builder, table: dict[str, Any], scope: Translator, section: tuple[str, ...] | None
) -> str:
    key = f"rule {table['code']}"
    if section is None and table.get("rejects"):
        raise builder.definition.error(key, "only a rule about one message can reject it")
    with builder.at(f"{key}: each"):
        elements = scope.each(table["each"]) if "each" in table else None
    with builder.at(f"{key}: when"):
        test = scope.source(table["when"], "bool")
    path = "" if section is None else pointer(section) + table.get("path", "")
    message = builder.template(f"{key}: message", table["message"], scope)
    template = builder.vocabulary.constant(
        FindingTemplate(table["code"], table["severity"], path, message)
    )
    action = f"out.append({template}.finding({PARAMETERS}))"
    if section is None or table.get("once"):
        action += f"\nrun.codes.add({table['code']!r})"
    if table.get("once"):
        action = nested(f"if {table['code']!r} not in run.codes", action)
    if table.get("rejects"):
        action += "\nrejected = True"
        if scope.needs_stream or "run.in_stream" in test:
            builder.stream_codes.add(table["code"])
    statement = guarded(key, nested(f"if {test}", action))
    if elements:
        enough = f"out[{MAX_FAULTS}:]" + (" and rejected" if table.get("rejects") else "")
        statement = nested(f"for item in {elements}", f"if {enough}: break\n{statement}")
        statement = guarded(key, statement)
    return nested("if run.in_stream", statement) if scope.needs_stream else statement


def _unknown_tag(builder: Builder, table: dict[str, Any], section: tuple[str, ...]) -> str:
    field, known = table["field"], tuple(table["schemas"])
    path = pointer((*section, *field.split(".")))
    code, severity = table["unknown"]["code"], table["unknown"].get("severity", "warning")

    def finding(tag: object) -> Finding:
        message = f"the contract does not know the {field} {quote(tag)}{did_you_mean(tag, known)}"
        return Finding(code, severity, path, message)

    tests = [f"contains({values!r}, {_read(name)})" for name, values in within(table).items()]
    tests.append(f"(tag := {_read(field)}) is not None and tag not in {known!r}")
    return f"if {' and '.join(tests)}: out.append({builder.vocabulary.constant(finding)}(tag))"


def _read(field: str) -> str:
    source = "part"
    for step in field.split("."):
        source = f"get({source}, {step!r})"
    return source


def compile_pair(builder: Builder, name: str, table: dict[str, Any]) -> Pair:
    key = f"pair.{name}"

    def side(which: str) -> tuple[PairSide, Translator]:
        part, scope = table.get(which, {}), Translator(builder.vocabulary, "message")
        if "when" not in part:
            raise builder.definition.error(f"{key}.{which}.when", "is missing")
        each = None
        if "each" in part:
            with builder.at(f"{key}.{which}.each"):
                each = Expression(key, builder.evaluator(scope.each(part["each"])))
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
    """A remark whose message can use one variable, and nothing of the message."""
    for required in ("code", "severity", "message"):
        if required not in table:
            raise builder.definition.error(f"{key}.{required}", "is missing")
    scope = Translator(builder.vocabulary, "health", item=variable)
    message = builder.template(f"{key}.message", table["message"], scope)
    if scope.aggregates or scope.counts_messages:
        raise builder.definition.error(f"{key}.message", f"it can use only {{{variable}}}")
    return FindingTemplate(table["code"], table["severity"], table.get("path", ""), message)


def compile_gathering(
    builder: Builder, population: Population, indicators: list[Indicator]
) -> Routine:
    """Append a sample to each aggregate's list. Call it after all else has been compiled."""
    statements = []
    for index, aggregate in enumerate(builder.vocabulary.aggregates.values()):
        if aggregate.population != population:
            continue
        test = f"run.in_stream and {aggregate.where}" if aggregate.needs_stream else aggregate.where
        gather = nested(f"if {test}", f"run.samples[{index}].append({aggregate.sample})")
        users = (
            f"indicator {each.name}" for each in indicators if aggregate.key in each.aggregates
        )
        label = next(users, aggregate.key)
        failed = f"run.aggregate_failed({aggregate.key!r}, {label!r}, error)\nraise"
        statement = f"{nested('try', gather)}\n{nested('except FAILURES as error', failed)}"
        statements.append(guarded(label, statement))
    return builder.routine("indicator", statements)
