"""The sentences that the terminal and the report share. They are plain text, not yet escaped."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from wirevet.reports.styling import plural
from wirevet.studies.envelope.across import AcrossResult
from wirevet.studies.envelope.grading import GradedRow
from wirevet.studies.envelope.verdict import Envelope
from wirevet.text.numbers import fixed

_FEW_PAIRS = 10


def signed(number: float) -> str:
    """With two decimals, or as many as a small number needs to show."""
    decimals = next((n for n in range(2, 7) if abs(number) >= 10**-n), 2)
    return f"{'+' if number > 0 else ''}{fixed(number, decimals)}"


def interval(row: GradedRow) -> str:
    return f"[{signed(row['ci_low'])}, {signed(row['ci_high'])}]"


def measure(envelope: Envelope) -> str:
    column, baseline, _ = envelope.plan.deltas[envelope.plan.primary]
    return f"{column} against {baseline}"


def confidence(envelope: Envelope) -> str:
    return f"{envelope.plan.bootstrap.level * 100:g}%"


def extent(envelope: Envelope) -> str:
    trials = envelope.trials
    return f"{plural(len(trials.table.lines), 'trial')} in {plural(len(trials.labels), 'cell')}"


def conclusion(envelope: Envelope) -> str:
    candidates = plural(len(envelope.candidates), "candidate row")
    failures = plural(len(envelope.failures), "failure row")
    if not envelope.candidates:
        seeds = f" on {envelope.plan.min_seeds} seeds" if envelope.lacking_seeds else ""
        return f"no citable row passes every gate{seeds}; {failures}"
    if not envelope.failures:
        return (
            f"{candidates} withheld, since no failure regime was found to show beside "
            f"{'it' if len(envelope.candidates) == 1 else 'them'}; "
            "widen the grid until the mode fails"
        )
    if contradictions := envelope.contradictions:
        return f"{plural(len(contradictions), 'candidate row')} also marked as failing or unsafe"
    return f"{candidates}, beside {failures}"


def notes(envelope: Envelope) -> Iterator[str]:
    yield _comparisons(envelope)
    if few := [row for row in envelope.candidates if len(row.deltas) < _FEW_PAIRS]:
        yield (
            f"With fewer than {_FEW_PAIRS} pairs a bootstrap interval says little; "
            f"that concerns {plural(len(few), 'candidate row')}."
        )
    yield from (f"{each.mode}: {across(envelope, each)}." for each in envelope.across)
    yield from data_notes(envelope)


def across(envelope: Envelope, result: AcrossResult) -> str:
    gate, judged = envelope.plan.across[result.gate], len(result.held) + len(result.missed)
    needed = f"it takes {result.needed} of {max(judged, gate.cells)}"
    return (
        f"{result.outcome} {result.gate}{'' if gate.decides else ' (does not decide)'}: "
        f"{gate.text} in {len(result.held)} of {plural(judged, 'usable cell')}; {needed}"
    )


def against_baselines(row: GradedRow, *, intervals: bool) -> list[list[str]]:
    """A table with a row for each measure and a column for each baseline."""
    cells = {
        (x.column, x.baseline): signed(x.delta)
        + (f" [{signed(x.ci_low)}, {signed(x.ci_high)}]" if intervals else "")
        for x in row.comparisons
    }
    columns, baselines = (dict.fromkeys(each) for each in zip(*cells, strict=True))
    return [
        ["against", *baselines],
        *([column, *(cells.get((column, x), "") for x in baselines)] for column in columns),
    ]


def data_notes(envelope: Envelope) -> Iterator[str]:
    """Those that hold whichever verdict is drawn."""
    yield from envelope.rejections
    if lacking := envelope.lacking_seeds:
        yield (
            f"Fewer than the plan's {envelope.plan.min_seeds} matched seeds, so not able to pass: "
            f"{plural(len(lacking), 'row')}, first {_named(lacking[0])}."
        )
    for mode, other, cells in envelope.retired:
        yield f"Retire {mode}: {other} does as well or better in its {plural(cells, 'cell')}."
    if len(envelope.outcomes) > 1 and not envelope.retired:
        yield "No graded mode dominates another, so none is retired."
    remarks = defaultdict(list)
    for row in envelope.rows:
        for text in row.remarks:
            remarks[text].append(row)
    for text, rows in remarks.items():
        yield f"In {plural(len(rows), 'row')}, first {_named(rows[0])}, {text}."
    reasons = Counter(reason for row in envelope.rows for reason in row.uncitable)
    for reason, count in reasons.items():
        yield f"The verdict leaves out {plural(count, 'row')} that cannot be cited: {reason}."
    if unpaired := envelope.unpaired:
        seeds = {(each.cell_id, seed) for each in unpaired for seed in each.seeds}
        yield (
            f"Left out of a comparison: {plural(len(seeds), 'unpaired seed')}, "
            f"in {plural(len({cell_id for cell_id, _ in seeds}), 'cell')}."
        )
    if duplicates := envelope.trials.duplicates:
        yield (
            f"Left out in favour of the first: {plural(len(duplicates), 'duplicate seed')}, "
            f"at line {some([each.line for each in duplicates])}."
        )
    modes = envelope.trials.modes
    if absent := [mode for mode in envelope.plan.graded if mode not in modes]:
        yield f"Graded by the plan, but without trials: {some(absent)}."
    if unplanned := [mode for mode in modes if mode not in envelope.plan.modes]:
        yield f"Not in the plan, and so ignored: {some(unplanned)}."


def some(items: Sequence[object], limit: int = 8) -> str:
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(str, items[:limit])) + more


def _named(row: GradedRow) -> str:
    return f"{row['mode']} in {row['label']}"


def _comparisons(envelope: Envelope) -> str:
    made = f"{plural(len(envelope.comparisons), 'comparison')} made, each gated on its own."
    if not (candidates := envelope.candidates):
        return made
    survivors = sum(envelope.correction(row).survives for row in candidates)
    alpha = f"{(1 - envelope.plan.bootstrap.level) * 100:g}%"
    tally = f"{survivors} of {len(candidates)}"
    return f"{made} Candidates that survive Holm's correction at {alpha}: {tally}."
