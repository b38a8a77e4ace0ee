"""What an import did, for programs and for people."""

import ast
import shlex
from collections import Counter
from collections.abc import Iterator
from typing import Any

from wirevet.authoring.tele.documents import Record
from wirevet.authoring.tele.expressions import within_range
from wirevet.authoring.tele.fields import Field
from wirevet.authoring.tele.folder import Folder
from wirevet.authoring.tele.gauges import Reading
from wirevet.authoring.tele.importing import Import
from wirevet.reports.styling import plural
from wirevet.text.quoting import excerpt

Json = dict[str, Any]


def as_json(done: Import, folder: Folder, name: str) -> Json:
    records = [_record(done, record) for record in done.records]
    rows = Counter(row["status"] for record in records for row in record["rows"])
    return {
        "contract": name,
        "out": str(folder.path),
        "summary": {
            "records": len(records),
            "rows": rows.total(),
            **{status: rows[status] for status in ("read", "unread", "placeholder")},
            "mapped": len({field.record for field, places in done.places.items() if places}),
        },
        "records": records,
        "suggestions": [
            {"key": x.key, "place": str(x.place), "seen": x.seen, "same_name": x.has_same_name}
            for x in done.suggestions
        ],
        "warnings": done.warnings,
    }


def _record(done: Import, record: Record) -> Json:
    gauges = done.gauges[record.id]
    return {
        "id": record.id,
        "name": record.title,
        "file": str(record.file),
        "fields": [_field(done, field) for field in record.fields],
        "indicators": [gauge.name for gauge in gauges],
        "rows": [_row(reading) for reading in gauges[0].readings],
        "remarks": [
            {"kind": each.kind, "line": each.row and each.row.line, "message": each.message}
            for each in done.remarks[record.id]
        ],
    }


def _field(done: Import, field: Field) -> Json:
    return {
        "key": field.key,
        "name": field.name,
        "type": field.kind,
        "unit": field.units or None,
        "range": within_range(field) or None,
        "default": field.default,
        "format": field.format or None,
        "places": [str(place) for place in done.places[field]],
    }


def _row(reading: Reading) -> Json:
    return {
        "line": reading.row.line,
        "level": reading.row.level,
        "condition": reading.row.condition,
        "status": "read" if reading.test else "unread" if reading.problem else "placeholder",
        "rank": reading.rank.name.lower(),
        "read_as": reading.test and ast.unparse(reading.test),
    }


def as_text(done: Import, folder: Folder, name: str) -> Iterator[str]:
    for record in done.records:
        if remarks := done.remarks[record.id]:
            yield f"{record.id} {excerpt(record.title)} ({record.file})"
            for _, message, row in remarks:
                if row:
                    yield f"  line {row.line}: {excerpt(f'{row.level}, {row.condition}')}"
                yield f"{'      ' if row else '  '}{message}"
            yield ""
    if done.suggestions:
        yield f"Suggested places; to use one, remove its # in {folder.mapping} and import again:"
        yield from (
            f"  {x.key} = {x.place}  ({x.field.key}: {x.evidence})" for x in done.suggestions
        )
        yield ""
    counts = as_json(done, folder, name)["summary"]
    yield f"Wrote {folder.path} from {plural(counts['records'], 'record')}."
    yield (
        f"  {plural(counts['rows'], 'threshold row')}: {counts['read']} read, "
        f"{counts['unread']} not read, {counts['placeholder']} without a condition"
    )
    yield f"  {plural(counts['mapped'], 'record')} mapped to events"
    if not counts["mapped"]:
        yield "  Only flat records will be judged; for events, give --sample LOG or --map."
    check = ["wirevet", "check", "--contracts", str(folder.path), "--contract", name, "FILE"]
    yield from ("", "Look it over, then run:", f"  {shlex.join(check)}")
