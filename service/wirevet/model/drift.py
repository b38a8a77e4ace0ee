"""Drift: how traffic differs from its baseline."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

from wirevet.text.times import seconds_of, timestamp

ChangeKind = Literal["field_removed", "type_changed", "field_added", "value_added", "shift"]
CHANGE_KINDS: tuple[ChangeKind, ...] = get_args(ChangeKind)


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """One difference that chance does not explain. The keys of `to_dict` are public."""

    kind: ChangeKind
    path: str
    message: str
    detail: str = ""
    """The new value or the new type."""
    before: float
    after: float
    """These two are shares of the messages, or medians for a shift."""
    samples: int
    """How many of the newer messages show it."""
    loss: bool = False
    """A steady field is gone, or has another type."""
    contract: str = ""
    source: str | None = None
    """This and the rest are known only to a service."""
    release: str = ""
    baseline: str = ""
    """The release that it was compared with. Empty for the source's own earlier traffic."""
    since: float = 0
    level: Literal["green", "amber"] = "green"

    @property
    def key(self) -> str:
        """The same while one change lasts."""
        return f"{self.kind} {self.path} {self.detail}"

    def to_dict(self) -> dict[str, Any]:
        names = ["kind", "path", "message", "detail", "before", "after", "samples", "loss"]
        record = {name: getattr(self, name) for name in [*names, "contract"]}
        if self.source is not None:
            live = ("source", "release", "baseline", "level")
            record |= {name: getattr(self, name) for name in live}
            record["since"] = timestamp(self.since)
        return record

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        since = seconds_of(record["since"]) if record.get("since") else 0
        return cls(**{**record, "since": since})


def in_order(changes: list[Change]) -> list[Change]:
    """The gravest first."""
    return sorted(
        changes,
        key=lambda each: (
            each.level != "amber",
            not each.loss,
            CHANGE_KINDS.index(each.kind),
            each.path,
            each.detail,
        ),
    )
