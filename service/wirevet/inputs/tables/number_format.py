"""Numbers, booleans and dates in the spellings of spreadsheets and of other countries."""

import re
import warnings
from datetime import datetime

from wirevet.text.patterns import lazy_pattern
from wirevet.text.quoting import quote

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "null", "NULL"})
MISSING_NUMBER = MISSING | {"None", "none", "na", "-", "\N{EN DASH}", "\N{EM DASH}"}
NON_FINITE = lazy_pattern(r"[-+]?(?:nan|inf|infinity|∞)", re.IGNORECASE)
BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0"), False
)

_INTEGER = lazy_pattern(r"[-+]?[0-9]{1,300}")
_DECIMAL = lazy_pattern(r"-?[0-9]+\.[0-9]+")
_NUMBER = lazy_pattern(
    r"(?P<sign>[-+\N{MINUS SIGN}]?)"
    r"(?P<whole>[1-9][0-9]{0,2}(?P<group>[ ,.'\xa0\u202f\u2019])[0-9]{3}(?:(?P=group)[0-9]{3})*+"
    r"|[0-9]*+)(?:(?P<mark>[.,])(?P<fraction>[0-9]*+))?(?P<exponent>[eE][-+]?[0-9]+)?"
)
_ISO_DATE = lazy_pattern(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")
_DAY_AND_MONTH = lazy_pattern(r"\d\d?[/-]\d\d?[/-]\d")
_DOTTED_DATE = lazy_pattern(r"\d\d?\. ?\d\d?\. ?\d")


class AmbiguousError(ValueError):
    """A cell can be read in two ways, and the table has not yet shown which one it means."""


def is_number(cell: str) -> bool:
    match = _NUMBER.fullmatch(cell)
    return bool(match and (match["whole"] or match["fraction"]))


class NumberFormat:
    """Learns the decimal mark and the order of day and month from the cells that show them."""

    def __init__(self, delimiter: str) -> None:
        self.decimal_mark: str | None = None
        self._delimiter = delimiter
        self._day_first: bool | None = None

    def number(self, cell: str, *, whole: bool = False) -> int | float | None:
        """None when it is no number. `whole` says that the column holds integers."""
        if _INTEGER.fullmatch(cell):
            return int(cell)
        if self.decimal_mark == "." and _DECIMAL.fullmatch(cell):
            return float(cell)
        match = _NUMBER.fullmatch(cell)
        if not match or not (match["whole"] or match["fraction"]):
            return None
        sign, digits, group, mark, fraction, exponent = match.groups()
        if group and group == mark:
            return None
        if group in (",", ".") and not mark and digits.count(group) == 1:
            if exponent or self._is_decimal_mark(cell, group, whole=whole):
                digits, mark, fraction = digits.partition(group)
        elif mark:
            self.decimal_mark = self.decimal_mark or mark
        text = ("-" if sign not in ("", "+") else "") + re.sub(r"\D", "", digits)
        if mark or exponent or len(text) > 300:
            return float(f"{text}.{fraction or 0}{exponent or ''}")
        return int(text)

    def _is_decimal_mark(self, cell: str, mark: str, *, whole: bool) -> bool:
        """In `1,234` or `1.234`."""
        if self.decimal_mark:
            return mark == self.decimal_mark
        if mark == "." and (self._delimiter != ";" or not whole):
            return True
        if mark == "," and self._delimiter == ";" and not whole:
            return True
        if whole and not cell.endswith("000"):
            return False
        raise AmbiguousError(
            f"{quote(cell)} is ambiguous: {quote(mark)} may be a decimal mark or may group "
            "thousands; save the table without grouping"
        )

    def date(self, cell: str, *, with_time: bool) -> str:
        """In ISO 8601, or as it stands when it is no whole date."""
        if _ISO_DATE.fullmatch(cell) and not cell.upper().endswith(("AM", "PM", "UTC")):
            return cell.replace(" ", "T", 1).replace(" ", "")
        moment = _moment(cell, day_first=bool(_DOTTED_DATE.match(cell)))
        if moment and _DAY_AND_MONTH.match(cell) and moment.day != moment.month:
            other = _moment(cell, day_first=True)
            if other == moment:
                self._day_first = int(re.split(r"\D", cell)[0]) == moment.day
            elif self._day_first is None:
                raise AmbiguousError(
                    f"{quote(cell)} is ambiguous: the day or the month may come first; "
                    "write dates as YYYY-MM-DD"
                )
            elif self._day_first:
                moment = other
        if moment is None:
            return cell
        return moment.isoformat() if with_time else moment.date().isoformat()


def _moment(cell: str, *, day_first: bool) -> datetime | None:
    from dateutil.parser import parse

    if len(cell) > 64:
        return None
    try:
        with warnings.catch_warnings(action="error"):  # an unknown time zone only warns
            # The parser fills gaps from a default, so two defaults show whether there were any.
            one, other = (
                parse(cell, dayfirst=day_first, default=datetime(year, month, month))
                for year, month in ((2000, 1), (2004, 3))
            )
        return one if one.isoformat() == other.isoformat() else None
    except (ValueError, ArithmeticError, Warning):
        return None
