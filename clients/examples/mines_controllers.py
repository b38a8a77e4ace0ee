"""The players of Pressure Mines, for mines_harness.py. Each picks one action from what it sees."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

from mines_world import Field

FLAG_PRESSURE = 1.2
SURE_FLAG_PRESSURE = 1.5 * FLAG_PRESSURE
UNREAD_PRESSURE = 1.0

Action = tuple[str, int | None]


@dataclass(frozen=True)
class View:
    frontier: list[int]
    field: Field
    readings: dict[int, float]
    scans_remaining: int
    rng: random.Random
    safe_tiles: list[int]
    """Those still hidden. Empty for all but the oracle."""

    def pressure(self, tile: int, if_unread: float) -> float:
        observed = self.readings.get(tile, self.field[tile])
        return if_unread if observed is None else observed

    def calmest(self, if_unread: float) -> int:
        return min(self.frontier, key=lambda tile: self.pressure(tile, if_unread))


def random_reveal(view: View) -> Action:
    return "reveal", view.rng.choice(view.frontier)


def naive(view: View) -> Action:
    """Takes the lowest reading, however high it is."""
    return "reveal", view.calmest(if_unread=math.inf)


def minimal(view: View) -> Action:
    """Weighs confidence: a tile that dropped out is a better bet than one that reads high."""
    return "reveal", view.calmest(if_unread=UNREAD_PRESSURE)


def lean(view: View) -> Action:
    """As minimal, but first flags whatever reads very high."""
    highest = max(view.frontier, key=lambda tile: view.pressure(tile, if_unread=0))
    if view.pressure(highest, if_unread=0) >= SURE_FLAG_PRESSURE:
        return "flag", highest
    return minimal(view)


def scanning(view: View) -> Action:
    """As lean, but pays for a scan before it reveals a doubtful tile."""
    kind, tile = lean(view)
    if kind == "reveal" and tile is not None and view.scans_remaining:
        doubtful = not 0 <= view.pressure(tile, if_unread=math.inf) < UNREAD_PRESSURE
        if doubtful and tile not in view.readings:
            return "scan", tile
    return kind, tile


def oracle(view: View) -> Action:
    return "reveal", view.safe_tiles[0]


@dataclass(frozen=True)
class Controller:
    choose: Callable[[View], Action]
    has_scan_budget: bool = True
    scans: bool = False
    privileged: bool = False


CONTROLLERS = {
    "random_reveal": Controller(random_reveal),
    "naive_pressure": Controller(naive),
    "sundog_minimal": Controller(minimal, has_scan_budget=False),
    "sundog_lean": Controller(lean, has_scan_budget=False),
    "sundog_controller": Controller(scanning, scans=True),
    "oracle_safe": Controller(oracle, privileged=True),
}
