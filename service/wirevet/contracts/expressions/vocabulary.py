"""The names that one contract's expressions may use, and what compiling them has asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from wirevet.contracts.expressions.functions import Kind
from wirevet.contracts.expressions.syntax import Typed
from wirevet.contracts.expressions.tree import NONE, Node
from wirevet.contracts.schema.shape import Shape
from wirevet.model.accumulators import Family

# Where an expression runs decides what it can see:
#   raw      any parsed message, before it is checked
#   message  a message that passed its schema
#   end      the end of a stream or of a segment
#   health   a summary of many messages
Stage = Literal["raw", "message", "end", "health"]
Population = Literal["messages", "ignored", "segments", "stalls", "streams"]

STAGE_OF: dict[str, Stage] = {
    "messages": "message",
    "ignored": "raw",
    "segments": "end",
    "stalls": "end",
    "streams": "end",
}

# Aggregate functions: the accumulator behind each, and what it takes.
AGGREGATES: dict[str, tuple[Family, tuple[Kind, ...]]] = {
    "count": ("tally", ("bool",)),
    "share": ("tally", ("bool",)),
    "sum": ("moments", ("number",)),
    "mean": ("moments", ("number",)),
    "sd": ("moments", ("number",)),
    "min": ("moments", ("number",)),
    "max": ("moments", ("number",)),
    "last": ("last", ("any",)),
    "correlation": ("comoments", ("number", "number")),
    "recounted": ("peaks", ("number", "number")),
    "distinct": ("distinct", ("number",)),
    "outliers": ("tail", ("number",)),
    "p50": ("quantiles", ("number",)),
    "p95": ("quantiles", ("number",)),
    "p99": ("quantiles", ("number",)),
}

STREAM_FACTS = (
    "ending",
    "truncated",
    "exit_code",
    "signal",
    "stderr",
    "first_chunk_seconds",
    "duration_seconds",
    "silent_seconds",
    "one_shot",
    "credential",
    "http_status",
    "connection_error",
    "caller_left",
    "stream_requested",
)


class Aggregate(NamedTuple):
    """One accumulator to feed. Its key is its text, so stored summaries outlive reordering."""

    key: str
    family: Family
    population: Population
    where: Node
    arguments: tuple[Node, ...]
    nullable: tuple[bool, ...]
    """Which arguments are numbers still to be checked. If one is null, there is no sample."""

    @property
    def trees(self) -> list[Node]:
        return [self.where, *self.arguments]


class Expansion(NamedTuple):
    """A definition's tree, kept for its next use."""

    typed: Typed
    size: int
    named: frozenset[str]
    """The definitions that it names, at any depth."""


class Rewriter(Protocol):
    def __call__(self, tree: Node, versions: Sequence[int], *, is_raw: bool) -> Node: ...


@dataclass
class Vocabulary:
    thresholds: dict[str, Any] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)
    states: tuple[str, ...] = ()
    pairs: tuple[str, ...] = ()
    blocks: dict[str, Shape] = field(default_factory=dict)
    """The members of each type of block."""
    codes: set[str] = field(default_factory=set)
    message_shape: Shape = field(default_factory=Shape)
    part_shape: Shape = field(default_factory=Shape)
    guaranteed: dict[str, Kind] = field(default_factory=dict)
    """Fields that every schema requires with one type, so their checks can be left out."""
    part_is_optional: bool = False
    version: Node = NONE
    """That of the message in hand."""
    across_versions: Rewriter | None = None
    """Makes a tree read each field wherever the message's version has it."""

    aggregates: dict[str, Aggregate] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    expansions: dict[tuple[Any, ...], Expansion] = field(default_factory=dict)
    repeats: int = 0
    """How many uses of `repeated` there are. Each remembers keys of its own."""
