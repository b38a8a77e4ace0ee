"""Validating a study's input, as `check` would."""

from collections.abc import Collection, Iterable
from pathlib import Path

from wirevet.contracts.catalog import Catalog
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.compiler import compile_contract
from wirevet.contracts.loading.definition import Definition
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.ending import Ending
from wirevet.model.verdicts import StreamVerdict, Verdict
from wirevet.studies.table import StudyTable


def extended(catalog: Catalog, path: Path) -> CompiledContract:
    """A contract, with the user's overrides, and with what the file adds to it for a study."""
    additions = Definition.read(path, path.parent)
    return compile_contract(additions.extending(catalog.entry(additions.name).definition))


def run_through(session: Session, pieces: Iterable[bytes]) -> str | None:
    """Check a whole input, and describe its first error."""
    cause = None
    for piece in pieces:
        found = session.feed(piece, 0.0)
        cause = cause or first_error(found)
    found, whole = session.finish(Ending(), 0.0)
    return cause or first_error([*found, whole])


def first_error(found: Iterable[Verdict | StreamVerdict]) -> str | None:
    for verdict in found:
        for finding in verdict.findings:
            if finding.severity == "error":
                line = verdict.line if isinstance(verdict, Verdict) else finding.line
                return f"at line {line}, {finding.message}" if line else finding.message
    return None


def verdicts(table: StudyTable, contract: CompiledContract | None = None) -> list[Verdict]:
    """Those with findings, by this contract or else the one that recognises the table."""
    if (contract := contract or table.contract) is None:
        return []
    session = Session(ContractSelector(contract), Options(values=False))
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
