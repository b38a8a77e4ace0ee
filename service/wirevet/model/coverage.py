"""What `check --coverage` finds."""

from typing import NamedTuple

from wirevet.model.verdicts import Finding

COVERAGE_CODES = {
    "field_never_arrived": "Declared, but never arrived",
    "field_always_null": "Always null",
    "field_always_default": "Always at the default",
    "field_undeclared": "Arrived, but not declared",
}


class ContractCoverage(NamedTuple):
    contract: str
    messages: int
    findings: list[Finding]
    complete: bool
    """False if there were more distinct fields than it keeps track of."""
