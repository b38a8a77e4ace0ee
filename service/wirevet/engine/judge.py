"""One message's way through a contract: select, version gate, schema, rules, sequence."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace
from operator import sub
from typing import Any

from wirevet.contracts.model import CompiledContract
from wirevet.contracts.schema import Schema
from wirevet.engine import rejections
from wirevet.engine.kept import Kept
from wirevet.engine.options import Options
from wirevet.engine.parsing import NonFinite, Parsed
from wirevet.engine.run import Run, finite_values
from wirevet.engine.summary import Evidence
from wirevet_client._verdicts import Counts, Finding, Verdict

_NO_FIELDS: dict[str, Any] = {}


class Judge:
    def __init__(self, contract: CompiledContract, options: Options, *, in_stream: bool) -> None:
        self.contract = contract
        self.run = Run(contract, in_stream=in_stream)
        self._options = options
        self._all_verdicts = options.all_verdicts or bool(options.inspectors)
        # Deriving a value can fail, and a verdict may not depend on who is listening.
        self._always_extracts = self._all_verdicts or contract.derives_values
        self._remembers = in_stream and contract.remembers
        self.kept = Kept() if options.keeps else None
        self._counts_taken = Counts()

    def verdicts(self, messages: Iterable[Parsed], now: float) -> list[Verdict]:
        self.run.now = now
        judge = self._inspect if self._options.inspectors else self._judge
        judged = [(verdict, each[1]) for each in messages if (verdict := judge(*each)) is not None]
        if self.kept is not None:
            for verdict, raw in judged:
                self.kept.note_verdict(verdict, raw)
        return [verdict for verdict, _ in judged]

    def evidence(self) -> Evidence:
        """What has been learned since the last call."""
        kept, counts = self.kept, self.run.counts
        if kept is not None:
            kept.counts = Counts(*map(sub, astuple(counts), astuple(self._counts_taken)))
            self.kept, self._counts_taken = Kept(), replace(counts)
        return replace(self.run.evidence(), kept=kept)

    def _inspect(
        self, line: int, raw: bytes, message: Any, non_finite: Sequence[NonFinite]
    ) -> Verdict | None:
        verdict = self._judge(line, raw, message, non_finite)
        assert verdict is not None
        if type(message) is not Finding:
            for inspector in self._options.inspectors:
                verdict.findings += self.settle(inspector(self.contract, raw, message, verdict))
        return verdict if verdict.findings or self._options.all_verdicts else None

    def _judge(
        self, line: int, raw: bytes, message: Any, non_finite: Sequence[NonFinite]
    ) -> Verdict | None:
        contract, run = self.contract, self.run
        if type(message) is Finding:
            return self._reject(line, None, [message])
        run.truncated = False
        out: list[Finding] = []
        if contract.select:
            if type(message) is not dict:
                return self._reject(line, None, [rejections.not_an_object(message)])
            if not contract.select(message, message, run, out) and not out:
                return self._ignore(line, message, non_finite)

        versioning = contract.versioning
        part = message
        for step in versioning.path:
            part = part.get(step) if type(part) is dict else None
        if part is None and versioning.path:
            return self._without_section(line, len(raw), message, non_finite, out)
        version = versioning.default
        if versioning.field and type(part) is dict:
            version = part.get(versioning.field, version)
        schema = versioning.schemas.get(version) if type(version) in (int, float) else None  # type: ignore[arg-type]
        if schema is None or version is None:
            return self._reject(line, None, [rejections.unknown_version(versioning, part)])

        if (
            non_finite
            or not schema.is_valid(part)
            or (contract.envelope and not contract.envelope.is_valid(message))
        ) and (faults := self._faults(len(raw), message, non_finite, schema, part)):
            return self._reject(line, int(version), out + faults)

        if type(part) is not dict:
            part = _NO_FIELDS
        if self._remembers:
            run.approach(message, part, out)
        if contract.rules(message, part, run, out):
            return self._reject(line, int(version), out)
        contract.gather["messages"](message, part, run, out)
        if self._remembers:
            run.remember(line, message, part, out)
        run.counts.accepted += 1
        if self.kept is not None and contract.in_view(message, part, run, []):
            self.kept.rows.append((line, int(version), *contract.row(message, part, run)))
        if not out and not self._always_extracts:
            return None
        extracts = self._always_extracts or self._options.values
        values = finite_values(contract.values, message, part, run, out) if extracts else {}
        if not out and not self._all_verdicts:
            return None
        return Verdict("accepted", self.settle(out), values, contract.name, int(version), line)

    def _faults(
        self,
        size: int,
        message: Any,
        non_finite: Sequence[NonFinite],
        schema: Schema | None,
        part: Any,
    ) -> list[Finding]:
        contract, versioning = self.contract, self.contract.versioning
        faults = rejections.non_finite_faults(contract, message, non_finite)
        explained = {fault.path for fault in faults}
        for each, value, at in ((contract.envelope, message, ()), (schema, part, versioning.path)):
            found = rejections.schema_faults(each, value, at, size) if each else []
            faults += [f for f in found if f.path not in explained and f not in faults]
        if schema and faults and versioning.all_or_nothing:
            return rejections.partial_fields(versioning, schema, part, faults) + faults
        return faults

    def _without_section(
        self,
        line: int,
        size: int,
        message: Any,
        non_finite: Sequence[NonFinite],
        out: list[Finding],
    ) -> Verdict:
        contract = self.contract
        faults = self._faults(size, message, non_finite, None, None)
        if type(message) is not dict:
            return self._reject(line, None, [rejections.not_an_object(message)])
        out += [*faults, rejections.section_absent(contract.versioning, message)]
        if faults or not contract.versioning.optional:
            return self._reject(line, None, out)
        contract.gather["messages"](message, _NO_FIELDS, self.run, out)
        self.run.counts.accepted += 1
        return Verdict("accepted", self.settle(out), {}, contract.name, None, line)

    def _ignore(self, line: int, message: Any, non_finite: Sequence[NonFinite]) -> Verdict | None:
        out: list[Finding] = []
        if not non_finite:
            self.contract.gather["ignored"](message, message, self.run, out)
        self.run.counts.ignored += 1
        if not out and not self._all_verdicts:
            return None
        return Verdict("ignored", self.settle(out), {}, self.contract.name or None, None, line)

    def _reject(self, line: int, version: int | None, findings: list[Finding]) -> Verdict:
        contract, run = self.contract, self.run
        run.counts.rejected += 1
        run.prev = None  # so that one fault does not show again in the next message
        run.truncated = findings[0].code == "truncated_json"
        restated = [
            each._replace(code=new[0], severity=new[1])
            if (new := contract.instead.get(each.code))
            else each
            for each in findings
        ]
        general = [each for each in findings if each.code not in contract.instead]
        if contract.on_rejection and general:
            restated.insert(
                0, contract.on_rejection.finding(None, None, run, [], general[0].message)
            )
        return Verdict("rejected", self.settle(restated), {}, contract.name or None, version, line)

    def settle(self, findings: list[Finding]) -> list[Finding]:
        """Note the findings for the stream's rules, and give them the severities in force."""
        self.run.codes.update([finding.code for finding in findings])
        severities = self.contract.severities
        if not severities:
            return findings
        return [
            each._replace(severity=severities.get(each.code, each.severity)) for each in findings
        ]
