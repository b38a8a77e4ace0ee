"""What a change does to a contract's versions: retirements, conversions, and who still sends."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from wirevet.compat.sides import Side
from wirevet.text.times import seconds_of


@dataclass(frozen=True)
class Deployment:
    """What a service has recorded."""

    uses: list[dict[str, Any]]
    """As `wirevet versions` lists them."""
    seconds: float
    now: float

    def in_use(self, contract: str) -> list[dict[str, Any]]:
        recent = (x for x in self.uses if self.now - seconds_of(x["last_seen"]) <= self.seconds)
        return [each for each in recent if each["contract"] == contract]


def given_up(olds: Sequence[Side], new: Side, deployment: Deployment | None) -> set[int]:
    """The versions that NEW may refuse. `olds` are the contract's earlier revisions.

    Retiring one takes notice, which is a deprecation, or a service's word that nobody sends it.
    """
    earlier, retired = [each.contract.versioning for each in olds], new.contract.versioning.retired
    if deployment:
        in_use = {x["version"] for each in olds for x in deployment.in_use(each.contract.name)}
        announced = retired.keys() - in_use
    else:
        announced = retired.keys() & {n for each in earlier for n in each.deprecated}
    return announced.union(*(each.retired for each in earlier)) - new.versions.keys()


def lost_conversions(old: Side, new: Side, given_up: set[int]) -> Iterator[tuple[int, int]]:
    """Those that a reader may be asking for, from a version that both sides accept."""
    for source, target in sorted(old.contract.routes.keys() - new.contract.routes.keys()):
        if source in old.versions and source in new.versions and target not in given_up:
            yield source, target
