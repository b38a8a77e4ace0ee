"""Verifying each Pressure Mines trial against its trace: the replay hash and shared counts."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from wirevet.contracts.catalog import Catalog
from wirevet.inputs.frames import DEFAULT_MAX_BYTES
from wirevet.inputs.reader import read_json
from wirevet.inputs.tables.number_format import BOOLEANS
from wirevet.model.verdicts import Finding
from wirevet.studies import checking
from wirevet.studies.fnv import fnv1a
from wirevet.studies.table import StudyTable
from wirevet.text.numbers import shortest
from wirevet.text.quoting import quote

Step = dict[str, Any]

_LINK_RULES = Path(__file__).with_name("links.toml")


class Trace:
    """The hash, counts, and first and last step of one trial's trace."""

    def __init__(self, line: int, first: Step) -> None:
        self.line, self.first, self.last = line, first, first
        self.actions: Counter[str] = Counter()
        self.rows: list[bytes] = []
        """As they were written, if they are kept."""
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
# Only a page reads these.
_LABELS = ("phase", "cell_id", "preset", "sensor_cell", "label", "uses_privileged")
_SETTINGS = ("cluster_strength", "sigma", "sigma_noise", "dropout_rate", "delay_steps")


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


class Paired(NamedTuple):
    """A row of the table, with its trace."""

    row: dict[str, Any]
    trace: Trace
    problems: list[Finding]
    """The row's findings, and where it differs from the trace."""

    @property
    def mode(self) -> str:
        return str(self.row.get("mode") or self.trace.first.get("mode"))

    @property
    def seed(self) -> str:
        seed = self.trace.first.get("seed")
        return shortest(seed) if type(seed) is float else str(seed)

    @property
    def is_privileged(self) -> bool:
        return BOOLEANS.get((self.row.get("uses_privileged") or "").lower(), False)

    @property
    def adjusted_safe_tiles(self) -> float:
        return plain_number(self.trace.total("rawSafeTiles", -1, "scanCount")) or 0


def plain_number(value: Any) -> float | None:
    """A rejected row may hold anything where a number belongs."""
    return value if type(value) in (int, float) and abs(value) < 2**53 else None


@dataclass
class ReplayResult:
    verified: int = 0
    mismatches: list[Mismatch] = field(default_factory=list)
    unreadable: list[UnreadableLine] = field(default_factory=list)
    without_trace: list[str] = field(default_factory=list)
    without_trial: list[str] = field(default_factory=list)
    url_findings: list[Finding] = field(default_factory=list)
    paired: list[Paired] = field(default_factory=list)

    @property
    def wrong_urls(self) -> int:
        return len({each.line for each in self.url_findings if each.severity == "error"})

    @property
    def passed(self) -> bool:
        return self.verified > 0 and not (self.mismatches or self.unreadable or self.wrong_urls)


def verify(
    pieces: Iterable[bytes],
    table: StudyTable,
    catalog: Catalog | None = None,
    *,
    keep_rows: bool = False,
) -> ReplayResult:
    """An id may recur, as when replays are joined: its nth trace goes with its nth trial."""
    trials, replay = _trials(table, keep_rows), ReplayResult()
    traces = _traces(pieces, replay.unreadable, keep_rows)
    findings = _row_findings(table, catalog) if catalog else {}
    for line, trial in zip(table.lines, trials, strict=True):
        problems = findings.get(line, [])
        replay.url_findings += [each for each in problems if each.code == "mines_replay_url"]
        trial_id = trial["trial_id"] or ""
        if not traces.get(trial_id):
            replay.without_trace.append(trial_id)
            continue
        trace = traces[trial_id].popleft()
        if differences := list(_differences(trial, trace)):
            replay.mismatches.append(Mismatch(trial_id, line, trace.line, differences))
        else:
            replay.verified += 1
        replay.paired.append(Paired(trial, trace, [*map(_as_finding, differences), *problems]))
    replay.without_trial = [trial_id for trial_id, left in traces.items() for _ in left]
    return replay


def _row_findings(table: StudyTable, catalog: Catalog) -> dict[int, list[Finding]]:
    """By line. A table of a few columns can be verified, though the contract would refuse it."""
    found = {}
    for verdict in checking.verdicts(table, checking.extended(catalog, _LINK_RULES)):
        findings = [x for x in verdict.findings if x.code not in ("missing_field", "url_omits")]
        if omitted := "&".join(x.message for x in verdict.findings if x.code == "url_omits"):
            message = f"the replay URL opens another game, since it lacks {omitted}"
            findings.append(Finding("mines_replay_url", "warning", "", message))
        found[verdict.line] = [each._replace(line=verdict.line) for each in findings]
    return found


def _as_finding(difference: Difference) -> Finding:
    name, stated, observed = difference
    message = f"{name} is {quote(stated)} in the table, but {quote(observed)} by the trace"
    return Finding("mismatch", "error", "", message)


def _trials(table: StudyTable, with_settings: bool) -> list[dict[str, Any]]:
    def wanted(names: Iterable[str]) -> list[str]:
        return [name for name in names if name in _REQUIRED or table.find(name)]

    texts = wanted(["trial_id", *_TEXTS, *(_LABELS if with_settings else ())])
    numbers = wanted([*_NUMBERS, *_BOARD, *(_SETTINGS if with_settings else ())])
    columns: dict[str, list[Any]] = {
        **{name: table.text(name) for name in texts},
        **{name: table.numbers(name) for name in numbers},
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _traces(
    pieces: Iterable[bytes], unreadable: list[UnreadableLine], keep_rows: bool
) -> dict[str, deque[Trace]]:
    traces: dict[str, deque[Trace]] = defaultdict(deque)
    for line, raw, step, *_ in read_json(pieces, DEFAULT_MAX_BYTES):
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
            if keep_rows:
                same_id[-1].rows.append(raw)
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
