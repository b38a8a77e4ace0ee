"""A discriminator in each version. It is part of the schemas, so it cannot wait for them."""

from typing import Any


def discriminators_in(data: dict[str, Any], version: int) -> list[dict[str, Any]]:
    """The contract's discriminators, with the names that their fields have in this version."""
    migrations = sorted(data.get("migration", ()), key=lambda each: each["from"])
    renames = [(each["to"], _flat(each.get("rename", {}))) for each in migrations]

    def name(field: str) -> str:
        for _, new_names in reversed(renames):
            if _renamed(field, new_names) == field:
                field = _renamed(field, {new: old for old, new in new_names.items()})
        for since, new_names in renames:
            field = _renamed(field, new_names) if since <= version else field
        return field

    return [
        table
        | {
            "field": name(table["field"]),
            "within": {name(field): each for field, each in table.get("within", {}).items()},
        }
        for table in data.get("discriminator", ())
    ]


def _flat(table: dict[str, Any], prefix: str = "") -> dict[str, str]:
    names: dict[str, str] = {}
    for key, each in table.items():
        names |= _flat(each, f"{prefix}{key}.") if type(each) is dict else {prefix + key: str(each)}
    return names


def _renamed(field: str, names: dict[str, str]) -> str:
    old = max((each for each in names if f"{field}.".startswith(f"{each}.")), key=len, default="")
    return names[old] + field[len(old) :] if old else field
