"""Coverage gaps: what a contract declares and no passing example exercises."""

from collections.abc import Iterator

from wirevet.authoring.examples.finding_targets import CoverageTarget, FindingTargets
from wirevet.authoring.examples.reading import read_examples
from wirevet.authoring.examples.running import failure_of, run_example
from wirevet.authoring.examples.value_targets import ValueTargets
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.compiler import compile_contract
from wirevet.model.errors import ContractError


class ExampleCoverage:
    """What one contract declares, and how much of that its own examples reach."""

    def __init__(self, contract: CompiledContract) -> None:
        findings, values = FindingTargets(contract.definition), ValueTargets(contract)
        self.declared = [*findings.declared, *values.declared]
        self.reached: set[CoverageTarget] = set()
        marked = compile_contract(findings.marked)
        for example in read_examples(contract.definition):
            if failure_of(contract, example):
                continue
            outcome = run_example(marked, example)
            self.reached.update(findings.reached_by(outcome.findings))
            versions = [each.version for each in outcome.verdicts if each.status == "accepted"]
            for message, version in zip(outcome.accepted, versions, strict=True):
                self.reached.update(values.reached_by(message, version))


class CoverageGaps:
    """Finds uncovered targets. An inherited one is covered by any contract that shares it."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._coverages: dict[str, ExampleCoverage] = {}

    def of(self, name: str) -> list[str]:
        own = self._coverage(name)
        gaps = [each for each in own.declared if each not in own.reached]
        for relative in self._relatives(name):
            if not gaps:
                break
            try:
                reached = self._coverage(relative).reached
            except ContractError:
                continue  # it covers nothing, and its own test reports the error
            gaps = [each for each in gaps if each not in reached]
        return [each.label for each in gaps]

    def _coverage(self, name: str) -> ExampleCoverage:
        if name not in self._coverages:
            self._coverages[name] = ExampleCoverage(self._catalog[name])
        return self._coverages[name]

    def _relatives(self, name: str) -> Iterator[str]:
        def root_ancestor(name: str) -> object:
            return self._catalog.entry(name).definition.lineage[-1].path.resolve()

        return (each for each in self._catalog.names if root_ancestor(each) == root_ancestor(name))
