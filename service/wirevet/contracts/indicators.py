"""Compiling a contract's indicators, with the defaults that they start from."""

import re
from typing import Any

from wirevet.contracts.builder import Builder
from wirevet.contracts.compiled import Indicator, NoValue
from wirevet.contracts.expressions.analysis import aggregate_keys, uses
from wirevet.contracts.expressions.translate import Translator
from wirevet.contracts.loading.definition import merge
from wirevet.model.health import Level

_DISPLAYS = {"float_0_1": "{value:.3f}", "float": "{value:.3f}"}


def indicator_tables(data: dict[str, Any]) -> list[dict[str, Any]]:
    """The contract's indicators, led by the conformance indicator that every contract has."""
    name = data.get("conformance", re.sub(r"\W", "_", data["name"]) + "_conformance")
    conformance = {
        "name": name,
        "description": "Accepted messages, of those accepted or rejected.",
        "representation": "float_0_1",
        "value": "accepted / (accepted + rejected)",
        "reason": "{accepted} of {accepted + rejected} messages accepted",
    }
    return list(
        merge({"indicator": [conformance]}, {"indicator": data.get("indicator", [])})["indicator"]
    )


def compile_indicator(builder: Builder, table: dict[str, Any]) -> Indicator:
    key = f"indicator {table['name']}"
    table = _default_levels(table) | table
    for required in ("representation", "value", "green"):
        if required not in table:
            raise builder.definition.error(key, f"{required} is missing")
    measure = Translator(builder.vocabulary, "health")
    value = builder.expression(f"{key}: value", table["value"], measure)
    if not uses(("aggregate", "counter"), value.tree):
        raise builder.definition.error(f"{key}: value", "it does not depend on any message")
    scope = Translator(builder.vocabulary, "health", item="value")
    no_value = None
    if case := table.get("no_value"):
        no_value = NoValue(
            builder.expression(f"{key}: no_value.when", case["when"], scope, "bool"),
            case["level"],
            builder.template(f"{key}: no_value.reason", case["reason"], scope),
        )
    order: tuple[Level, ...] = ("red", "green", "amber")
    display = table.get("display", _DISPLAYS.get(table["representation"], "{value}"))
    return Indicator(
        contract=builder.definition.name,
        name=table["name"],
        description=table.get("description", ""),
        representation=table["representation"],
        per_stream=table.get("per") == "stream",
        streams=table.get("streams", "worst"),
        open_after=table.get("open_after", 1),
        worst=table.get("worst", "newest" if table["representation"] == "enum" else "lowest"),
        value=value,
        levels=[
            (level, builder.expression(f"{key}: {level}", table[level], scope, "bool"))
            for level in order
            if level in table
        ],
        otherwise=table.get("otherwise", "red"),
        no_value=no_value,
        samples=builder.optional(key, table, "samples", scope, "number"),
        reason=builder.template(f"{key}: reason", table.get("reason", ""), scope),
        display=builder.template(f"{key}: display", display, scope),
        color=table.get("color", ""),
        checker=table.get("checker", ""),
        aggregates=aggregate_keys(value.tree),
        counts_messages=uses(("counter",), value.tree),
    )


def _default_levels(table: dict[str, Any]) -> dict[str, str]:
    if table.get("representation") == "binary":
        return {"green": "value == 1"}
    if table.get("representation") == "float_0_1" and table.get("worst", "lowest") == "lowest":
        return {"green": "value > 0.95", "amber": "value > 0.8"}
    return {}
