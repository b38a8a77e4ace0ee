"""The verdict on each graded mode across cells, as text and as JSON."""

from typing import Any

from wirevet.model.errors import WirevetError
from wirevet.reports.styling import Painter, plural
from wirevet.studies.columns import aligned
from wirevet.studies.envelope import export, wording
from wirevet.studies.envelope.trials import Trials
from wirevet.studies.envelope.verdict import Envelope
from wirevet.text.quoting import printable

_COLORS = {"PASS": "green", "FAIL": "red", "UNDECIDED": "amber"}


def require_fresh_seeds(trials: Trials, earlier: Trials) -> None:
    if reused := sorted(trials.seeds & earlier.seeds):
        raise WirevetError(
            f"{trials.table.label} is no reroll: it shares {plural(len(reused), 'seed')} with "
            f"{earlier.table.label} ({printable(wording.some(reused))})"
        )


def as_json(envelope: Envelope) -> dict[str, Any]:
    whole = export.as_json(envelope)
    kept = ("across", "retired", "comparisons", "remarks", "uncitable", "too_few_seeds")
    return {
        "passed": "PASS" in envelope.outcomes.values(),
        "modes": envelope.outcomes,
        **{key: whole[key] for key in (*kept, "unpaired", "duplicates")},
        "notes": list(wording.data_notes(envelope)),
    }


def as_text(envelope: Envelope, paint: Painter) -> str:
    lines = [printable(f"{wording.extent(envelope)}: {wording.measure(envelope)}")]
    names = [name for name in envelope.plan.deltas if name != envelope.plan.primary]
    header = ["cell", "pairs", envelope.plan.primary, "interval", *names]
    for mode, outcome in envelope.outcomes.items():
        rows = [row for row in envelope.rows if row["mode"] == mode and row.deltas]
        table = [
            [row["label"], str(len(row.deltas)), wording.signed(row.delta), wording.interval(row)]
            + ["" if row[name] is None else wording.signed(row[name]) for name in names]
            for row in sorted(rows, key=lambda row: row.delta)
        ]
        gates = [wording.across(envelope, x) for x in envelope.across if x.mode == mode]
        lines += ["", f"{paint(outcome, _COLORS[outcome], bold=True)}: {printable(mode)}"]
        lines += [f"  {printable(line)}" for line in (*gates, *aligned([header, *table]))]
    return "\n".join([*lines, "", *map(printable, wording.data_notes(envelope))]).rstrip()
