"""Putting an example through the engine, and comparing the outcome with what it expects."""

from dataclasses import replace
from typing import Any, NamedTuple

from wirevet.authoring.examples.expected import difference
from wirevet.authoring.examples.reading import Example
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.batch import BatchCheck, frames_of
from wirevet.engine.options import Options
from wirevet.engine.stream import StreamCheck
from wirevet.model.verdicts import Finding, Verdict

_OPTIONS = Options(all_verdicts=True)


class ExampleResult(NamedTuple):
    verdicts: list[Verdict]
    findings: list[Finding]
    """Those of the messages, then those of the stream."""
    accepted: list[Any]
    """The messages that were accepted, parsed."""


def run_example(contract: CompiledContract, example: Example) -> ExampleResult:
    accepted: list[Any] = []
    contract = _recording_accepted(contract, accepted)
    if example.alone:
        frames = frames_of([example.data], _OPTIONS.max_bytes)
        verdicts = BatchCheck(ContractSelector(contract), _OPTIONS).feed_frames(frames, 0.0)
        return ExampleResult(verdicts, verdicts[0].findings, accepted)
    check = StreamCheck(ContractSelector(contract), _OPTIONS)
    verdicts = check.feed(example.data, 0.0)
    if example.stall is not None:
        verdicts += check.stall(example.stall, 0.0)[0]
    rest, whole = check.finish(example.ending, 0.0)
    verdicts += rest
    located = [each._replace(line=v.line) for v in verdicts for each in v.findings]
    return ExampleResult(verdicts, located + whole.findings, accepted)


def failure_of(contract: CompiledContract, example: Example) -> list[str]:
    """The lines of a diff, or none when the example passes."""
    verdicts, findings, _ = run_example(contract, example)
    statuses: list[str] = [verdict.status for verdict in verdicts]
    lines = []
    if example.alone:
        wanted = "rejected" if example.rejected else "ignored" if example.ignored else "accepted"
        if statuses != [wanted]:
            lines += [f'- status = "{wanted}"', f'+ status = "{statuses[0]}"']
    else:
        for status, count in (("rejected", example.rejected), ("ignored", example.ignored)):
            if (found := statuses.count(status)) != count:
                lines += [f"- {status} = {count}", f"+ {status} = {found}"]
    findings = [each for each in findings if example.checks_info or each.severity != "info"]
    return lines + difference(example.codes, findings)


def _recording_accepted(contract: CompiledContract, accepted: list[Any]) -> CompiledContract:
    """A copy of the contract that appends each accepted message to `accepted`."""

    def gather(root: Any, part: Any, run: Any, out: list[Finding]) -> None:
        accepted.append(root)
        contract.gather["messages"](root, part, run, out)

    return replace(contract, gather={**contract.gather, "messages": gather})
