"""A row of figures for each run in some logs of ticks, as the tick contract measures them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wirevet.contracts.catalog import Catalog
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.errors import WirevetError
from wirevet.reports.styling import plural
from wirevet.studies import checking
from wirevet.studies.runs import naming
from wirevet.studies.runs.naming import Row
from wirevet.studies.table import StudyTable, as_csv
from wirevet.text.quoting import printable

TICKS = "telemetry.heartbeat-tick"

_ADDITIONS = Path(__file__).with_name("ticks.toml")
_PREFIX = "row_"
COLUMNS = (
    *("configuration", "run_number", "run_id"),
    # The 21 of a run file
    *("total_heartbeat_ticks", "tick_interval_mean_ns", "tick_interval_stddev_ns"),
    *("tick_interval_cv", "tick_outlier_count_3sigma", "tick_outlier_ratio"),
    *("cache_hit_percent_rolling_mean", "cache_hit_percent_rolling_stddev"),
    *("cache_stability_index", "window_final_effective_size", "pattern_diversity_final"),
    *("diversity_growth_final", "window_warmth_achieved", "decay_slope_fitted_final"),
    *("decay_slope_convergence_rate", "decay_slope_stable", "load_interval_correlation"),
    *("response_latency_ticks", "overshoot_ratio", "settling_time_ticks"),
    "overall_stability_score",
    # What a reader needs to judge them
    *("tick_interval_cv_with_startup", "load_interval_correlation_with_startup"),
    *("convergence_ticks", "stalls", "rejected_ticks", "tick_log"),
)


@dataclass
class Runs:
    rows: list[Row] = field(default_factory=list)
    columns: list[str] = field(default_factory=lambda: list(COLUMNS))
    warnings: list[str] = field(default_factory=list)
    has_errors: bool = False
    """Whether some ticks were rejected, or a log gave no run."""

    def as_csv(self) -> str:
        return as_csv(self.columns, ([row.get(x) for x in self.columns] for row in self.rows))


def read_runs(
    logs: Iterable[tuple[str, Iterable[bytes]]],
    catalog: Catalog,
    configuration: str | None = None,
    matrix: StudyTable | None = None,
) -> Runs:
    """`logs` holds a name and the bytes for each. `configuration` serves ticks that name none."""
    contract, runs = checking.extended(catalog, _ADDITIONS), Runs()
    for name, pieces in logs:
        rows, problem = _measure(pieces, contract)
        if problem:
            runs.warnings.append(printable(f"{name}: {problem}"))
            runs.has_errors = True
        runs.rows += [row | {"tick_log": name} for row in rows]
    if not runs.rows:
        raise WirevetError(runs.warnings[0])
    naming.give_ids(runs.rows)
    if matrix:
        known = {"", *map(matrix.find, COLUMNS)}
        runs.columns += [name for name in dict.fromkeys(matrix.names) if name not in known]
        runs.warnings += naming.join_matrix(runs.rows, matrix, runs.columns[len(COLUMNS) :])
    naming.give_configurations(runs.rows, configuration)
    return runs


def _measure(pieces: Iterable[bytes], contract: CompiledContract) -> tuple[list[Row], str | None]:
    """The runs of one log, and what is wrong with it."""
    rows: list[Row] = []

    def keep(values: dict[str, Any]) -> None:
        rows.append({k.removeprefix(_PREFIX): x for k, x in values.items() if _PREFIX in k})

    session = Session(ContractSelector(contract), Options(values=False, on_segment=keep))
    cause = checking.run_through(session, pieces)
    if not session.counts.accepted:
        return [], f"no run, since no tick was accepted{f'; {cause}' if cause else ''}"
    if rejected := session.counts.rejected:
        return rows, f"the figures leave out {plural(rejected, 'rejected tick')}; {cause}"
    return rows, cause
