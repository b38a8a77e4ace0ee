"""What a ranking knows about heartbeat run files. Targets and the score come from the contract."""

from typing import Any, NamedTuple

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.verdicts import Verdict
from wirevet_client.encoding import encode

CONTRACT = "telemetry.heartbeat-run"
GROUP_COLUMN = "configuration"
STATUS_COLUMNS = ("build_status", "run_status")
VOID = ("run_failed", "configuration_mismatch")
"""Findings that leave a run out of every ranking."""
OWN_SCORE = "wirevet_stability_score"


class Metric(NamedTuple):
    column: str
    stem: str
    """Its name in stability_rankings.csv, after `mean_` and `sd_`."""
    label: str
    lowest: bool = False
    threshold: str = ""
    aspect: str = ""
    """Its name after `rank_`, if it counts towards `overall_rank`."""
    scale: float = 1


SCORE = Metric(
    "overall_stability_score",
    "stability_score",
    "stability score",
    threshold="min_stability_score",
    aspect="stability",
)
JITTER = Metric("tick_interval_cv", "jitter_cv", "jitter cv", True, "max_jitter_cv", "jitter")
CONVERGENCE = Metric(
    "decay_slope_convergence_rate",
    "convergence_rate",
    "convergence rate",
    threshold="min_convergence_rate",
    aspect="convergence",
)
COUPLING = Metric(
    "load_interval_correlation",
    "load_correlation",
    "load correlation",
    threshold="min_load_correlation",
    aspect="coupling",
)
SCORE_PARTS = (JITTER, CONVERGENCE, COUPLING)
METRICS = (
    SCORE,
    *SCORE_PARTS,
    Metric("tick_outlier_ratio", "outlier_ratio", "outlier ratio", True, "max_outlier_ratio"),
    Metric("settling_time_ticks", "settling_time", "settling ticks", True, "max_settling_ticks"),
    Metric("vm_workload_duration_ns_q48", "workload_ms", "workload ms", True, scale=1e-6 / 65536),
)


def validate_runs(contract: CompiledContract, columns: dict[str, list[Any]]) -> list[Verdict]:
    """A verdict for each row, on the given columns alone."""
    runs = (
        {GROUP_COLUMN: "any"} | dict(zip(columns, cells, strict=True))
        for cells in zip(*columns.values(), strict=True)
    )
    session = Session(ContractSelector(contract), Options(all_verdicts=True), stream=False)
    return session.check(session.read_messages(map(encode, runs)), 0.0)


def targets(contract: CompiledContract) -> dict[Metric, float]:
    thresholds = contract.definition.data.get("thresholds", {})
    return {each: thresholds[each.threshold] for each in METRICS if each.threshold in thresholds}


def floor(contract: CompiledContract) -> float | None:
    found: float | None = contract.definition.data.get("thresholds", {}).get("stability_floor")
    return found
