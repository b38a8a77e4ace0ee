"""A contract once compiled: what the engine and the health code run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from wirevet.contracts.expressions.functions import FAILURES, Skip
from wirevet.contracts.expressions.templates import Evaluator, Template
from wirevet.contracts.expressions.vocabulary import Aggregate, Population
from wirevet.contracts.loading.definition import Definition
from wirevet.contracts.schema.shape import Shape
from wirevet.contracts.schema.validate import Schema
from wirevet.model.health import Level
from wirevet.model.verdicts import Finding, Severity

Routine = Callable[[Any, Any, Any, list[Finding]], Any]
"""Generated code for a list of rules or aggregates; it takes root, part, run and out."""


def rule_error(key: str, error: Exception) -> Finding:
    return Finding("rule_error", "error", "", f"{key} could not be evaluated: {error}")


class Expression(NamedTuple):
    key: str
    evaluate: Evaluator

    def __call__(self, root: Any, part: Any, run: Any, out: list[Finding], item: Any = None) -> Any:
        """The value, or null when there is none. A failure is added to `out`."""
        try:
            return self.evaluate(root, part, run, out, item)
        except Skip:
            return None
        except FAILURES as error:
            out.append(rule_error(self.key, error))
            return None


class FindingTemplate(NamedTuple):
    """A finding that a contract words itself."""

    code: str
    severity: Severity
    path: str
    message: Template
    when: Expression | None = None

    def finding(self, root: Any, part: Any, run: Any, out: Any, item: Any = None) -> Finding:
        code, severity, path, message, _ = self
        return Finding(code, severity, path, message(root, part, run, out, item))


class Versioning(NamedTuple):
    path: tuple[str, ...]
    field: str | None
    default: int | None
    optional: bool
    all_or_nothing: bool
    schemas: dict[int, Schema]


class State(NamedTuple):
    name: str
    initial: Any
    per_segment: bool


class Values(NamedTuple):
    names: tuple[str, ...]
    evaluate: Routine
    """Gives a tuple, with null for a value that is missing or fails."""


class PairSide(NamedTuple):
    each: Expression | None
    when: Expression
    key: Expression | None
    label: Template


class Pair(NamedTuple):
    name: str
    opens: PairSide
    closes: PairSide
    orphan: FindingTemplate | None
    unanswered: FindingTemplate | None


class Segments(NamedTuple):
    key: Expression | None
    starts: Expression | None


class Throttle(NamedTuple):
    per_minute: float
    burst: int = 1
    backoff: Literal["linear", "exponential"] = "linear"
    backoff_seconds: float = 0
    max_backoff_seconds: float = 3600
    backoff_while: str | None = None
    """The indicator whose trouble calls for the backoff."""


class NoValue(NamedTuple):
    when: Expression
    level: Level
    reason: Template


@dataclass(frozen=True, eq=False)
class Indicator:
    contract: str
    name: str
    description: str
    representation: str
    per_stream: bool
    streams: Literal["worst", "newest"]
    open_after: int
    worst: Literal["lowest", "highest", "newest"]
    value: Expression
    levels: list[tuple[Level, Expression]]
    otherwise: Level
    no_value: NoValue | None
    samples: Expression | None
    reason: Template
    display: Template
    color: str
    checker: str
    aggregates: list[str]
    counts_messages: bool


@dataclass(frozen=True)
class CompiledContract:
    name: str
    definition: Definition
    selects: Routine | None
    envelope: Schema | None
    versioning: Versioning
    shape: Shape
    """Of the whole message, in any version."""
    reads_text: bool
    nan_anywhere_rejects: bool
    rules: Routine
    """Returns true when a rule rejects the message."""
    segment_rules: Routine
    stall_rules: Routine
    end_rules: Routine
    gather: dict[Population, Routine]
    aggregates: list[Aggregate]
    values: Values
    in_view: Expression | None
    derives_values: bool
    stream_values: Values
    follows_order: bool
    """Whether what a message gives can depend on the messages before it."""
    stream_codes: frozenset[str]
    """Those of the rejecting rules that cannot judge a message without its stream."""
    remembers: bool
    """Whether a stream has anything to keep from one message to the next."""
    states: list[State]
    state_updates: Routine
    """Gives a tuple, in which null leaves a state as it is."""
    pairs: list[Pair]
    segments: Segments | None
    on_rejection: FindingTemplate | None
    instead: dict[str, tuple[str, Severity]]
    severities: dict[str, Severity]
    indicators: list[Indicator]
    throttles: dict[str, Throttle]
    unused_names: list[str]
