"""A table of trials, arranged by cell, mode and seed."""

from collections import defaultdict
from functools import cache
from typing import Any, NamedTuple

from wirevet.model.errors import WirevetError
from wirevet.studies.envelope.plan import StudyPlan
from wirevet.studies.table import StudyTable
from wirevet.text.quoting import printable

Seed = int | str

_LARGEST_MEASURE = 1e100  # much further, squares overflow


class Duplicate(NamedTuple):
    cell_id: str
    mode: str
    seed: Seed
    line: int
    kept_line: int


class Trials:
    """A table's trials, indexed by cell, mode and seed. A trial is its row index."""

    def __init__(self, table: StudyTable, plan: StudyPlan) -> None:
        self.table = table
        self.find, self.flags = cache(table.find), cache(table.booleans)
        self.duplicates: list[Duplicate] = []
        self._columns: dict[str, list[Any]] = {}
        self._not_numeric: dict[str, WirevetError] = {}

        cell_ids = [", ".join(each) for each in zip(*map(self._keys, plan.cell), strict=True)]
        modes, seeds = self._keys(plan.mode), self._seeds(plan.seed)
        played: dict[tuple[str, str], dict[Seed, int]] = defaultdict(dict)
        for trial, (cell_id, mode, seed) in enumerate(zip(cell_ids, modes, seeds, strict=True)):
            if (kept := played[cell_id, mode].setdefault(seed, trial)) != trial:
                lines = table.lines[trial], table.lines[kept]
                self.duplicates.append(Duplicate(cell_id, mode, seed, *lines))
        self._played = dict(played)
        self.modes, self.seeds = sorted(set(modes)), set(map(str, seeds))

        self.labels = dict(zip(cell_ids, self._labels(plan), strict=True))
        """By cell id."""

    def of(self, cell_id: str, mode: str) -> dict[Seed, int]:
        """In ascending order of seed, which the bootstrap depends on."""
        played = self._played.get((cell_id, mode), {})
        return {seed: played[seed] for seed in sorted(played)}

    def column(self, name: str) -> list[Any]:
        """Booleans, numbers or text, whichever fits all its cells."""
        if name not in self._columns:
            if self.table.holds_booleans(name):
                self._columns[name] = self.table.booleans(name)
            else:
                try:
                    self._columns[name] = self.table.numbers(name)
                except WirevetError as error:
                    self._columns[name], self._not_numeric[name] = self.table.text(name), error
        return self._columns[name]

    def value(self, name: str, trial: int) -> Any:
        if (value := self.column(name)[trial]) is None:
            raise self._error(trial, f"the trial has no {name}")
        return value

    def measure(self, name: str, trial: int) -> float:
        """True counts as 1, so that a mean is a rate."""
        value = self.value(name, trial)
        self.require_numeric(name)
        if abs(value) > _LARGEST_MEASURE:
            raise self._error(trial, f"{name} is too large to average")
        return float(value)

    def require_numeric(self, name: str) -> None:
        """Raise unless the column, which must have been read already, is numeric."""
        if name in self._not_numeric:
            raise self._not_numeric[name]

    def _keys(self, name: str) -> list[str]:
        texts = self.table.text(name)
        if None in texts:
            raise self._error(texts.index(None), f"the trial has no {name}")
        return [text for text in texts if text is not None]

    def _labels(self, plan: StudyPlan) -> list[str]:
        """Each trial's cell label: from the table, or else built from the cell's columns."""
        parts = [
            [f"{name} {key}" if len(plan.cell) > 1 else key for key in self._keys(name)]
            for name in plan.cell
        ]
        made = [", ".join(each) for each in zip(*parts, strict=True)]
        given = self.table.text(plan.label) if self.find(plan.label) else made
        return [label or fallback for label, fallback in zip(given, made, strict=True)]

    def _seeds(self, name: str) -> list[Seed]:
        """Whole numbers if all are, read from their digits so that long ones stay exact."""
        texts = self._keys(name)
        if not all(type(each) is float and each.is_integer() for each in self.column(name)):
            return list(texts)
        pairs = zip(texts, self.column(name), strict=True)
        return [int(text if text.removeprefix("-").isdecimal() else x) for text, x in pairs]

    def _error(self, trial: int, problem: str) -> WirevetError:
        return WirevetError(f"{self.table.label}:{self.table.lines[trial]}: {printable(problem)}")
