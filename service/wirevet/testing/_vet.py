"""Assertions about messages and streams."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Literal

from wirevet import _api
from wirevet._api import Contract, Stream, StreamReport
from wirevet.authoring.examples.expected import difference, expected_findings
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.options import Options
from wirevet.inputs.frames import DEFAULT_MAX_BYTES
from wirevet.model.errors import UnknownContractError, WirevetError
from wirevet.model.verdicts import Finding, Verdict
from wirevet.testing._failures import findings_view, headline, message_view, stream_view
from wirevet.testing._project import PytestProject

FailOn = Literal["error", "warning"]
Codes = str | Iterable[str] | None

_FAILING = {"error": ("error",), "warning": ("error", "warning")}
_FILE_NAME = re.compile(r'[^\n{\["]+\.(jsonl?|ndjson|[ct]sv|gz)', re.IGNORECASE)


class Vet:
    """Assertions that messages and streams conform to a contract: the `vet` fixture.

    `codes`, where given, lists exactly the finding codes that are expected.
    """

    def __init__(self, project: PytestProject) -> None:
        self._project = project

    def conforms(
        self,
        message: object,
        contract: str | Contract | None = None,
        *,
        codes: Codes = None,
        fail_on: FailOn = "error",
    ) -> Verdict:
        """Assert acceptance, with exactly `codes` or else with no finding at or above `fail_on`."""
        __tracebackhide__ = True
        verdict = _api._check(_one_message(message), *self._choose(contract))
        problem = _unwanted(verdict.findings, codes, fail_on)
        if verdict.status != "accepted":
            problem = [headline(f"is {verdict.status}", verdict.findings)]
        view = self._unless_private(message_view(message, verdict), verdict, contract)
        _require_none(problem, "the message", verdict.contract, view)
        return verdict

    def rejects(
        self, message: object, contract: str | Contract | None = None, *, codes: Codes = None
    ) -> Verdict:
        """Assert that the message is rejected, with exactly `codes` if they are given."""
        __tracebackhide__ = True
        verdict = _api._check(_one_message(message), *self._choose(contract))
        problem = _unexpected(verdict.findings, codes)
        if verdict.status != "rejected":
            problem = [f"is {verdict.status}, not rejected", *problem[1:]]
        view = self._unless_private(message_view(message, verdict), verdict, contract)
        _require_none(problem, "the message", verdict.contract, view)
        return verdict

    def stream_conforms(
        self,
        stream: Stream,
        contract: str | Contract | None = None,
        *,
        codes: Codes = None,
        fail_on: FailOn = "error",
    ) -> StreamReport:
        """Assert that no message is rejected, and check the findings as `conforms` does."""
        __tracebackhide__ = True
        stream = _rereadable(stream)
        report = _api._check_stream(stream, *self._choose(contract))
        problem = _unwanted(report.all_findings, codes, fail_on)
        if rejected := [each for each in report.verdicts if each.status == "rejected"]:
            findings = [each._replace(line=rejected[0].line) for each in rejected[0].findings]
            share = f"{len(rejected):,} of {report.counts.messages:,}"
            problem = [headline(f"has {share} messages rejected", findings)]
        view = self._unless_private(stream_view(stream, report), report, contract)
        _require_none(problem, "the stream", report.contract, view)
        return report

    def stream_rejects(
        self, stream: Stream, contract: str | Contract | None = None, *, codes: Codes = None
    ) -> StreamReport:
        """Assert a rejected message or an error, with exactly `codes` if they are given."""
        __tracebackhide__ = True
        stream = _rereadable(stream)
        report = _api._check_stream(stream, *self._choose(contract))
        problem = _unexpected(report.all_findings, codes)
        if report:
            problem = ["conforms, and is not rejected", *problem[1:]]
        elif codes is None and not report.counts.accepted + report.counts.rejected:
            problem = [headline("was not checked at all", report.findings)]
        view = self._unless_private(stream_view(stream, report), report, contract)
        _require_none(problem, "the stream", report.contract, view)
        return report

    def _unless_private(
        self,
        view: Iterator[str],
        outcome: Verdict | _api.StreamReport,
        contract: str | Contract | None,
    ) -> Iterator[str]:
        """A view shows the message, so under a contract with private fields there is none."""
        used = self._choose(contract)[0].find(outcome.contract or "")
        if not used or not used.private:
            return view
        findings = outcome.findings if isinstance(outcome, Verdict) else outcome.all_findings
        return findings_view(findings)

    def _choose(self, contract: str | Contract | None) -> tuple[ContractSelector, _api._Setup]:
        __tracebackhide__ = True
        if not isinstance(contract, str | None):
            return _api._choose(contract, None)
        limit = self._project.settings.options().get("max_message_bytes", DEFAULT_MAX_BYTES)
        try:
            setup = _api._Setup(Options(limit, all_verdicts=True), self._project.settings.policy)
            return self._project.catalog.choose(contract), setup
        except WirevetError as error:
            if isinstance(error, UnknownContractError) and not self._project.contracts:
                hint = 'for your own, put contracts = "contracts" in wirevet.toml'
                raise UnknownContractError(f"{error} ({hint})") from None
            raise error.with_traceback(None) from None  # a traceback would add nothing


def _unwanted(findings: Sequence[Finding], codes: Codes, fail_on: FailOn) -> list[str]:
    if fail_on not in _FAILING:
        raise ValueError(f"fail_on is 'error' or 'warning', not {fail_on!r}")
    if codes is not None:
        return _unexpected(findings, codes)
    failing = [each for each in findings if each.severity in _FAILING[fail_on]]
    return [headline("does not conform", failing)] if failing else []


def _unexpected(findings: Sequence[Finding], codes: Codes) -> list[str]:
    if codes is None:
        return []
    lines = difference(expected_findings([codes] if isinstance(codes, str) else codes), findings)
    return ["has other findings than expected", *lines] if lines else []


def _require_none(
    problem: list[str], subject: str, contract: str | None, view: Iterator[str]
) -> None:
    __tracebackhide__ = True
    if problem:
        heading = f"{contract + ': ' if contract else ''}{subject} {problem[0]}"
        raise AssertionError("\n".join([heading, *problem[1:], "", *view]).rstrip())


def _one_message(message: object) -> object:
    __tracebackhide__ = True
    _refuse_file_name(message)
    if isinstance(message, PathLike | Iterator):
        raise TypeError("that is a stream, not a message; use stream_conforms or stream_rejects")
    return message


def _refuse_file_name(subject: object) -> None:
    """Raise on a file name: it is invalid JSON, so a test for rejection would wrongly pass."""
    __tracebackhide__ = True
    if isinstance(subject, str) and _FILE_NAME.fullmatch(subject):
        raise TypeError(f"a string is checked as text; for the file, pass Path({subject!r})")


def _rereadable(stream: Stream) -> Stream:
    """Read a file or a generator into memory, since a failure must show its messages again."""
    __tracebackhide__ = True
    _refuse_file_name(stream)
    stream = _api._contents(stream)
    return stream if isinstance(stream, bytes | str | Mapping) else list(stream)
