"""Evaluating one indicator for one source."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from wirevet.contracts.compiled import Indicator
from wirevet.model.causes import commonest
from wirevet.model.health import RANK, Cause, Level, Value, is_degraded, value_badness
from wirevet.model.summary import Summary, failure_key
from wirevet.model.verdicts import Finding
from wirevet.text.quoting import excerpt, quote

MOST_CAUSES = 3


@dataclass(frozen=True)
class Reading:
    """One source's value and level for one indicator.

    It carries all that is needed to compare it, so a sink's readings combine without contracts.
    """

    indicator: str
    representation: str
    worst: str
    value: Value
    level: Level
    at: float | None
    samples: int
    reason: str
    display: str
    color: str = ""
    checker: str = ""
    contract: str = ""
    since: float | None = None
    """When the source reached this level."""
    causes: tuple[Cause, ...] = ()

    @property
    def badness(self) -> tuple[int, bool, float, float]:
        """Of several readings of one indicator, the greatest by this key decides."""
        by_value = value_badness(self.value, self.worst)
        return RANK[self.level], self.value is not None, by_value, self.at or 0

    @property
    def bad_samples(self) -> float:
        """An estimate: from a ratio's value, or else from the counts of the causes."""
        if self.representation != "float_0_1" or self.worst == "newest":
            return sum(each.count for each in self.causes) if self.representation != "float" else 0
        if not isinstance(self.value, int | float):
            return self.samples
        return round(self.samples * (1 - self.value if self.worst == "lowest" else self.value), 6)

    def unconfirmed(self, reason: str = "the last run had no data") -> "Reading":
        """When newer data is missing, amber and red stay, but green becomes unknown."""
        if self.level != "green":
            return self
        return replace(self, value=None, level="unknown", display="", reason=reason, since=None)


def read(indicator: Indicator, summary: Summary, weight: float = 1.0) -> Reading:
    if not summary or (indicator.is_automatic and not _has_causes(indicator, summary)):
        return _without_data(indicator)
    failures: list[Finding] = []
    scope = (None, summary, None, failures)
    try:
        value = _usable(indicator, indicator.value(*scope))
    except TypeError as error:
        value = None
        failures.append(Finding("rule_error", "error", "", str(error)))
    if value is not None and weight != 1 and _is_share_of_good(indicator):
        value = 1 - weight * (1 - value)

    level: Level = "unknown"
    if value is not None:
        passed = (each for each, test in indicator.levels if test(*scope, value))
        level, reason = next(passed, indicator.otherwise), indicator.reason(*scope, value)
    elif indicator.no_value and indicator.no_value.when(*scope):
        level, reason = indicator.no_value.level, indicator.no_value.reason(*scope, None)
    broken = [key for key in map(failure_key, indicator.aggregates) if key in summary.aggregates]
    if failures or broken:
        level = "red"
        reason = failures[0].message if failures else summary.result(broken[0], "last")
    if level == "unknown":
        return _without_data(indicator)

    keys = [*indicator.aggregates, *broken]
    used = [summary.aggregates[key] for key in keys if key in summary.aggregates]
    times = [each.at for each in used]
    if indicator.counts_messages or not used:
        times.append(summary.at)
    if indicator.samples:
        samples = int(indicator.samples(*scope, value) or 0)
    elif indicator.counts_messages:
        samples = summary.accepted + summary.rejected
    else:
        samples = max((each.n for each in used), default=0)
    display = "" if value is None else indicator.display(*scope, value)
    reading = _reading(indicator, value, level, max(times) or None, samples, reason, display)
    if failures or broken:
        return replace(reading, causes=(Cause("rule_error", "", 1, reason),))
    if is_degraded(level):
        return replace(reading, causes=_causes(indicator, summary, reading))
    return reading


def _causes(indicator: Indicator, summary: Summary, reading: Reading) -> tuple[Cause, ...]:
    findings = summary.findings
    lacks_value = reading.value is None  # then any finding may be why
    causes = [e for e in findings.others.values() if lacks_value or indicator.explained_by(e.code)]
    if indicator.counts_rejections or lacks_value:
        causes += findings.rejecting.values()
    if own := indicator.cause:
        count = own.count(None, summary, None, [], reading.value)
        causes.append(Cause(own.code, own.path, int(count or 0), reading.reason))
    return tuple(commonest(causes)[:MOST_CAUSES])


def _has_causes(indicator: Indicator, summary: Summary) -> bool:
    """False too once the contract has exempted the codes that were counted."""
    return any(indicator.explained_by(code) for code, _ in summary.findings.others)


@lru_cache(maxsize=1024)
def _without_data(indicator: Indicator) -> Reading:
    return _reading(indicator)


def _reading(
    indicator: Indicator,
    value: Value = None,
    level: Level = "unknown",
    at: float | None = None,
    samples: int = 0,
    reason: str = "no data",
    display: str = "",
) -> Reading:
    kind = (indicator.name, indicator.representation, indicator.worst)
    labels = (indicator.color, indicator.checker, indicator.contract)
    return Reading(*kind, value, level, at, samples, reason, display, *labels)


def _is_share_of_good(indicator: Indicator) -> bool:
    return indicator.representation == "float_0_1" and indicator.worst == "lowest"


def _usable(indicator: Indicator, value: Any) -> Any:
    representation = indicator.representation
    if value is None:
        return None
    if representation == "enum" and type(value) is str:
        return excerpt(value, 60)
    if representation == "binary" and value in (0, 1):
        return int(value)
    if representation == "float_0_1" and type(value) in (int, float) and 0 <= value <= 1:
        return float(value)
    if representation == "float" and type(value) in (int, float):
        return float(value) if abs(value) < 1e308 and not math.isnan(value) else None
    raise TypeError(f"{indicator.value.key} gives {quote(value)}, which is not {representation}")
