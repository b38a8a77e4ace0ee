"""The result of an import, as JSON and as text."""

import ast
import shlex
from collections import Counter
from collections.abc import Iterator
from typing import Any

from wirevet.authoring.tele.documents import Record
from wirevet.authoring.tele.expressions import within_range
from wirevet.authoring.tele.fields import Field
from wirevet.authoring.tele.folder import OutputFolder
from wirevet.authoring.tele.gauges import Threshold
from wirevet.authoring.tele.importing import TeleImport
from wirevet.reports.styling import plural
from wirevet.text.quoting import excerpt

Json = dict[str, Any]


def as_json(done: TeleImport, folder: OutputFolder, name: str) -> Json:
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


def _record(done: TeleImport, record: Record) -> Json:
    gauges = done.gauges[record.id]
    return {
        "id": record.id,
        "name": record.title,
        "file": str(record.file),
        "fields": [_field(done, field) for field in record.fields],
        "indicators": [gauge.name for gauge in gauges],
        "rows": [_row(threshold) for threshold in gauges[0].thresholds],
        "remarks": [
            {"kind": each.kind, "line": each.row and each.row.line, "message": each.message}
            for each in done.review_notes[record.id]
        ],
    }


def _field(done: TeleImport, field: Field) -> Json:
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


def _row(threshold: Threshold) -> Json:
    return {
        "line": threshold.row.line,
        "level": threshold.row.level,
        "condition": threshold.row.condition,
        "status": "read" if threshold.test else "unread" if threshold.problem else "placeholder",
        "rank": threshold.rank.name.lower(),
        "read_as": threshold.test and ast.unparse(threshold.test),
    }


def as_text(done: TeleImport, folder: OutputFolder, name: str) -> Iterator[str]:
    for record in done.records:
        if review_notes := done.review_notes[record.id]:
            yield f"{record.id} {excerpt(record.title)} ({record.file})"
            for _, message, row in review_notes:
                if row:
                    yield f"  line {row.line}: {excerpt(f'{row.level}, {row.condition}')}"
                yield f"{'      ' if row else '  '}{message}"
            yield ""
    if done.suggestions:
        yield f"Suggested places; to use one, remove its # in {folder.mapping} and import again:"
        yield from (f"  {x.key} = {x.place}  ({x.field.key}: {x.reason})" for x in done.suggestions)
        yield ""
    counts = as_json(done, folder, name)["summary"]
    yield f"Wrote {folder.path} from {plural(counts['records'], 'record')}."
    yield (
        f"  {plural(counts['rows'], 'threshold row')}: {counts['read']} read, "
        f"{counts['unread']} not read, {counts['placeholder']} without a condition"
    )
    yield f"  {plural(counts['mapped'], 'record')} mapped to events"
    if not counts["mapped"]:
        yield "  Only flat records will be checked; for events, give --sample LOG or --map."
    check = ["wirevet", "check", "--contracts", str(folder.path), "--contract", name, "FILE"]
    yield from ("", "Look it over, then run:", f"  {shlex.join(check)}")
