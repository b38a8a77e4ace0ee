"""Formatting numbers as JavaScript does."""

import math
import sys
from decimal import ROUND_HALF_UP, Context, Decimal

_ENOUGH_FOR_ANY_DOUBLE = Context(prec=400, rounding=ROUND_HALF_UP)


def shortest(number: float) -> str:
    """A number as JavaScript prints it: 11.0 is `11`, and exponents start at 1e21 and 1e-7."""
    if not abs(number) <= sys.float_info.max:
        return "NaN" if number != number else "Infinity" if number > 0 else "-Infinity"
    if number % 1 == 0 and abs(number) < 2**53:
        return str(int(number))
    digits = Decimal(repr(float(number)) if abs(number) >= 1e21 else repr(number))
    digits = digits.normalize(_ENOUGH_FOR_ANY_DOUBLE)
    return format(digits, "f" if 1e-6 <= abs(number) < 1e21 else "e")


def fixed(number: float, decimals: int) -> str:
    """Round the exact binary value half up, as JavaScript's toFixed does."""
    if not abs(number) < 1e21:
        return shortest(number)
    if math.ldexp(number, decimals + 1) % 2 != 1:  # not a tie, so format() agrees
        return f"{number + 0.0:.{decimals}f}"
    step = Decimal(1).scaleb(-decimals)
    return format(Decimal(number).quantize(step, context=_ENOUGH_FOR_ANY_DOUBLE), "f")
