"""One message's way through a contract: select, version gate, schema, rules, sequence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from operator import sub
from typing import Any

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.privacy import PrivateFields
from wirevet.contracts.schema.validate import Schema
from wirevet.engine import redaction, rejections
from wirevet.engine.options import Options
from wirevet.engine.shortcuts import not_accepted
from wirevet.engine.state import StreamState, finite_values
from wirevet.inputs.frames import Frame, Metadata, NonFinite, Parsed, Parser
from wirevet.inputs.json.members import one_line, spelt
from wirevet.inputs.json.parsing import parse_each
from wirevet.inputs.json.places import with_lines
from wirevet.inputs.sse import DONE
from wirevet.model.records import PendingRecords, Rejection
from wirevet.model.summary import SummaryUpdate
from wirevet.model.verdicts import Counts, Finding, Verdict

_NO_FIELDS: dict[str, Any] = {}
_WITHOUT_BYTES = ("too_large", "too_deep", "invalid_record")
_OPENS_OBJECT = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*["}]')


class Validator:
    """Applies one contract to messages in order, and counts what it finds. It does no I/O."""

    def __init__(self, contract: CompiledContract, options: Options, *, in_stream: bool) -> None:
        self.contract = contract
        self.run = StreamState(contract, options, in_stream=in_stream)
        self._options = options
        self._returns_all = options.all_verdicts or options.convert_to is not None
        self._all_verdicts = self._returns_all or bool(options.inspectors)
        self.records = PendingRecords() if options.keeps else None
        self.has_documents = False
        """Whether a message may span lines of the input, so that its findings need their own."""
        self.shared_privacy: redaction.SharedPrivacy | None = None
        self._counts_taken = Counts()
        self._versions: set[int] = set()
        """Of the messages that were accepted the plain way, and so most likely of the next."""

    def feed(self, frames: Sequence[Frame], parse: Parser, now: float) -> list[Verdict]:
        verdicts, sampler = [], self._options.sampler
        for part, is_sample in sampler.runs(frames) if sampler else [(frames, False)]:
            if parse is parse_each and not (self._all_verdicts or is_sample):
                left = not_accepted(part, self.run, self._versions, self.records)
                verdicts += self._verdicts(left, now)
            else:
                verdicts += self._verdicts(parse(part), now, is_sample)
        return verdicts

    def verdicts(self, messages: Iterable[Parsed], now: float) -> list[Verdict]:
        if not (sampler := self._options.sampler):
            return self._verdicts(messages, now)
        runs = sampler.runs(list(messages))
        return [each for part, is_sample in runs for each in self._verdicts(part, now, is_sample)]

    def _verdicts(
        self, messages: Iterable[Parsed], now: float, is_sample: bool = False
    ) -> list[Verdict]:
        self.run.now = now
        verdicts, records, options = [], self.records, self._options
        for verdict, raw, message in self._check_each(messages, self._all_verdicts or is_sample):
            private = self.contract.private
            if self.shared_privacy and (wider := self.shared_privacy.of(message, self.run)):
                private, verdict.findings = wider, redaction.redacted(wider, verdict.findings)
            shown = private.hidden(message) if private else message
            if is_sample and options.sampler and verdict.status == "accepted":
                options.sampler.add(self.contract, shown, verdict.values)
            if options.inspectors and type(message) is not Finding:
                for inspector in options.inspectors:
                    verdict.findings += self.settle(inspector(self.contract, raw, shown, verdict))
            if verdict.findings:
                self.run.finding_counter.count_verdict(verdict)
                if self.has_documents and type(message) in (dict, list):
                    verdict.findings = with_lines(verdict.findings, raw, verdict.line)
            if records is not None:
                records.note_findings(verdict.findings)
                if verdict.status == "rejected":
                    records.rejections.append(self._rejection(verdict, raw, shown, private))
            if options.convert_to is not None and verdict.status != "rejected":
                self._convert(verdict, raw, message, options.convert_to)
            if verdict.findings or self._returns_all:
                verdicts.append(verdict)
        return verdicts

    def take_update(self) -> SummaryUpdate:
        """What has been learned since the last call."""
        records, counts = self.records, self.run.counts
        if records is not None:
            records.counts = Counts(*map(sub, astuple(counts), astuple(self._counts_taken)))
            records.names = self.contract.value_names
            if sampler := self._options.sampler:
                records.profiles = sampler.take(self.contract.name)
            self.records, self._counts_taken = PendingRecords(), replace(counts)
        return replace(self.run.take_update(), records=records)

    def _rejection(
        self, verdict: Verdict, raw: bytes, shown: Any, private: PrivateFields | None
    ) -> Rejection:
        if private:
            return redaction.rejection(private, verdict, shown, self.run.metadata)
        is_lost = not raw and type(shown) is Finding and shown.code in _WITHOUT_BYTES
        return Rejection(verdict, None if is_lost else raw, self.run.metadata)

    def _convert(self, verdict: Verdict, raw: bytes, message: Any, target: int) -> None:
        """A refusal concerns the reader, so it does not count against the producer."""
        contract = self.contract
        if type(message) is Finding or not contract.name or raw.strip() in contract.markers:
            return
        is_json = type(message) is not dict or _OPENS_OBJECT.match(raw)
        if contract.reads_text or not is_json:  # such as a table's row
            raw = one_line(spelt(message))
        from wirevet.engine.conversion import convert

        result = convert(contract, raw, verdict.version, target)
        if isinstance(result, Finding):
            [result] = redaction.redacted(contract.private, [result])
            severity = contract.severities.get(result.code, result.severity)
            verdict.findings = [*verdict.findings, result._replace(severity=severity)]
        else:
            verdict.converted = result

    def _check_each(
        self, messages: Iterable[Parsed], all_verdicts: bool
    ) -> Iterator[tuple[Verdict, bytes, Any]]:
        """A clean message is only counted, unless all verdicts are wanted.

        Every message passes here, so the loop calls little and looks up nothing twice.
        """
        contract, run, records, counts = self.contract, self.run, self.records, self.run.counts
        path, version_field, default_version, _, _, schemas, _, retired = contract.versioning
        selects = contract.selects
        check = contract.program.check(in_stream=run.in_stream, messages_so_far=counts.messages)
        envelope_holds = contract.envelope and contract.envelope.is_valid
        notes_origin = contract.reads_origin or records is not None or self.shared_privacy
        private = contract.private
        extract, in_view = contract.program.routine("values"), contract.in_view
        gives_values = all_verdicts or self._options.values
        # Deriving a value can fail, and a verdict may not depend on who is listening.
        always_extracts = all_verdicts or contract.derives_values or records is not None

        for line, raw, message, non_finite, metadata in messages:
            out: list[Finding] = []
            if notes_origin:
                run.line = line
                run.metadata = private.metadata(metadata) if private and metadata else metadata
            if type(message) is not dict and (selects or type(message) is Finding):
                if (marker := contract.markers.get(raw.strip())) is None:
                    if (verdict := self._not_a_message(line, raw, message, metadata)) is not None:
                        yield verdict, raw, message
                    continue
                message = marker
            run.truncated = False
            if selects and not selects(message, message, run, out) and not out:
                if (verdict := self._ignore(line, message, is_readable=not non_finite)) is not None:
                    yield verdict, raw, message
                continue

            part = message
            for step in path:
                part = part.get(step) if type(part) is dict else None
            version: Any = default_version
            if type(part) is dict:
                fields, version = part, part.get(version_field, version)
            elif part is None and path:
                yield self._without_section(line, len(raw), message, non_finite, out), raw, message
                continue
            else:
                fields = _NO_FIELDS
            if type(version) is float and (version in schemas or version in retired):
                version = int(version)
            if type(version) is not int or version not in schemas:
                yield self._refuse_version(line, version, part), raw, message
                continue

            schema = schemas[version]
            if (
                non_finite
                or not schema.is_valid(part)
                or (envelope_holds and not envelope_holds(message))
            ) and (faults := self._faults(len(raw), message, non_finite, schema, part)):
                yield self._reject(line, version, out + faults), raw, message
                continue
            root = message
            if private:
                root, fields = redaction.blanked(private, message, path)
            if check(root, fields, run, out, line):
                yield self._reject(line, version, out), raw, message
                continue
            counts.accepted += 1
            self._versions.add(version)

            row = (
                extract(root, fields, run, out) if always_extracts or (out and gives_values) else ()
            )
            if records is not None:
                records.versions[version] += 1
                if not in_view or in_view(root, fields, run, []):
                    records.rows.append((line, version, *row))
            if out or all_verdicts:
                values = finite_values(contract.value_names, row) if gives_values else {}
                verdict = Verdict(
                    "accepted", self.settle(out), values, contract.name, version, line
                )
                yield verdict, raw, message

    def _refuse_version(self, line: int, version: Any, part: Any) -> Verdict:
        versioning = self.contract.versioning
        if type(version) is int and version in versioning.retired:
            fault = rejections.retired_version(versioning, version, part)
            return self._reject(line, version, [fault])
        return self._reject(line, None, [rejections.unknown_version(versioning, part)])

    def _not_a_message(
        self, line: int, raw: bytes, value: Any, metadata: Metadata | None
    ) -> Verdict | None:
        if metadata and raw.strip() == DONE:  # it ends an event stream, whatever that carries
            return self._ignore(line, value, is_readable=False)
        fault = value if type(value) is Finding else rejections.not_an_object(value)
        return self._reject(line, None, [fault])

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
        if schema and len(versioning.schemas) > 1 and not schema.is_valid(part):
            faults = rejections.with_likely_version(versioning, schema, part, faults)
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
        root = contract.private.blanked(message) if contract.private else message
        contract.program.routine("sample_without_section")(root, _NO_FIELDS, self.run, out)
        self.run.counts.accepted += 1
        return Verdict("accepted", self.settle(out), {}, contract.name, None, line)

    def _ignore(self, line: int, message: Any, *, is_readable: bool) -> Verdict | None:
        out: list[Finding] = []
        if is_readable:
            root = private.blanked(message) if (private := self.contract.private) else message
            self.contract.program.routine("sample_ignored")(root, root, self.run, out)
        self.run.counts.ignored += 1
        if not out and not self._all_verdicts:
            return None
        return Verdict("ignored", self.settle(out), {}, self.contract.name or None, None, line)

    def _reject(self, line: int, version: int | None, findings: list[Finding]) -> Verdict:
        contract, run = self.contract, self.run
        run.counts.rejected += 1
        run.prev = None  # so that one fault does not show again in the next message
        run.truncated = findings[0].code == "truncated_json"
        if contract.instead or contract.on_rejection:
            findings = rejections.restated(contract, redaction.redacted(contract.private, findings))
        return Verdict("rejected", self.settle(findings), {}, contract.name or None, version, line)

    def settle(self, findings: list[Finding]) -> list[Finding]:
        """Note the findings for the stream's rules, and give them the severities in force."""
        for finding in findings:
            self.run.codes.add(finding.code)
        findings = redaction.redacted(self.contract.private, findings)
        severities = self.contract.severities
        if not severities:
            return findings
        return [
            each._replace(severity=severities.get(each.code, each.severity)) for each in findings
        ]
