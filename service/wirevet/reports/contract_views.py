"""A contract, described for `wirevet contract list` and `show`."""

from collections.abc import Iterator, Sequence
from typing import Any

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.compiler import finding_codes
from wirevet.contracts.indicators import indicator_tables
from wirevet.contracts.schema.shape import Shape
from wirevet.reports.styling import Painter
from wirevet.text.quoting import either, quote

_FIELD_DEPTH = 2


def outline(contract: CompiledContract) -> dict[str, Any]:
    definition, versioning = contract.definition, contract.versioning
    data = definition.data
    meanings = data.get("codes", {})
    return {
        "name": contract.name,
        "description": definition.description,
        "versions": list(versioning.schemas),
        "deprecated": {str(n): day for n, day in versioning.deprecated.items()},
        "retired": list(versioning.retired),
        "migrations": data.get("migration", []),
        "path": str(definition.path),
        "extends": data.get("extends"),
        "detect": data.get("detect"),
        "select": data.get("select"),
        "section": ".".join(versioning.path) or None,
        "fields": {str(n): list(_fields(each.shape, "")) for n, each in versioning.schemas.items()},
        "thresholds": data.get("thresholds", {}),
        "definitions": data.get("define", {}),
        "rules": [
            rule | {"severity": contract.severities.get(rule["code"], rule["severity"])}
            for rule in data.get("rule", ())
        ],
        "codes": {code: meanings[code] for code in sorted(meanings.keys() & finding_codes(data))},
        "indicators": indicator_tables(data),
    }


def _fields(shape: Shape, prefix: str) -> Iterator[dict[str, Any]]:
    for name in shape.names:
        child = shape.child(name)
        yield {
            "name": prefix + name,
            "required": name in shape.always_required,
            "types": sorted(child.types, key=lambda each: (each == "null", each)),
            "values": list(
                {quote(each): each for group in child.choices for each in group}.values()
            ),
            "description": next(iter(child.keyword("description")), ""),
        }
        if prefix.count(".") + 1 < _FIELD_DEPTH:
            yield from _fields(child, f"{prefix}{name}.")


def render_list(outlines: list[dict[str, Any]], paint: Painter) -> str:
    rows = [
        (each["name"], ", ".join(f"v{n}" for n in each["versions"]), each["description"])
        for each in outlines
    ]
    return "\n".join(_table(rows, paint, indent=""))


def render_outline(contract: dict[str, Any], paint: Painter) -> str:
    facts = ("path", "extends", "detect", "select", "section")
    sections: dict[str, list[tuple[str, ...]]] = {
        f"{contract['name']}: {contract['description']}".rstrip(": "): [
            (key, contract[key]) for key in facts if contract[key]
        ],
        **{
            f"Fields of version {version} (* always required)": [
                _field_row(each) for each in fields
            ]
            for version, fields in contract["fields"].items()
        },
        "Versions": [
            *(
                (f"version {n}", f"deprecated; to be retired on {day}")
                for n, day in contract["deprecated"].items()
            ),
            *((f"version {n}", "retired") for n in contract["retired"]),
            *(
                (f"{each['from']} to {each['to']}", f"{key} {quote(value, 200)}")
                for each in contract["migrations"]
                for key, value in each.items()
                if key not in ("from", "to")
            ),
        ],
        "Thresholds": [(name, quote(value, 80)) for name, value in contract["thresholds"].items()],
        "Definitions": list(contract["definitions"].items()),
        "Rules": [(each["code"], each["severity"], each["when"]) for each in contract["rules"]],
        "Codes": list(contract["codes"].items()),
        "Indicators": [
            (each["name"], each["representation"], each.get("description", each["value"]))
            for each in contract["indicators"]
        ],
    }
    blocks = [
        [paint(title, bold=True), *_table(rows, paint)] for title, rows in sections.items() if rows
    ]
    return "\n\n".join("\n".join(block) for block in blocks)


def _field_row(field: dict[str, Any]) -> tuple[str, ...]:
    values = either([quote(each) for each in field["values"]], 6)
    notes = "; ".join(filter(None, (field["description"].rstrip("."), values)))
    return field["name"] + "*" * field["required"], either(field["types"]), notes


def _table(rows: Sequence[tuple[str, ...]], paint: Painter, indent: str = "  ") -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [
            " ".join(cell.split()).ljust(width) for cell, width in zip(row, widths, strict=True)
        ]
        yield (indent + "  ".join([paint(cells[0], "cyan"), *cells[1:]])).rstrip()
