"""The base class of formats that list individual findings, up to a limit."""

from collections import Counter
from typing import TextIO

from wirevet.reports.report import LocatedFinding, Report

MAX_LISTED = 1000
# Past the cap, a few of each code are still listed, so that one code cannot hide the others.
_LISTED_OF_EACH_CODE = 20


class ListingReport(Report):
    def __init__(self, out: TextIO, fail_on: str = "error") -> None:
        super().__init__(out, fail_on)
        self.listed: list[LocatedFinding] = []
        self.codes: Counter[str] = Counter()

    @property
    def omitted(self) -> int:
        return self.codes.total() - len(self.listed)

    def finding(self, located: LocatedFinding) -> None:
        self.codes[located.finding.code] += 1
        if (
            len(self.listed) < MAX_LISTED
            or self.codes[located.finding.code] <= _LISTED_OF_EACH_CODE
        ):
            self.listed.append(located)
