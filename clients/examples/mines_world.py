"""The board and the pressure sensor of Pressure Mines, for mines_harness.py."""

import math
import random
from collections import deque
from dataclasses import dataclass

SCAN_NOISE = 0.02

Field = list[float | None]
"""The observed pressure of each tile, or None where it dropped out."""


@dataclass(frozen=True)
class Cell:
    """The settings that the trials of one comparison share."""

    size: int = 9
    mines: int = 10
    scan_budget: int = 3
    sigma: float = 1.0
    noise: float = 0.1
    dropout: float = 0.1
    delay: int = 0


class Board:
    """Tiles are numbered y * size + x. The centre is never a mine."""

    def __init__(self, cell: Cell, seed: int) -> None:
        self.size = cell.size
        self.tiles = range(cell.size**2)
        self.centre = cell.size // 2 * (cell.size + 1)
        others = [tile for tile in self.tiles if tile != self.centre]
        self.mines = set(random.Random(seed).sample(others, cell.mines))
        self.revealed: set[int] = set()
        self.flagged: set[int] = set()
        self._bordering: set[int] = set()

    def position(self, tile: int) -> tuple[int, int]:
        return tile % self.size, tile // self.size

    def neighbours(self, tile: int) -> set[int]:
        columns, rows = (
            range(max(each - 1, 0), min(each + 2, self.size)) for each in self.position(tile)
        )
        return {y * self.size + x for y in rows for x in columns} - {tile}

    def frontier(self) -> list[int]:
        """The open tiles beside a revealed one; where flags wall those off, every open tile."""
        taken = self.revealed | self.flagged
        return sorted(self._bordering - taken or set(self.tiles) - taken)

    def reveal(self, safe_tile: int) -> None:
        """A tile with no mine beside it reveals its neighbours too."""
        waiting = {safe_tile}
        while waiting:
            self.revealed.add(tile := waiting.pop())
            around = self.neighbours(tile)
            self._bordering |= around
            if not around & self.mines:
                waiting |= around - self.revealed - self.flagged

    @property
    def cleared(self) -> bool:
        return len(self.revealed) + len(self.mines) == len(self.tiles)


class Sensor:
    """A Gaussian kernel around each mine, seen through noise, dropout and delay."""

    def __init__(self, board: Board, cell: Cell, rng: random.Random) -> None:
        mines = [board.position(mine) for mine in sorted(board.mines)]
        self._pressure = [
            sum(math.exp(-((math.dist(place, mine) / cell.sigma) ** 2) / 2) for mine in mines)
            for place in map(board.position, board.tiles)
        ]
        self._cell, self._rng = cell, rng
        self._recent: deque[Field] = deque(maxlen=cell.delay + 1)

    def observe(self) -> Field:
        cell, rng = self._cell, self._rng
        self._recent.append(
            [
                None if rng.random() < cell.dropout else rng.gauss(pressure, cell.noise)
                for pressure in self._pressure
            ]
        )
        return self._recent[0]

    def scan(self, tile: int) -> float:
        return self._rng.gauss(self._pressure[tile], SCAN_NOISE)


def gradient_magnitude(board: Board, field: Field, tile: int) -> float | None:
    """By central differences, which are one-sided at an edge."""
    slopes = []
    for coordinate, stride in zip(board.position(tile), (1, board.size), strict=True):
        back, ahead = coordinate > 0, coordinate < board.size - 1
        low, high = field[tile - back * stride], field[tile + ahead * stride]
        if low is None or high is None:
            return None
        slopes.append((high - low) / (back + ahead))
    return math.hypot(*slopes)
