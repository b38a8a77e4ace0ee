"""The statistics that a solver reports about its search, gathered as it runs."""

import math
from typing import Any

_TERMINATION_REASONS = ("goal_found", "max_nodes", "frontier_exhausted", "error")
_RETIRED_REASONS = {"goal": '"goal_found"', "no_solution": '"frontier_exhausted" or "max_nodes"'}


class SearchHealthAccumulator:
    """Builds `metrics.searchHealth` for one search, in constant time an expansion.

    Memory grows only with the number of distinct h values, which the modal share needs.
    """

    def __init__(self) -> None:
        self._nodes = 0
        self._successors = 0
        self._frontier_peak = 0
        self._h_mean = 0.0
        self._h_squared_deviations = 0.0
        self._h_counts: dict[float, int] = {}
        self._f_min = math.inf
        self._f_max = -math.inf

    @property
    def nodes_expanded(self) -> int:
        return self._nodes

    def record_expansion(
        self, *, g: float, h: float, successors: int = 0, frontier_size: int = 0
    ) -> None:
        """Counts a node taken from the frontier.

        `g` is its cost so far and `h` its estimate. `successors` is how many nodes it generated,
        and `frontier_size` the size of the open set once they were added.
        """
        g, h = float(g), float(h)
        f = g + h
        if not math.isfinite(f):
            raise ValueError(f"g, h and their sum must be finite, but g is {g} and h is {h}")
        if not (0 <= successors < math.inf and 0 <= frontier_size < math.inf):
            raise ValueError(
                f"successors and frontier_size are counts, not {successors} and {frontier_size}"
            )
        # Welford's update. For a constant h every deviation, and so the variance, is exactly 0.
        deviation = h - self._h_mean
        mean = self._h_mean + deviation / (self._nodes + 1)
        squared_deviations = self._h_squared_deviations + deviation * (h - mean)
        if not math.isfinite(squared_deviations):
            raise ValueError(f"h is {h}, too far from the others for a finite variance")

        self._nodes += 1
        self._h_mean = mean
        self._h_squared_deviations = squared_deviations
        self._h_counts[h] = self._h_counts.get(h, 0) + 1
        self._f_min = min(self._f_min, f)
        self._f_max = max(self._f_max, f)
        self._successors += int(successors)
        self._frontier_peak = max(self._frontier_peak, int(frontier_size))

    def finish(self, termination_reason: str) -> dict[str, Any] | None:
        """The `searchHealth` object, or None if no node was expanded."""
        if termination_reason in _RETIRED_REASONS:
            raise ValueError(
                f'the termination reason "{termination_reason}" was retired; '
                f"use {_RETIRED_REASONS[termination_reason]}"
            )
        if termination_reason not in _TERMINATION_REASONS:
            raise ValueError(
                f"unknown termination reason {termination_reason!r}; "
                f"use one of {', '.join(_TERMINATION_REASONS)}"
            )
        if not self._nodes:
            return None
        return {
            "searchHealthVersion": 1,
            "nodesExpanded": self._nodes,
            "frontierPeak": self._frontier_peak,
            "hMin": min(self._h_counts),
            "hMax": max(self._h_counts),
            "hMean": self._h_mean,
            "hVariance": self._h_squared_deviations / self._nodes,
            "fMin": self._f_min,
            "fMax": self._f_max,
            "pctSameH": max(self._h_counts.values()) / self._nodes,
            "terminationReason": termination_reason,
            "branchingEstimate": self._successors / self._nodes,
        }
