"""Putting an example through the engine, and comparing the outcome with what it expects."""

from typing import Any, NamedTuple

from wirevet.authoring.examples.expected import difference
from wirevet.authoring.examples.reading import Example
from wirevet.authoring.examples.round_trips import round_trip_faults
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.requests import closed_tool_list
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.engine.session import Session, check_message
from wirevet.model.verdicts import Finding, Verdict
from wirevet.text.quoting import printable


class ExampleResult(NamedTuple):
    verdicts: list[Verdict]
    findings: list[Finding]
    """Those of the messages, then those of the stream."""
    accepted: list[Any]
    """The messages that were accepted, parsed."""


def run_example(contract: CompiledContract, example: Example) -> ExampleResult:
    accepted: list[Any] = []

    def note(_: CompiledContract, raw: bytes, message: Any, verdict: Verdict) -> list[Finding]:
        if verdict:
            accepted.append(message)
        return []

    selector = ContractSelector(contract)
    request = example.request
    tools = closed_tool_list(contract.definition, request) | selector.request_tools(request)
    options = Options(all_verdicts=True, inspectors=(note,), tools=tools)
    if example.alone:
        verdict = check_message(selector, options, example.data)
        return ExampleResult([verdict], verdict.findings, accepted)
    session = Session(selector, options)
    verdicts = session.feed(example.data, 0.0)
    if example.stall is not None:
        verdicts += session.stall(example.stall, 0.0, one_shot=example.one_shot)[0]
    rest, whole = session.finish(example.ending, 0.0)
    verdicts += rest
    located = [each._replace(line=v.line) for v in verdicts for each in v.findings]
    return ExampleResult(verdicts, located + whole.findings, accepted)


def failure_of(contract: CompiledContract, example: Example) -> list[str]:
    """The lines of a diff, or none when the example passes."""
    verdicts, findings, accepted = run_example(contract, example)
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
    versions = [verdict.version for verdict in verdicts if verdict]
    conversions = [
        f"+ {printable(fault)}"
        for message, version in zip(accepted, versions, strict=True)
        if version is not None and contract.routes
        for fault in round_trip_faults(contract, message, version)
    ]
    return lines + difference(example.codes, findings) + list(dict.fromkeys(conversions))
