"""From a contract as written to one that the engine can run. Every error shows here, at load."""

from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any

from wirevet.contracts.blocks import block_shapes, compile_blocks
from wirevet.contracts.builder import Builder
from wirevet.contracts.compiled import CompiledContract, Indicator, Throttle
from wirevet.contracts.expressions import tree as t
from wirevet.contracts.expressions.analysis import needs_stream, uses
from wirevet.contracts.expressions.generate import Expression
from wirevet.contracts.expressions.templates import formatter
from wirevet.contracts.expressions.translate import Translator
from wirevet.contracts.expressions.vocabulary import Stage, Vocabulary
from wirevet.contracts.field_types import field_types
from wirevet.contracts.indicators import compile_indicators
from wirevet.contracts.loading.definition import FORMAT_VERSION, Definition
from wirevet.contracts.privacy import compile_private
from wirevet.contracts.program import Program
from wirevet.contracts.rules import compile_finding_template, compile_pair, compile_rules
from wirevet.contracts.schema.shape import Node, Shape
from wirevet.contracts.schema.validate import Schema
from wirevet.contracts.schema_set import guaranteed_fields, load_schemas, single_version
from wirevet.contracts.steps import Sampling, Segments, State
from wirevet.contracts.versions.gaps import check_reads
from wirevet.contracts.versions.migrations import compile_migrations
from wirevet.contracts.versions.reading import FieldReader
from wirevet.contracts.versions.step import Step, routes
from wirevet.contracts.versions.versioning import Versioning
from wirevet.model.codes import GENERAL_CODES
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean

_RESERVED = ("root", "prev", "first", "stream", "true", "false", "null", "accepted", "rejected")


def compile_contract(definition: Definition) -> CompiledContract:
    return _compile(definition, *load_schemas(definition))


def contract_for_schema(schema: Schema) -> CompiledContract:
    data = {"format_version": FORMAT_VERSION, "name": "schema"}
    return _compile(Definition(data, Path("schema"), Path()), None, single_version(schema))


def compile_detection(definition: Definition, key: str) -> Expression | None:
    """`detect` or `guess` alone: telling contracts apart must not cost compiling them all."""
    data = definition.data
    words = Vocabulary(data.get("thresholds", {}), data.get("define", {}))
    if key in data and "migration" in data:  # it may read a field that was renamed
        _, versioning = load_schemas(definition)
        steps = compile_migrations(definition, versioning)
        words.across_versions = FieldReader(versioning, steps).rewrite
    return Builder(definition, words).optional("", data, key, Translator(words, "raw"), "bool")


def finding_codes(data: dict[str, Any]) -> set[str]:
    """The codes that a contract words itself."""
    rejection = data.get("rejection", {})
    tables = [
        *data.get("rule", ()),
        rejection.get("also", {}),
        *rejection.get("instead", {}).values(),
    ]
    tables += [table.get("unknown", {}) for table in data.get("discriminator", ())]
    tables += [table for pair in data.get("pair", {}).values() for table in pair.values()]
    return {table["code"] for table in tables if "code" in table}


def _compile(
    definition: Definition, envelope: Schema | None, versioning: Versioning
) -> CompiledContract:
    data = definition.data
    steps = compile_migrations(definition, versioning)
    fields = FieldReader(versioning, steps) if steps or len(versioning.all_schemas) > 1 else None
    words = _vocabulary(definition, envelope, versioning, steps)
    words.across_versions = fields.rewrite if fields else None
    builder = Builder(definition, words)
    _check_names(builder)

    def scope(stage: Stage) -> Translator:
        return Translator(words, stage)

    for key in ("detect", "guess"):
        builder.optional("", data, key, scope("raw"), "bool")
    rules = {
        at: compile_rules(builder, at, versioning, fields)
        for at in ("message", "segment_end", "stall", "end")
    }
    states = [
        State(
            name,
            table.get("initial"),
            table.get("per", "segment") == "segment",
            builder.expression(f"state.{name}.update", table["update"], scope("message")),
        )
        for name, table in data.get("state", {}).items()
    ]
    pairs = [compile_pair(builder, name, table) for name, table in data.get("pair", {}).items()]
    blocks = compile_blocks(builder)
    segments = None
    if table := data.get("segments"):
        segments = Segments(
            builder.optional("segments", table, "key", scope("message")),
            builder.optional("segments", table, "starts", scope("message"), "bool"),
        )
    rejection = data.get("rejection", {})
    select = builder.optional("", data, "select", scope("raw"), "bool")
    values = [_value(builder, name) for name in data.get("values", ())]
    in_view = builder.optional("view", data.get("view", {}), "where", scope("message"), "bool")
    stream_values = [
        builder.expression(f"stream_values.{name}", name, scope("end"))
        for name in data.get("stream_values", ())
    ]
    indicators, accounting = compile_indicators(builder)
    notes: list[str] = []
    if fields:
        indicators, notes = check_reads(builder, fields, rules["message"], indicators)
    also = rejection.get("also")
    on_rejection = also and compile_finding_template(builder, "rejection.also", also, "cause")
    _check_hooks(definition, words)
    # Only now, with every expression compiled, is `words.used` complete.
    remembers = bool(states or pairs or blocks or segments or words.used & {"prev", "first"})
    speaks_once = any(rule.once for rule in rules["message"])
    program = Program(
        select=select,
        rules=rules,
        samplings=_samplings(words, indicators),
        pairs=pairs,
        blocks=blocks,
        states=states,
        segments=segments,
        values=values,
        stream_values=stream_values,
        field_types=field_types(versioning.schemas.values()),
        remembers=remembers,
    )
    sampled = [tree for each in words.aggregates.values() for tree in each.trees]
    if builder.is_deep(*sampled, *(each.tree for each in builder.expressions)):
        with builder.at("indicator"):
            program.compile_all()
    checks = [each for each in builder.expressions if each.key not in ("detect", "guess")]
    return CompiledContract(
        name=definition.name,
        definition=definition,
        selects=program.routine("select") if select else None,
        envelope=envelope,
        versioning=versioning,
        routes=routes(steps),
        fields=fields,
        notes=notes,
        shape=words.message_shape,
        markers={text.encode(): each for text, each in data.get("markers", {}).items()},
        reads_text=data.get("input") == "text",
        nan_anywhere_rejects=data.get("non_finite", "anywhere") == "anywhere",
        program=program,
        expressions=builder.expressions,
        aggregates=list(words.aggregates.values()),
        value_names=tuple(data.get("values", ())),
        stream_value_names=tuple(data.get("stream_values", ())),
        in_view=in_view,
        follows_order=remembers or "repeated()" in words.used or speaks_once,
        derives_values=any("from" in table for table in data.get("values", {}).values()),
        reads_origin=not words.used.isdisjoint(("line()", "meta()"))
        and uses(("line", "meta"), *sampled, *(x.tree for x in checks)),
        stream_codes=frozenset(
            rule.template.code
            for rule in rules["message"]
            if rule.rejects and (rule.needs_stream or uses(("in_stream",), rule.when))
        ),
        private=compile_private(definition, checks, versioning.path, steps),
        on_rejection=on_rejection,
        instead={
            code: (table["code"], table["severity"])
            for code, table in rejection.get("instead", {}).items()
        },
        severities=data.get("severity", {}),
        indicators=indicators,
        accounting=accounting,
        throttles=_throttles(definition, [each.name for each in indicators]),
        unused_names=sorted({*words.thresholds, *words.definitions, *words.states} - words.used),
    )


def _vocabulary(
    definition: Definition, envelope: Schema | None, versioning: Versioning, steps: list[Step]
) -> Vocabulary:
    data = definition.data
    schemas = list(versioning.schemas.values())
    part = reduce(or_, (schema.shape for schema in versioning.all_schemas.values()))
    if versioning.field and part.names:
        part |= Shape([Node({"properties": {versioning.field: {"type": "number"}}}, None)])
    message = part.under(versioning.path)
    values = {
        name: _value_text(name, table)
        for name, table in data.get("values", {}).items()
        if "from" in table or "default" in table
    }
    migrated = {path[0] for step in steps for path in (*step.moves, *step.drops, *step.computed)}
    return Vocabulary(
        thresholds=data.get("thresholds", {}),
        definitions=data.get("define", {}),
        values=values | data.get("stream_values", {}),
        states=tuple(data.get("state", ())),
        pairs=tuple(data.get("pair", ())),
        blocks=block_shapes(data),
        codes=finding_codes(data) | set(GENERAL_CODES),
        message_shape=message | envelope.shape if envelope else message,
        part_shape=part,
        guaranteed={k: kind for k, kind in guaranteed_fields(schemas).items() if k not in migrated},
        part_is_optional=versioning.optional,
        version=t.version(t.field(versioning.field), versioning.default)
        if versioning.field
        else t.constant(versioning.default),
    )


def _value_text(name: str, table: dict[str, Any]) -> str:
    text = table.get("from", f"field({name!r})")
    return f"coalesce(({text}\n), {table['default']!r})" if "default" in table else text


def _value(builder: Builder, name: str) -> Expression:
    key, words = f"values.{name}", builder.vocabulary
    table = builder.definition.data["values"][name]
    with builder.at(f"{key}.format"):
        formatter(table.get("format", ""))
    text = name if name in words.values and name.isidentifier() else _value_text(name, table)
    value = builder.expression(key, text, Translator(words, "message"))
    if needs_stream(value.tree):
        raise builder.definition.error(key, "a value comes from its own message alone")
    return value


def _samplings(words: Vocabulary, indicators: list[Indicator]) -> list[Sampling]:
    """A failure is blamed on the first indicator that uses the aggregate."""
    users = {key: f"indicator {each.name}" for each in indicators[::-1] for key in each.aggregates}
    return [
        Sampling(each, position, users.get(each.key, each.key))
        for position, each in enumerate(words.aggregates.values())
    ]


def _check_hooks(definition: Definition, words: Vocabulary) -> None:
    """A misspelt definition would leave the inherited one in force without a word."""
    inherited = definition.parent.data.get("define", {}) if definition.parent else {}
    for name in words.definitions if inherited else ():
        if name not in inherited and name not in words.used:
            hint = did_you_mean(name, inherited) or ", and it replaces no inherited definition"
            raise definition.error(f"define.{name}", f"nothing uses it{hint}")


def _throttles(definition: Definition, indicators: list[str]) -> dict[str, Throttle]:
    tables = definition.data.get("throttle", {})
    for name, table in tables.items():
        if "per_minute" not in table:
            raise definition.error(f"throttle.{name}.per_minute", "is missing")
        if (watched := table.get("backoff_while")) and watched not in indicators:
            problem = f"there is no indicator {quote(watched)}{did_you_mean(watched, indicators)}"
            raise definition.error(f"throttle.{name}.backoff_while", problem)
    return {name: Throttle(**table) for name, table in tables.items()}


def _check_names(builder: Builder) -> None:
    definition, words = builder.definition, builder.vocabulary
    owners = dict.fromkeys(words.part_shape.names, "a field") | dict.fromkeys(_RESERVED, "reserved")
    for table in ("thresholds", "define", "state", "stream_values", "values"):
        for name in definition.data.get(table, ()):
            is_field = table.endswith("values") and name in words.part_shape.names
            if name in owners and not (is_field and owners[name] in ("a field", "reserved")):
                raise definition.error(f"{table}.{name}", f"that name is {owners[name]} already")
            owners[name] = f"in [{table}]"
    instead = definition.data.get("rejection", {}).get("instead", ())
    for table, codes in (
        ("severity", definition.data.get("severity", ())),
        ("rejection.instead", instead),
    ):
        for code in codes:
            if code not in words.codes:
                problem = f"{quote(code)} is not a finding code{did_you_mean(code, words.codes)}"
                raise definition.error(table, problem)
