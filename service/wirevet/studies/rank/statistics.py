"""Tests on the summaries of samples. What the data cannot give is None, never NaN."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from scipy import special

ALPHA = 0.05


class Sample(NamedTuple):
    n: int
    mean: float
    squares: float
    """The sum of squared distances from the mean."""

    @classmethod
    def of(cls, values: Sequence[float]) -> "Sample":
        # fsum ignores the order of rows, so that equal samples tie exactly.
        mean = min(max(math.fsum(values) / len(values), min(values)), max(values))
        return cls(len(values), mean, math.fsum((each - mean) ** 2 for each in values))

    @property
    def sd(self) -> float | None:
        return math.sqrt(self.squares / (self.n - 1)) if self.n > 1 else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval of the mean."""
        if self.sd is None:
            return None
        margin = float(special.stdtrit(self.n - 1, 1 - ALPHA / 2)) * self.sd / math.sqrt(self.n)
        return self.mean - margin, self.mean + margin


class Anova(NamedTuple):
    F: float | None = None
    p: float | None = None
    df: tuple[int, int] | None = None
    eta_squared: float | None = None


class Welch(NamedTuple):
    difference: float
    t: float | None
    df: float | None
    p: float
    """One-sided, in the direction of the difference."""
    cohens_d: float | None

    @property
    def p_two_sided(self) -> float:
        return 2 * self.p


def anova(samples: Sequence[Sample]) -> Anova:
    n = sum(each.n for each in samples)
    df = (len(samples) - 1, n - len(samples))
    if 0 in df:
        return Anova()
    origin = samples[0].mean  # so that equal means leave exactly nothing
    grand = math.fsum(each.n * (each.mean - origin) for each in samples) / n
    between = math.fsum(each.n * (each.mean - origin - grand) ** 2 for each in samples)
    within = math.fsum(each.squares for each in samples)
    if not between + within:
        return Anova(df=df)
    explained = between / (between + within)
    ratio = between / within * df[1] / df[0] if within else math.inf
    if ratio == math.inf:
        return Anova(None, 0.0, df, explained)
    return Anova(ratio, float(special.fdtrc(*df, ratio)), df, explained)


def welch(first: Sample, second: Sample) -> Welch | None:
    if first.sd is None or second.sd is None:
        return None
    difference = first.mean - second.mean
    error = math.hypot(first.sd / math.sqrt(first.n), second.sd / math.sqrt(second.n))
    t = difference / error if error else math.inf
    if math.isinf(t):
        return Welch(difference, None, None, 0.0 if difference else 0.5, None)
    share = (first.sd / error) ** 2 / first.n
    df = 1 / (share**2 / (first.n - 1) + (1 - share) ** 2 / (second.n - 1))
    effect = difference / math.hypot(first.sd, second.sd) * math.sqrt(2)
    return Welch(difference, t, df, float(special.stdtr(df, -abs(t))), effect)


def ranks(means: Sequence[float], *, lowest: bool) -> list[int]:
    """Ties share the best of their ranks."""
    first_place: dict[float, int] = {}
    for place, mean in enumerate(sorted(means, reverse=not lowest), 1):
        first_place.setdefault(mean, place)
    return [first_place[mean] for mean in means]
