"""The envelope as text and Markdown. The worst cell is shown first, beside the best."""

from collections.abc import Iterable, Iterator, Sequence

from wirevet.health.markdown import markdown_text
from wirevet.reports.styling import Painter, plural
from wirevet.studies.columns import aligned
from wirevet.studies.envelope import wording
from wirevet.studies.envelope.export import record
from wirevet.studies.envelope.grading import GradedRow
from wirevet.studies.envelope.verdict import Envelope
from wirevet.text.numbers import shortest
from wirevet.text.quoting import printable

_MAX_LISTED = 200


def as_text(envelope: Envelope, paint: Painter) -> str:
    color = "green" if envelope.verdict == "CONFIRM" else "amber"
    lines = [
        printable(f"{wording.extent(envelope)}: {wording.measure(envelope)}"),
        "",
        f"{paint(envelope.verdict, color, bold=True)}: {wording.conclusion(envelope)}",
    ]
    for name, row in _extremes(envelope).items():
        estimate = f"{wording.signed(row.delta)} {wording.interval(row)}"
        lines.append(printable(f"  {name:5}  {estimate}  {row['mode']} in {row['label']}"))
        if len(row.comparisons) > 1:
            table = aligned(wording.against_baselines(row, intervals=False))
            lines += [f"{'':9}{printable(line)}" for line in table]
    return "\n".join([*lines, "", *map(printable, wording.notes(envelope))])


def as_markdown(envelope: Envelope, map_file: str) -> str:
    summary = (
        f"{wording.extent(envelope)}, from {envelope.trials.table.label}. Each delta is the mean "
        f"of {wording.measure(envelope)} on matched seeds, with a {wording.confidence(envelope)} "
        f"interval from {envelope.plan.bootstrap.resamples:,} bootstrap resamples."
    )
    blocks = [
        "# Operating envelope",
        f"**{envelope.verdict}**: {wording.conclusion(envelope)}.",
        markdown_text(summary),
        "\n".join(f"- {markdown_text(note)}" for note in wording.notes(envelope)),
        *_extremes_section(envelope),
        "## Map",
        f"![The class and the delta of each cell and mode]({map_file})",
        *_rows_sections(envelope),
        *_gates_section(envelope),
        *_pairing_sections(envelope),
    ]
    return "\n\n".join(blocks) + "\n"


def _extremes(envelope: Envelope) -> dict[str, GradedRow]:
    ranked = {"worst": envelope.failures, "best": envelope.published}
    return {name: rows[0] for name, rows in ranked.items() if rows}


def _extremes_section(envelope: Envelope) -> Iterator[str]:
    if not (extremes := _extremes(envelope)):
        return
    columns = envelope.plan.columns | {name: name for name in envelope.plan.means}
    records = [record(envelope, row, columns) for row in extremes.values()]
    hidden = ("cell_id", "graded_candidate", "candidate", "failure_regime")
    rows = [
        [name, *(_shown(each[name]) for each in records)]
        for name in columns
        if name not in hidden and any(each[name] is not None for each in records)
    ]
    yield f"## The {' and the '.join(extremes)} cell"
    yield _table(["", *extremes], rows)
    for name, row in extremes.items():
        header, *deltas = wording.against_baselines(row, intervals=True)
        yield f"### The {name} cell against each baseline"
        yield _table(header, deltas)


def _rows_sections(envelope: Envelope) -> Iterator[str]:
    header = ["cell", "mode", "delta", "interval", "pairs", "mechanisms"]

    def described(row: GradedRow) -> list[object]:
        estimate = wording.signed(row.delta), wording.interval(row)
        codes = row["mechanism_codes"].replace("|", ", ")
        return [row["label"], row["mode"], *estimate, len(row.deltas), codes]

    if envelope.failures:
        yield "## Failure regimes"
        yield _table(header, [described(row) for row in envelope.failures])
    if envelope.published:
        rows = [
            [*described(row), f"{p:.2g}", f"{adjusted_p:.2g}", "yes" if survives else "no"]
            for row, p, adjusted_p, survives in map(envelope.correction, envelope.published)
        ]
        yield "## Candidates"
        yield _table([*header, "p", "corrected p", "survives"], rows)


def _gates_section(envelope: Envelope) -> Iterator[str]:
    graded = [row for row in envelope.rows if row["graded_candidate"]]
    rows = [
        [name, gate.text, sum(row[name] for row in graded)]
        for name, gate in envelope.plan.gates.items()
    ]
    yield "## Gates"
    yield _table(["gate", "holds when", f"passed, of {plural(len(graded), 'graded row')}"], rows)


def _pairing_sections(envelope: Envelope) -> Iterator[str]:
    labels = envelope.trials.labels
    if unpaired := envelope.unpaired:
        yield "## Unpaired seeds"
        yield _table(
            ["cell", "mode", "baseline", "seeds"],
            [[labels[x.cell_id], x.mode, x.baseline, wording.some(x.seeds)] for x in unpaired],
        )
    if duplicates := envelope.trials.duplicates:
        yield "## Duplicate seeds"
        yield _table(
            ["cell", "mode", "seed", "line", "line kept"],
            [[labels[x.cell_id], x.mode, x.seed, x.line, x.kept_line] for x in duplicates],
        )


def _shown(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return shortest(value) if isinstance(value, float) else "" if value is None else value


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    def line(cells: Iterable[object]) -> str:
        return f"| {' | '.join(markdown_text(str(cell)) for cell in cells)} |"

    lines = [line(header), "|---" * len(header) + "|", *map(line, rows[:_MAX_LISTED])]
    if len(rows) > _MAX_LISTED:
        lines += ["", f"And {len(rows) - _MAX_LISTED:,} more."]
    return "\n".join(lines)
