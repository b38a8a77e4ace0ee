"""Finding a number that satisfies constraints."""

import math
import sys
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import count, islice

from wirevet.compat.logic.facts import Constraints, Find, Solution
from wirevet.compat.logic.formula import exact

_TRIES = 2000
_FINER_STEPS = [Fraction(1, 2**n) for n in range(4)] + [Fraction(1, 10**n) for n in range(1, 30)]


def find_number(facts: Constraints, _: Find) -> Solution | None:
    low = max((bound for bound, _ in facts.asserted("above")), default=-math.inf)
    high = min((bound for bound, _ in facts.denied("above")), default=math.inf)
    steps = [step for (step,) in facts.asserted("multiple")]
    steps += [Fraction(1)] * len(facts.asserted("no_point"))
    if low > high:
        return None
    if (listed := [Fraction(low)] if low == high else facts.listed()) is not None:
        return _choose(facts, listed, complete=True)
    if steps:
        step = Fraction(
            math.lcm(*(each.numerator for each in steps)),
            math.gcd(*(each.denominator for each in steps)),
        )
        if any(step % other == 0 for (other,) in facts.denied("multiple")):
            return None
        tries = _TRIES + sum(len(values) for (values,) in facts.denied("among"))
        return _choose(facts, _multiples(step, low, high), complete=True, tries=tries)
    # An interval always holds a number that is no multiple, so only a poor search can fail here.
    tries = 20 + sum(len(values) for (values,) in facts.denied("among"))
    grids = (each for step in _FINER_STEPS for each in islice(_multiples(step, low, high), tries))
    return _choose(facts, grids, complete=False, tries=tries * len(_FINER_STEPS))


def _choose(
    facts: Constraints, candidates: Iterable[Fraction], complete: bool, tries: int = 0
) -> Solution | None:
    disputed = None
    for index, number in enumerate(candidates):
        if tries and index == tries:
            complete = False
            break
        whole = [int(number)] if number.denominator == 1 else []
        floats = [float(number)] if abs(number) <= sys.float_info.max else []
        # A parser rounds a longer integer, and one that is just past a bound is then within it.
        rounded = [*floats, *(2 * each for each in floats)] if abs(number) > 2**64 else []
        for value in [*filter(math.isfinite, rounded), *whole, *floats]:
            if facts.allow(value):
                if _floats_agree(facts, value):
                    return Solution(value)
                disputed = disputed or Solution(value)
            elif not whole and exact(value) != number:
                complete = False
    if disputed or complete:
        return disputed
    return Solution(0, "no number was found that meets the bounds and multiples")


def _floats_agree(facts: Constraints, value: float) -> bool:
    """Whether float division agrees with exact arithmetic: the second validator uses floats."""
    return abs(value) > 1e300 or all(
        (value / float(step)).is_integer() == (exact(value) % step == 0)
        for (step,) in facts.asserted("multiple") + facts.denied("multiple")
    )


def _multiples(step: Fraction, low: Fraction | float, high: Fraction | float) -> Iterator[Fraction]:
    """All that lie within the bounds, the nearest to zero first."""
    middle = round(Fraction(max(low, min(0, high))) / step) * step
    for distance in count():
        up, down = middle + distance * step, middle - distance * step
        if up > high and down < low:
            return
        yield from (each for each in dict.fromkeys([up, down]) if low <= each <= high)
