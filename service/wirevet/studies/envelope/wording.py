"""The sentences that the terminal and the report share. They are plain text, not yet escaped."""

from collections import Counter
from collections.abc import Iterator, Sequence

from wirevet.reports.styling import plural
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
    column, baseline = envelope.plan.deltas[envelope.plan.primary]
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
        return f"no citable row passes every gate; {failures}"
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
    yield from envelope.rejections
    yield _comparisons(envelope)
    if few := [row for row in envelope.candidates if len(row.deltas) < _FEW_PAIRS]:
        yield (
            f"With fewer than {_FEW_PAIRS} pairs a bootstrap interval says little; "
            f"that concerns {plural(len(few), 'candidate row')}."
        )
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


def _comparisons(envelope: Envelope) -> str:
    made = f"{plural(len(envelope.comparisons), 'comparison')} made, each gated on its own."
    if not (candidates := envelope.candidates):
        return made
    survivors = sum(envelope.correction(row).survives for row in candidates)
    alpha = f"{(1 - envelope.plan.bootstrap.level) * 100:g}%"
    tally = f"{survivors} of {len(candidates)}"
    return f"{made} Candidates that survive Holm's correction at {alpha}: {tally}."
