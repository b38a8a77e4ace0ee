"""An experiment's plan: its modes, measures, gates and boundary lines, read from TOML."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from wirevet.contracts.builder import Builder
from wirevet.contracts.compiled import Expression
from wirevet.contracts.expressions.translate import Translator
from wirevet.contracts.expressions.vocabulary import Vocabulary
from wirevet.contracts.loading.definition import Definition
from wirevet.contracts.loading.toml_files import read_toml, require_layout
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean

MINES_PLAN = Path(__file__).with_name("mines.toml")
REROLL_PLAN = Path(__file__).with_name("reroll.toml")

_LAYOUT = Path(__file__).with_name("plan.schema.json")
# What every row has, before and after the plan's own means, deltas and gates.
_LEADING = (
    *("cell_id", "label", "mode", "graded_candidate", "cell_class", "candidate"),
    *("failure_regime", "seed_count"),
)
_TRAILING = (
    *("ci_low", "ci_high", "static_boundary_status", "static_boundary_mechanisms"),
    *("mechanism_codes", "representative_seed"),
)


class Delta(NamedTuple):
    column: str
    baseline: str
    optional: bool = False
    """For context: the table may lack the baseline or the column."""


class Mean(NamedTuple):
    column: str
    mode: str | None = None


class Condition(NamedTuple):
    when: Expression
    text: str
    code: str | None


class AcrossGate(NamedTuple):
    """`when` must hold in `passing` of every `cells` cells, among those where `where` does."""

    when: Expression
    text: str
    where: Expression
    cells: int
    passing: int
    modes: list[str]
    decides: bool


class BoundaryLine(NamedTuple):
    code: str
    caution: Expression
    unsafe: Expression


class Bootstrap(NamedTuple):
    resamples: int = 1000
    level: float = 0.95
    salt: str = ""


@dataclass(frozen=True)
class StudyPlan:
    """How to analyse a table of trials: what to compare, and the conditions to grade by."""

    path: Path
    cell: list[str]
    mode: str
    seed: str
    label: str
    privileged: str
    min_seeds: int
    graded: list[str]
    ungraded: list[str]
    primary: str
    deltas: dict[str, Delta]
    means: dict[str, Mean]
    bootstrap: Bootstrap
    gates: dict[str, Condition]
    failure: Condition
    across: dict[str, AcrossGate]
    remarks: list[tuple[Expression, str]]
    boundary: list[BoundaryLine]
    uncitable: list[tuple[Expression, str]]
    columns: dict[str, str]
    """For each column of envelope.csv, the result or the trials' column that fills it."""

    @property
    def baselines(self) -> list[str]:
        """Those that a table must have."""
        return list(dict.fromkeys(x.baseline for x in self.deltas.values() if not x.optional))

    @property
    def modes(self) -> set[str]:
        """All that the plan mentions."""
        context = {mean.mode for mean in self.means.values() if mean.mode}
        return {*self.graded, *self.ungraded, *(x.baseline for x in self.deltas.values()), *context}


def read_plan(path: Path) -> StudyPlan:
    data = read_toml(path)
    require_layout(data, _LAYOUT, str(path))
    definition = Definition(data, path, path.parent)
    builder = Builder(definition, Vocabulary())

    def condition(key: str, text: str) -> Expression:
        return builder.expression(key, text, Translator(builder.vocabulary, "raw"), "bool")

    def test(key: str, table: dict[str, str]) -> Condition:
        return Condition(condition(f"{key}.when", table["when"]), table["when"], table.get("code"))

    def line(key: str, table: dict[str, str]) -> BoundaryLine:
        caution, unsafe = (
            condition(f"{key}.{level}", table.get(level, "false"))
            for level in ("caution", "unsafe")
        )
        return BoundaryLine(table["code"], caution, unsafe)

    def across(key: str, table: dict[str, Any]) -> AcrossGate:
        cells = int(table.get("cells", table.get("passing", 1)))
        if (passing := int(table.get("passing", cells))) > cells:
            raise definition.error(f"{key}.passing", f"it cannot be more than the {cells} cells")
        for mode in (modes := table.get("modes", [])):
            if mode not in data["graded"]:
                hint = did_you_mean(mode, data["graded"])
                raise definition.error(f"{key}.modes", f"{quote(mode)} is not graded{hint}")
        when, where = (condition(f"{key}.{x}", table.get(x, "true")) for x in ("when", "where"))
        decides = table.get("decides", True)
        return AcrossGate(when, table["when"], where, cells, passing, modes, decides)

    def texts(key: str, member: str) -> list[tuple[Expression, str]]:
        tables = enumerate(data.get(key, ()), 1)
        return [(condition(f"{key}[{n}].when", x["when"]), x[member]) for n, x in tables]

    results = [*_LEADING, *data.get("mean", {}), *data["delta"], *data["gate"], *_TRAILING]
    _require_consistent(definition, results)
    bootstrap = Bootstrap(**data.get("bootstrap", {}))
    return StudyPlan(
        path=path,
        cell=data["cell"],
        mode=data.get("mode", "mode"),
        seed=data.get("seed", "seed"),
        label=data.get("label", "label"),
        privileged=data.get("privileged", "uses_privileged"),
        min_seeds=int(data.get("min_seeds", 1)),
        graded=data["graded"],
        ungraded=data.get("ungraded", []),
        primary=data["primary"],
        deltas={name: Delta(**table) for name, table in data["delta"].items()},
        means={name: Mean(**table) for name, table in data.get("mean", {}).items()},
        bootstrap=bootstrap._replace(resamples=int(bootstrap.resamples)),
        gates={name: test(f"gate.{name}", table) for name, table in data["gate"].items()},
        failure=test("failure", data["failure"]),
        boundary=[line(f"boundary[{n}]", x) for n, x in enumerate(data.get("boundary", ()), 1)],
        across={name: across(f"across.{name}", x) for name, x in data.get("across", {}).items()},
        remarks=texts("remark", "text"),
        uncitable=texts("uncitable", "reason"),
        columns=dict(map(_name_and_source, data.get("columns", results))),
    )


def _name_and_source(column: Any) -> tuple[str, str]:
    return (column, column) if isinstance(column, str) else (column["name"], column["from"])


def _require_consistent(definition: Definition, results: list[str]) -> None:
    data = definition.data
    if (primary := data["primary"]) not in data["delta"]:
        hint = did_you_mean(primary, data["delta"])
        raise definition.error("primary", f"[delta] has no {quote(primary)}{hint}")
    if data["delta"][primary].get("optional"):
        raise definition.error("primary", "the primary delta cannot be optional")
    for name, count in Counter(results).items():
        if count > 1:
            raise definition.error(name, "another figure has this name")
    for mode in data["graded"]:
        if mode in data.get("ungraded", ()):
            raise definition.error("ungraded", f"{quote(mode)} is graded too")
        if mode == data["delta"][primary]["baseline"]:
            raise definition.error("graded", f"{quote(mode)} is its own baseline")
