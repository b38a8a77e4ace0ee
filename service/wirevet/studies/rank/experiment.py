"""From a table to groups of runs, with an account of every row that is left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wirevet.contracts.compiled import CompiledContract
from wirevet.model.errors import WirevetError
from wirevet.studies import checking
from wirevet.studies.rank import doubts, heartbeat
from wirevet.studies.rank.heartbeat import METRICS, SCORE, SCORE_PARTS, Metric
from wirevet.studies.table import StudyTable, is_blank
from wirevet.text.quoting import either, quote

_LARGEST_VALUE = 1e150  # its square is still a float

_Numbers = list[float | None]


class ExperimentRun(NamedTuple):
    value: float
    metrics: dict[Metric, float]


@dataclass
class Experiment:
    """The runs to rank, by group, with the reason for each row that was left out."""

    label: str
    by: list[str]
    value: str
    rows: int
    value_metric: Metric | None = None
    own_score_parts: list[Metric] = field(default_factory=list)
    """What wirevet's own score was made from, if that is the value."""
    targets: dict[Metric, float] = field(default_factory=dict)
    floor: float | None = None
    """The least mean stability score that a configuration should have."""
    groups: dict[str, list[ExperimentRun]] = field(default_factory=dict)
    dropped: dict[str, list[int]] = field(default_factory=dict)
    """For each reason, the lines that it left out."""
    notes: list[str] = field(default_factory=list)


def read_experiment(
    table: StudyTable,
    by: Sequence[str],
    value: str | None,
    required: Sequence[str],
    contract: CompiledContract,
    per: str | None = None,
) -> Experiment:
    """Without `by` and `value`, the table is taken for a heartbeat run file."""
    experiment = Experiment(table.label, _group_columns(table, by), "", len(table.lines))
    names = _group_names(table, experiment.by)
    metrics = _metrics(table, experiment.notes)
    ranked = _choose_value(table, value, metrics, experiment)
    checked = checking.verdicts(table)
    failed = {v.line: x.message for v in checked for x in v.findings if x.code in heartbeat.VOID}
    drop_reasons = [_unmet(table, each) for each in (*required, *experiment.by)]
    drop_reasons.append([failed.get(line) for line in table.lines])

    columns: dict[str, list[Any]] = {each.column: table.numbers(each.column) for each in ranked}
    verdicts = []
    if columns:
        columns |= {name: table.text(name) for name in heartbeat.STATUS_COLUMNS if table.find(name)}
        verdicts = heartbeat.validate_runs(contract, columns)
        drop_reasons.append(
            [v.findings[0].message if v.status == "rejected" else None for v in verdicts]
        )
    if experiment.own_score_parts:
        # Scores compare only if they are made of the same parts.
        drop_reasons += [_missing(each.column, metrics[each]) for each in ranked]
        values = metrics[SCORE] = [each.values.get(heartbeat.OWN_SCORE) for each in verdicts]
    else:
        values = table.measures(experiment.value)
    drop_reasons.append(_missing(experiment.value, values))
    if per is not None:
        per = table.column(per)
        divisors = table.numbers(per)
        drop_reasons.append([None if each else f"{per} is missing or 0" for each in divisors])
        values = [
            x / y if x is not None and y else None for x, y in zip(values, divisors, strict=True)
        ]
        experiment.value, experiment.value_metric = f"{experiment.value} per {per}", None

    used = {}
    for row, (line, name, number) in enumerate(zip(table.lines, names, values, strict=True)):
        if reason := next(filter(None, (each[row] for each in drop_reasons)), None):
            experiment.dropped.setdefault(reason, []).append(line)
        elif name is not None and number is not None:
            if abs(number) > _LARGEST_VALUE:
                raise WirevetError(f"{table.label}:{line}: {number:g} is too large to compute with")
            known = {m: x * m.scale for m in metrics if (x := metrics[m][row]) is not None}
            experiment.groups.setdefault(name, []).append(ExperimentRun(number, known))
            used[line] = number
    if not experiment.groups:
        reason = max(experiment.dropped, key=lambda each: len(experiment.dropped[each]))
        raise WirevetError(f"{table.label} has no row left to rank: {reason}")
    if lost := sorted(set(filter(None, names)) - experiment.groups.keys()):
        experiment.notes.append(f"No row is left of {either([quote(each) for each in lost])}.")
    experiment.notes += [
        *checking.rejections(checked, used),
        *doubts.repeated_runs(checked, used),
        *doubts.incomplete_rows(table, used, experiment.value),
        *doubts.lookalike_groups(experiment.groups),
    ]
    experiment.targets, experiment.floor = heartbeat.targets(contract), heartbeat.floor(contract)
    return experiment


def _group_columns(table: StudyTable, by: Sequence[str]) -> list[str]:
    if not by and not table.find(heartbeat.GROUP_COLUMN):
        raise WirevetError(
            f"{table.label} has no {heartbeat.GROUP_COLUMN} column; "
            f"name the groups' column with --by: {_columns(table)}"
        )
    listed = [
        part.strip()
        for each in by or [heartbeat.GROUP_COLUMN]
        for part in ([each] if table.find(each) else each.split(","))
    ]
    return list(dict.fromkeys(map(table.column, listed)))


def _group_names(table: StudyTable, by: list[str]) -> list[str | None]:
    """Flags run together, as in 0100101. Longer cells are set apart."""
    rows = list(zip(*map(table.text, by), strict=True))
    keys = {row for row in rows if None not in row}
    separator = "" if all(len(cell) == 1 for key in keys for cell in key) else " / "
    names = {key: separator.join(key) for key in keys}
    if len(set(names.values())) < len(names):
        names = {key: separator.join(f'"{cell}"' for cell in key) for key in keys}
    return [names.get(row) for row in rows]


def _metrics(table: StudyTable, notes: list[str]) -> dict[Metric, _Numbers]:
    """Read the known metrics. A broken column is noted, and does not stop the ranking."""
    metrics = {}
    for metric in METRICS:
        try:
            numbers = table.numbers(metric.column) if table.find(metric.column) else []
            if any(abs(each or 0) > _LARGEST_VALUE for each in numbers):
                raise WirevetError("a number in it is too large to compute with")
        except WirevetError as error:
            notes.append(f"{metric.column} is not shown: {error}.")
            numbers = []
        if any(each is not None for each in numbers):
            metrics[metric] = numbers
    return metrics


def _choose_value(
    table: StudyTable, value: str | None, metrics: dict[Metric, _Numbers], experiment: Experiment
) -> list[Metric]:
    """Returns the heartbeat metrics that the value rests on."""

    def filled(metric: Metric) -> bool:
        return bool(table.find(metric.column)) and any(
            each is not None for each in table.numbers(metric.column)
        )

    if value is not None or filled(SCORE):
        experiment.value = table.column(SCORE.column if value is None else value)
        ranked = [m for m in metrics if table.find(m.column) == experiment.value and m.scale == 1]
        experiment.value_metric = ranked[0] if ranked else None
        return ranked
    experiment.value, experiment.value_metric = heartbeat.OWN_SCORE, SCORE
    experiment.own_score_parts = list(filter(filled, SCORE_PARTS))
    if not experiment.own_score_parts:
        raise WirevetError(
            f"{table.label} has no {SCORE.column}, nor the columns to compute one; "
            f"name the column to rank with --value: {_columns(table)}"
        )
    return experiment.own_score_parts


def _unmet(table: StudyTable, requirement: str) -> list[str | None]:
    """For each row, why it fails `COLUMN` or `COLUMN=TEXT`."""
    name, equals, wanted = requirement.partition("=")
    if equals and requirement not in table.names:
        column = table.column(name)
        reason = f"{column} is not {quote(wanted)}"
        return [None if cell == wanted else reason for cell in table.text(column)]
    column = table.column(requirement)
    cells = table.text(column)
    return _missing(column, [None if is_blank(cell or "") else cell for cell in cells])


def _missing(column: str, cells: Sequence[object]) -> list[str | None]:
    return [f"{column} is missing" if cell is None else None for cell in cells]


def _columns(table: StudyTable) -> str:
    return either([quote(each) for each in table.names])
