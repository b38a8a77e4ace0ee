"""Validating a study's input table, as `check` would."""

from collections.abc import Collection

from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.ending import Ending
from wirevet.model.verdicts import Verdict
from wirevet.studies.table import StudyTable


def verdicts(table: StudyTable) -> list[Verdict]:
    """Those with findings; none if no contract recognises the table."""
    if table.contract is None:
        return []
    session = Session(ContractSelector(table.contract), Options(values=False))
    return session.feed(table.data, 0.0) + session.finish(Ending(), 0.0)[0]


def rejections(found: list[Verdict], used: Collection[int]) -> list[str]:
    """A warning, if any of the lines that a study used is rejected."""
    rejected = [each for each in found if each.status == "rejected" and each.line in used]
    if not rejected:
        return []
    first = rejected[0]
    cause = next((x for x in first.findings if x.severity == "error"), first.findings[0])
    return [
        f"Warning: {first.contract} rejects {len(rejected):,} of the {len(used):,} rows used; "
        f"at line {first.line}, {cause.message}. `wirevet check` lists them."
    ]
