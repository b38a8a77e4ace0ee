"""A contract once compiled: what the engine and the health code run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from wirevet.contracts.expressions.generate import Expression
from wirevet.contracts.expressions.templates import Template
from wirevet.contracts.expressions.vocabulary import Aggregate
from wirevet.contracts.loading.definition import Definition
from wirevet.contracts.privacy import PrivateFields
from wirevet.contracts.program import Program, Routine
from wirevet.contracts.schema.shape import Shape
from wirevet.contracts.schema.validate import Schema
from wirevet.contracts.steps import FindingTemplate
from wirevet.contracts.versions.step import Step
from wirevet.contracts.versions.versioning import Versioning
from wirevet.model.errors import UnknownContractError
from wirevet.model.health import Level
from wirevet.model.verdicts import Severity
from wirevet.text.quoting import either

if TYPE_CHECKING:
    from wirevet.contracts.versions.reading import FieldReader

__all__ = ["CompiledContract", "Expression", "Indicator", "NoValue", "Throttle"]


class Throttle(NamedTuple):
    per_minute: float
    burst: int = 1
    backoff: Literal["linear", "exponential"] = "linear"
    backoff_seconds: float = 0
    max_backoff_seconds: float = 3600
    backoff_while: str | None = None
    """The backoff applies while this indicator is degraded."""


class NoValue(NamedTuple):
    when: Expression
    level: Level
    reason: Template


@dataclass(frozen=True)
class OwnCause:
    """What an indicator names as its cause, where a problem gives no finding."""

    code: str
    path: str
    count: Expression


class Accounting(NamedTuple):
    """Which findings reach health, and how."""

    is_strict: bool
    """Whether errors and warnings that no indicator names reach the automatic one."""
    named: frozenset[str]
    exempt: frozenset[str]
    once: frozenset[str]
    """The codes of the message rules that are reported once in a stream."""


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
    counts_rejections: bool
    explained_by: Callable[[str], bool]
    """Whether findings of this code can be its causes."""
    cause: OwnCause | None
    is_automatic: bool

    @property
    def is_ratio(self) -> bool:
        return self.representation == "float_0_1" and self.worst != "newest"


@dataclass
class Shortcuts:
    """A contract's shortcuts, by their versions and by whether they make a store's rows."""

    messages: int = 0
    """How many could have used one, counted until building one pays."""
    built: dict[tuple[tuple[int, ...], bool], Callable[..., Any] | None] = field(
        default_factory=dict
    )


@dataclass(frozen=True)
class CompiledContract:
    name: str
    definition: Definition
    selects: Routine | None
    envelope: Schema | None
    versioning: Versioning
    routes: dict[tuple[int, int], list[Step]]
    """The migrations' steps that lead from one version to another."""
    fields: "FieldReader | None"
    """Where each version has a field. None if there is only one version."""
    notes: list[str]
    """What its author should be told at load."""
    shape: Shape
    """Of the whole message, in any version."""
    markers: dict[bytes, dict[str, Any]]
    """Texts that are not JSON, and the message that each stands for."""
    reads_text: bool
    nan_anywhere_rejects: bool
    program: Program
    expressions: list[Expression]
    """Every expression as written, with its key, for analysis."""
    aggregates: list[Aggregate]
    value_names: tuple[str, ...]
    stream_value_names: tuple[str, ...]
    in_view: Expression | None
    derives_values: bool
    reads_origin: bool
    """Whether an expression reads a message's line or metadata."""
    follows_order: bool
    """Whether what a message gives can depend on the messages before it."""
    stream_codes: frozenset[str]
    """Those of the rejecting rules that cannot judge a message without its stream."""
    private: PrivateFields | None
    on_rejection: FindingTemplate | None
    instead: dict[str, tuple[str, Severity]]
    severities: dict[str, Severity]
    indicators: list[Indicator]
    accounting: Accounting
    throttles: dict[str, Throttle]
    unused_names: list[str]
    shortcuts: Shortcuts = field(default_factory=Shortcuts, init=False, compare=False)

    def require_version(self, version: int) -> None:
        """For a conversion's target, which may be retired as long as it has a schema."""
        if version not in (known := self.versioning.all_schemas):
            versions = either([str(each) for each in known])
            raise UnknownContractError(f"{self.name} has no version {version}; choose {versions}")
