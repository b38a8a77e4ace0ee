"""Playing one trial of Pressure Mines, and writing down its trace and its result."""

import json
import random
import statistics
from collections import Counter
from typing import Any

from mines_controllers import CONTROLLERS, FLAG_PRESSURE, Action, View
from mines_world import Board, Cell, Sensor, gradient_magnitude

PHASE = "example"
TURN_CAP = 160

Row = dict[str, Any]

_NOTHING_SENSED = dict.fromkeys(
    (
        "frontierSize",
        "meanFrontierConfidence",
        "actionPressure",
        "actionConfidence",
        "actionGradientMagnitude",
    )
)


class Trial:
    """Plays to the end when it is made. The modes of one seed share a board, but not the noise."""

    def __init__(self, cell: Cell, mode: str, seed: int) -> None:
        self.cell, self.mode, self.seed = cell, mode, seed
        self.preset = f"w{cell.size}_m{cell.mines}_scan{cell.scan_budget}"
        self.sensor_cell = f"s{cell.sigma:g}_n{cell.noise:g}_d{cell.dropout:g}_lag{cell.delay}"
        self.id = f"{PHASE}:{self.preset}:{self.sensor_cell}:{mode}:seed{seed}"
        self.trace: list[Row] = []
        self._controller = CONTROLLERS[mode]
        self._scan_budget = cell.scan_budget if self._controller.has_scan_budget else 0
        self._rng = random.Random(self.id)
        self._board = Board(cell, seed)
        self._sensor = Sensor(self._board, cell, self._rng)
        self._readings: dict[int, float] = {}
        self._act(("reveal", self._board.centre), _NOTHING_SENSED)
        while self.trace[-1]["terminalAfter"] == "none":
            self._take_turn()

    def _take_turn(self) -> None:
        board = self._board
        frontier, field = board.frontier(), self._sensor.observe()
        if not frontier:
            self._act(("abstain", None), _NOTHING_SENSED | {"frontierSize": 0})
            return
        safe = set(board.tiles) - board.mines - board.revealed
        view = View(
            frontier,
            field,
            self._readings,
            self._scan_budget - len(self._readings),
            self._rng,
            sorted(safe) if self._controller.privileged else [],
        )
        kind, tile = self._controller.choose(view)
        assert tile is not None
        confidence = statistics.fmean(field[each] is not None for each in frontier)
        sensed = {
            "frontierSize": len(frontier),
            "meanFrontierConfidence": _rounded(confidence),
            "actionPressure": _rounded(field[tile]),
            "actionConfidence": int(field[tile] is not None),
            "actionGradientMagnitude": _rounded(gradient_magnitude(board, field, tile)),
        }
        self._act((kind, tile), sensed)

    def _act(self, action: Action, sensed: Row) -> None:
        board, turn = self._board, len(self.trace) + 1
        terminal, reading = "turn_cap" if turn == TURN_CAP else "none", None
        match action:
            case "reveal", int(tile) if tile in board.mines:
                terminal = "mine_triggered"
            case "reveal", int(tile):
                board.reveal(tile)
                terminal = "full_clear" if board.cleared else terminal
            case "flag", int(tile):
                board.flagged.add(tile)
            case "scan", int(tile):
                reading = self._readings[tile] = round(self._sensor.scan(tile), 4)
        kind, index = action
        x, y = (None, None) if index is None else board.position(index)
        safe = len(board.revealed)
        self.trace.append(
            {
                "phase": PHASE,
                "trialId": self.id,
                "preset": self.preset,
                "sensorCell": self.sensor_cell,
                "mode": self.mode,
                "seed": self.seed,
                "turnAfter": turn,
                "controllerTurn": turn - 1,
                "attemptedActionType": kind,
                "attemptedX": x,
                "attemptedY": y,
                "actionIndex": index,
                "appliedActionType": kind,
                "appliedX": x,
                "appliedY": y,
                "appliedIndex": index,
                "actionApplied": True,
                "illegalFallback": False,
                "illegalActionCount": 0,
                "terminalAfter": terminal,
                "rawSafeTiles": safe,
                "safeTilesAfterOpening": safe - self.trace[0]["rawSafeTiles"] if self.trace else 0,
                "flagCount": len(board.flagged),
                "falseFlagCount": len(board.flagged - board.mines),
                "scanCount": len(self._readings),
                "scansRemaining": self._scan_budget - len(self._readings),
                "scanReading": reading,
                **sensed,
            }
        )

    def outcome(self) -> Row:
        cell, last = self.cell, self.trace[-1]
        actions = Counter(row["appliedActionType"] for row in self.trace)
        terminal = last["terminalAfter"]
        return {
            "phase": PHASE,
            "cell_id": f"{self.preset}:{self.sensor_cell}",
            "trial_id": self.id,
            "label": f"{cell.mines} mines, noise {cell.noise:g}, dropout {cell.dropout:g}",
            "preset": self.preset,
            "sensor_cell": self.sensor_cell,
            "mode": self.mode,
            "seed": self.seed,
            "action_trace_hash": replay_hash(self.trace),
            "mode_status": "implemented",
            "uses_privileged": self._controller.privileged,
            "uses_scan": self._controller.scans,
            "width": cell.size,
            "height": cell.size,
            "mine_count": cell.mines,
            "mine_density": _rounded(cell.mines / cell.size**2),
            "cluster_strength": 0,
            "scan_budget": self._scan_budget,
            "configured_scan_budget": cell.scan_budget,
            "turn_cap": TURN_CAP,
            "terminal": terminal,
            "survived": terminal != "mine_triggered",
            "full_clear": terminal == "full_clear",
            "mine_triggered": terminal == "mine_triggered",
            "turns": last["turnAfter"],
            "controller_turns": last["controllerTurn"],
            "reveal_count": actions["reveal"],
            "flag_count": actions["flag"],
            "scan_count": actions["scan"],
            "illegal_action_count": 0,
            "opening_safe_count": self.trace[0]["rawSafeTiles"],
            "raw_safe_tiles": last["rawSafeTiles"],
            "safe_tiles_after_opening": last["safeTilesAfterOpening"],
            "budget_adjusted_safe_tiles": last["rawSafeTiles"] - actions["scan"],
            "false_flag_count": last["falseFlagCount"],
            "pressure_threshold": FLAG_PRESSURE,
            "sigma": cell.sigma,
            "sigma_noise": cell.noise,
            "dropout_rate": cell.dropout,
            "delay_steps": cell.delay,
            "kernel_family": "gaussian",
        }


def replay_hash(trace: list[Row]) -> str:
    """32-bit FNV-1a of the actions, as JavaScript would write them in JSON."""
    steps = []
    for row in trace:
        kind, reading = row["appliedActionType"], row["scanReading"]
        outcome = "mine" if row["terminalAfter"] == "mine_triggered" else "safe"
        steps.append(
            {
                "turn": row["turnAfter"],
                "type": kind,
                "x": row["appliedX"],
                "y": row["appliedY"],
                "outcome": outcome if kind == "reveal" else "",
                "scansRemainingAfter": row["scansRemaining"] if kind == "scan" else None,
                # With four decimals, the two languages differ only on whole numbers.
                "scanReading": int(reading) if kind == "scan" and reading % 1 == 0 else reading,
            }
        )
    digest = 2166136261
    for byte in json.dumps(steps, separators=(",", ":")).encode():
        digest = (digest ^ byte) * 16777619 % 2**32
    return f"{digest:08x}"


def _rounded(number: float | None) -> float | None:
    return None if number is None else round(number, 6)
