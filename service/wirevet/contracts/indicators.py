"""Compiling a contract's indicators, with the defaults that they start from."""

import re
from dataclasses import replace
from typing import Any

from wirevet.contracts.builder import Builder
from wirevet.contracts.compiled import Accounting, Indicator, NoValue, OwnCause
from wirevet.contracts.expressions.analysis import aggregate_keys, found_codes, uses
from wirevet.contracts.expressions.translate import FINDING_COUNTERS, Translator
from wirevet.contracts.expressions.tree import walk
from wirevet.contracts.loading.definition import merge
from wirevet.model.health import Level
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean

_DISPLAYS = {"float_0_1": "{value:.3f}", "float": "{value:.3f}"}

_CLEAN_MESSAGES = "(max(0, 1 - flagged_messages / max(1, accepted + rejected)))"
_CLEAN_RUNS = "(1 - flagged_runs / max(1, ended_runs))"
_ANY_FLAGGED = "flagged_messages + flagged_runs > 0"
_RUNS_DECIDE = f"{_CLEAN_RUNS} < {_CLEAN_MESSAGES}"
_AUTOMATIC = {
    "description": "Messages, or runs, free of the errors and warnings that no other indicator "
    "accounts for. It is shown only while there are any.",
    "representation": "float_0_1",
    "value": f"min({_CLEAN_MESSAGES}, {_CLEAN_RUNS}) if {_ANY_FLAGGED} else null",
    "amber": "true",
    "samples": f"ended_runs if {_RUNS_DECIDE} else accepted + rejected",
    "reason": [
        {"when": _RUNS_DECIDE, "text": "{flagged_runs} of {ended_runs} runs flagged"},
        {"text": "{min(flagged_messages, accepted)} of {accepted + rejected} messages flagged"},
    ],
}


def indicator_tables(data: dict[str, Any]) -> list[dict[str, Any]]:
    """The contract's indicators, led by those that it has without declaring them."""
    conformance = {
        "name": _conformance_name(data),
        "description": "Accepted messages, of those accepted or rejected.",
        "representation": "float_0_1",
        "value": "accepted / (accepted + rejected)",
        "reason": "{accepted} of {accepted + rejected} messages accepted",
    }
    given: list[dict[str, Any]] = [conformance]
    if automatic := _automatic_name(data):
        given.append({"name": automatic, **_AUTOMATIC})
    return list(merge({"indicator": given}, {"indicator": data.get("indicator", [])})["indicator"])


def compile_indicators(builder: Builder) -> tuple[list[Indicator], Accounting]:
    data = builder.definition.data
    automatic, named, indicators = _automatic_name(data), set[str](), []
    for name in FINDING_COUNTERS if automatic else ():
        if any(name in data.get(table, ()) for table in ("thresholds", "define", "values")):
            raise builder.definition.error(name, "that name is reserved")
    # What an ancestor says of its own automatic indicator does not declare one here.
    foreign = {_automatic_name(each.data) for each in builder.definition.lineage} - {automatic}
    for table in indicator_tables(data):
        if table["name"] in foreign and "value" not in table:
            continue
        indicator = _compile(builder, table)
        causes = table.get("causes", found_codes(indicator.value.tree))
        codes = _codes(builder, f"indicator {indicator.name}: causes", causes)
        indicators.append(replace(indicator, explained_by=codes.__contains__))
        named |= codes
    exempt = _codes(builder, "exempt", data.get("exempt", ()))
    accounted = named | exempt
    indicators = [
        replace(
            each,
            counts_rejections=False,
            explained_by=lambda code: code not in accounted,
            is_automatic=True,
        )
        if each.name == automatic
        else each
        for each in indicators
    ]
    once = frozenset(rule["code"] for rule in data.get("rule", ()) if rule.get("once"))
    return indicators, Accounting(bool(automatic), frozenset(named), exempt, once)


def _conformance_name(data: dict[str, Any]) -> str:
    return str(data.get("conformance", re.sub(r"\W", "_", data["name"]) + "_conformance"))


def _automatic_name(data: dict[str, Any]) -> str | None:
    """`search_conformance` goes with `search_findings`. Format 1 has no such indicator."""
    if data.get("format_version", 1) == 1:
        return None
    name = _conformance_name(data)
    automatic = re.sub(r"_[^_]*$", "", name) + "_findings"
    return f"{name}_findings" if automatic == name else automatic


def _codes(builder: Builder, key: str, codes: Any) -> frozenset[str]:
    known = builder.vocabulary.codes
    for code in codes:
        if code not in known:
            problem = f"{quote(code)} is not a finding code{did_you_mean(code, known)}"
            raise builder.definition.error(key, problem)
    return frozenset(codes)


def _compile(builder: Builder, table: dict[str, Any]) -> Indicator:
    key = f"indicator {table['name']}"
    table = with_default_levels(table)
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
    cause = None
    if own := table.get("cause"):
        count = builder.expression(f"{key}: cause.count", own["count"], scope, "number")
        cause = OwnCause(own["code"], own.get("path", ""), count)
    reads_rejected = any(each[:2] == ("counter", "rejected") for each in walk(value.tree))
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
        counts_rejections=reads_rejected and not cause,
        explained_by=lambda _: False,
        cause=cause,
        is_automatic=False,
    )


def with_default_levels(table: dict[str, Any]) -> dict[str, Any]:
    if table.get("representation") == "binary":
        return {"green": "value == 1"} | table
    if table.get("representation") == "float_0_1" and table.get("worst", "lowest") == "lowest":
        return {"green": "value > 0.95", "amber": "value > 0.8"} | table
    return table
