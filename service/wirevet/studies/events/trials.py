"""The trials in a file of traces, with the events that the contract sees in them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from wirevet.contracts.catalog import Catalog
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.verdicts import Finding, Verdict
from wirevet.studies import checking

EVENTS = (
    *("safe_reveal", "risky_reveal", "mine_trigger", "false_flag", "scan_success"),
    *("frontier_collapse", "confidence_loss", "recovery"),
)
LABEL = "events"
"""The code of the findings that name a row's events."""
SIGNALS = {"pressure": "actionPressure", "gradient": "actionGradientMagnitude"}


class Reveal(NamedTuple):
    signals: dict[str, float | None]
    hit_mine: bool


@dataclass
class Trial:
    id: str
    last: dict[str, Any] = field(default_factory=dict)
    events: Counter[str] = field(default_factory=Counter)
    reveals: list[Reveal] = field(default_factory=list)
    """Those that the controller chose, so not the opening."""
    turns_before_risk: int | None = None
    """The controller's turns before its first risky reveal or frontier collapse, if it had one."""
    is_sound: bool = True

    def add(self, step: dict[str, Any], events: list[str]) -> None:
        # A line that could not be read leaves a gap.
        self.is_sound &= step["turnAfter"] == self.last.get("turnAfter", 0) + 1
        self.last = step
        self.events.update(events)
        if step["appliedActionType"] == "reveal" and step["turnAfter"] > 1:
            # After an illegal attempt, the readings are those of another tile.
            sensed = {} if step["illegalFallback"] else step
            signals = {name: sensed.get(key) for name, key in SIGNALS.items()}
            self.reveals.append(Reveal(signals, "mine_trigger" in events))
        if self.turns_before_risk is None and {"risky_reveal", "frontier_collapse"} & {*events}:
            self.turns_before_risk = step["controllerTurn"] - 1


class Traces(NamedTuple):
    trials: list[Trial]
    """The whole and sound ones."""
    left_out: list[str]
    first_error: str | None


def labelling_contract(catalog: Catalog) -> CompiledContract:
    return checking.extended(catalog, Path(__file__).with_name("labels.toml"))


def events_of(verdict: Verdict) -> list[str]:
    return [each.message for each in verdict.findings if each.code == LABEL]


def read_traces(pieces: Iterable[bytes], catalog: Catalog) -> Traces:
    """A trial with an error is left out whole: part of it would bias every rate."""
    trials: list[Trial] = []

    def follow(_: CompiledContract, __: bytes, step: Any, verdict: Verdict) -> list[Finding]:
        if isinstance(step, dict) and isinstance(step.get("trialId"), str):
            if not trials or trials[-1].id != step["trialId"] or step.get("turnAfter") == 1:
                trials.append(Trial(step["trialId"]))
            if verdict.status != "accepted" or checking.first_error([verdict]):
                trials[-1].is_sound = False
            else:
                trials[-1].add(step, events_of(verdict))
        return []

    session = Session(ContractSelector(labelling_contract(catalog)), Options(inspectors=(follow,)))
    cause = checking.run_through(session, pieces)
    for trial in trials:
        trial.is_sound &= trial.last.get("terminalAfter", "none") != "none"
    sound = [each for each in trials if each.is_sound]
    return Traces(sound, [each.id for each in trials if not each.is_sound], cause)
