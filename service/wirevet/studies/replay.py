"""Verifying each Pressure Mines trial against its trace: the replay hash and shared counts."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wirevet.inputs.frames import DEFAULT_MAX_BYTES
from wirevet.inputs.reader import read_json
from wirevet.model.verdicts import Finding
from wirevet.studies.fnv import fnv1a
from wirevet.studies.table import StudyTable
from wirevet.text.numbers import shortest
from wirevet.text.quoting import quote

Step = dict[str, Any]


class Trace:
    """The hash, counts, and first and last step of one trial's trace."""

    def __init__(self, line: int, first: Step) -> None:
        self.line, self.first, self.last = line, first, first
        self.actions: Counter[str] = Counter()
        self._digest = fnv1a("[")

    def add(self, step: Step) -> None:
        self._digest = fnv1a(("," if self.actions else "") + _hashed_text(step), self._digest)
        self.actions[str(step.get("appliedActionType"))] += 1
        self.last = step

    @property
    def hash(self) -> str:
        return f"{fnv1a(']', self._digest):08x}"

    def total(self, name: str, sign: int, other: str) -> float | None:
        left: Any = self.last.get(name)
        right: Any = self.last.get(other)
        return left + sign * right if {type(left), type(right)} <= {int, float} else None


def _hashed_text(step: Step) -> str:
    kind = step.get("appliedActionType")
    outcome = "mine" if step.get("terminalAfter") == "mine_triggered" else "safe"
    members: dict[str, Any] = {
        "turn": step.get("turnAfter"),
        "type": kind,
        "x": step.get("appliedX"),
        "y": step.get("appliedY"),
        "outcome": outcome if kind == "reveal" else "",
        "scansRemainingAfter": step.get("scansRemaining") if kind == "scan" else None,
        "scanReading": step.get("scanReading"),
    }
    written = (
        f'"{key}":{shortest(value) if type(value) in (int, float) else json.dumps(value)}'
        for key, value in members.items()
    )
    return f"{{{','.join(written)}}}"


def _last(name: str) -> Callable[[Trace], Any]:
    return lambda trace: trace.last.get(name)


# For each column of a trial, what its trace says that it should hold.
_TEXTS: dict[str, Callable[[Trace], Any]] = {
    "action_trace_hash": lambda trace: trace.hash,
    "terminal": _last("terminalAfter"),
    "mode": _last("mode"),
}
_NUMBERS: dict[str, Callable[[Trace], Any]] = {
    "turns": lambda trace: trace.actions.total(),
    "seed": _last("seed"),
    "controller_turns": _last("controllerTurn"),
    "reveal_count": lambda trace: trace.actions["reveal"],
    "flag_count": _last("flagCount"),
    "false_flag_count": _last("falseFlagCount"),
    "scan_count": _last("scanCount"),
    "scan_budget": lambda trace: trace.total("scanCount", 1, "scansRemaining"),
    "illegal_action_count": _last("illegalActionCount"),
    "opening_safe_count": lambda trace: trace.first.get("rawSafeTiles"),
    "raw_safe_tiles": _last("rawSafeTiles"),
    "safe_tiles_after_opening": _last("safeTilesAfterOpening"),
    "budget_adjusted_safe_tiles": lambda trace: trace.total("rawSafeTiles", -1, "scanCount"),
}
_REQUIRED = ("trial_id", "action_trace_hash", "terminal", "turns")
_BOARD = ("width", "height", "mine_count")


class Difference(NamedTuple):
    field: str
    trial: Any
    trace: Any


class Mismatch(NamedTuple):
    trial_id: str
    line: int
    trace_line: int
    differences: list[Difference]


class UnreadableLine(NamedTuple):
    line: int
    message: str


@dataclass
class ReplayResult:
    verified: int = 0
    mismatches: list[Mismatch] = field(default_factory=list)
    unreadable: list[UnreadableLine] = field(default_factory=list)
    without_trace: list[str] = field(default_factory=list)
    without_trial: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.verified > 0 and not self.mismatches and not self.unreadable


def verify(pieces: Iterable[bytes], table: StudyTable) -> ReplayResult:
    """An id may recur, as when replays are joined: its nth trace goes with its nth trial."""
    trials, replay = _trials(table), ReplayResult()
    traces = _traces(pieces, replay.unreadable)
    for line, trial in zip(table.lines, trials, strict=True):
        trial_id = trial["trial_id"] or ""
        if not traces.get(trial_id):
            replay.without_trace.append(trial_id)
            continue
        trace = traces[trial_id].popleft()
        if differences := list(_differences(trial, trace)):
            replay.mismatches.append(Mismatch(trial_id, line, trace.line, differences))
        else:
            replay.verified += 1
    replay.without_trial = [trial_id for trial_id, left in traces.items() for _ in left]
    return replay


def _trials(table: StudyTable) -> list[dict[str, Any]]:
    def wanted(names: Iterable[str]) -> list[str]:
        return [name for name in names if name in _REQUIRED or table.find(name)]

    columns: dict[str, list[Any]] = {
        **{name: table.text(name) for name in wanted(["trial_id", *_TEXTS])},
        **{name: table.numbers(name) for name in wanted([*_NUMBERS, *_BOARD])},
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _traces(pieces: Iterable[bytes], unreadable: list[UnreadableLine]) -> dict[str, deque[Trace]]:
    traces: dict[str, deque[Trace]] = defaultdict(deque)
    for line, _, step, *_ in read_json(pieces, DEFAULT_MAX_BYTES):
        if isinstance(step, Finding):
            unreadable.append(UnreadableLine(line, step.message))
        elif not isinstance(step, dict) or not isinstance(step.get("trialId"), str):
            unreadable.append(
                UnreadableLine(line, f"not a trace row with a trialId: {quote(step)}")
            )
        else:
            same_id = traces[step["trialId"]]
            if not same_id or (step.get("turnAfter") == 1 and _has_ended(same_id[-1])):
                same_id.append(Trace(line, step))
            same_id[-1].add(step)
    return traces


def _has_ended(trace: Trace) -> bool:
    return trace.last.get("terminalAfter") != "none"


def _differences(trial: dict[str, Any], trace: Trace) -> Iterator[Difference]:
    pairs = {
        name: (trial[name], observe(trace))
        for name, observe in (_TEXTS | _NUMBERS).items()
        if name in trial
    }
    width, height, mines = map(trial.get, _BOARD)
    if width and height and mines is not None:  # a trace alone does not tell the board's size
        centre = height // 2 * width + width // 2
        pairs["opening tile"] = (centre, trace.first.get("appliedIndex"))
        cleared = trace.last.get("rawSafeTiles") == width * height - mines
        pairs["board cleared"] = (trial["terminal"] == "full_clear", cleared)
    for name, (stated, observed) in pairs.items():
        # The table's numbers are floats, which hold a long seed only roughly.
        if stated is None or stated != (_as_float(observed) if type(stated) is float else observed):
            whole = type(stated) is float and stated.is_integer()
            yield Difference(name, int(stated) if whole else stated, observed)


def _as_float(value: Any) -> float | None:
    return float(shortest(value)) if type(value) in (int, float) else None
