"""Applying the `[override.NAME]` tables of wirevet.toml to contracts."""

from dataclasses import replace
from typing import Any

from wirevet.contracts.compiler import finding_codes
from wirevet.contracts.indicators import indicator_tables
from wirevet.contracts.loading.definition import Definition, merge
from wirevet.model.codes import GENERAL_CODES
from wirevet.model.errors import ContractError
from wirevet.text.quoting import describe, either, quote
from wirevet.text.suggestions import did_you_mean


def in_family(name: str, family: str) -> bool:
    return name == family or name.startswith(family + ".")


def apply_overrides(
    definitions: dict[str, Definition], overrides: dict[str, Any], origin: str
) -> dict[str, Definition]:
    """Apply a family's overrides before those of its members, so that a member's win."""
    result = dict(definitions)
    for target in sorted(overrides, key=len):
        key = f"{origin}: override.{quote(target)}"
        members = [name for name in result if in_family(name, target)]
        if not members:
            raise ContractError(f"{key}: there is no such contract{did_you_mean(target, result)}")
        for table, changes in overrides[target].items():
            known = {name: _changeable(result[name].data, table) for name in members}
            everything = sorted(set().union(*known.values()))
            for entry, value in changes.items():
                if entry not in everything:
                    hint = (
                        did_you_mean(entry, everything)
                        or f"; it has {either(everything) or 'none'}"
                    )
                    raise ContractError(f"{key}.{table}: the contract has no {quote(entry)}{hint}")
                change: Any = [{"name": entry, **value}] if table == "indicator" else {entry: value}
                for name in members:
                    if entry in known[name]:
                        if table == "thresholds":
                            _require_same_kind(
                                f"{key}.{table}.{entry}", result[name].data[table][entry], value
                            )
                        data = merge(result[name].data, {table: change})
                        result[name] = replace(result[name], data=data, overridden_in=origin)
    return result


def _require_same_kind(key: str, old: object, new: object) -> None:
    kinds = {float if type(each) is int else type(each) for each in (old, new)}
    if len(kinds) > 1:
        raise ContractError(f"{key}: {describe(new)} cannot replace {describe(old)}")


def _changeable(data: dict[str, Any], table: str) -> set[str]:
    if table == "severity":
        return finding_codes(data) | set(GENERAL_CODES)
    if table == "indicator":
        return {each["name"] for each in indicator_tables(data)}
    return set(data.get(table, ()))
