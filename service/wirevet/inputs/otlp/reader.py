"""OTLP JSON as an input format: export requests, as the Collector's file exporter writes them."""

import re
from collections.abc import Iterator, Sequence

from wirevet.contracts.built_in import BuiltIn
from wirevet.contracts.selector import ContractSelector
from wirevet.inputs.base import FormatReader, ReadOptions
from wirevet.inputs.frames import DEFAULT_MAX_BYTES, Frame, Parsed, Payload, too_large
from wirevet.inputs.json.framing import Framer
from wirevet.inputs.json.parsing import parse_each
from wirevet.inputs.otlp.json_requests import KEYS, parse_request, resources
from wirevet.inputs.otlp.records import Record, UndecodableError
from wirevet.model.verdicts import Finding

_ANY_KEY = "|".join(KEYS.values())
_OPENING = re.compile(rb"\s*+(?:\[\s*+)?(?:\{\s*+)?")
_FIRST_KEYS = tuple(f'"{key}"'.encode() for key in KEYS.values())


class OtlpReader(FormatReader):
    """A frame is a request, which parses into a message for each of its records, all on its line.

    The service cuts requests up itself, and its frames are single records with their metadata.
    """

    needs_context = False
    is_feed = True

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._framer = Framer(max(options.max_bytes, DEFAULT_MAX_BYTES))

    @classmethod
    def suits(cls, selector: ContractSelector) -> bool:
        """Not if a contract is about the requests themselves."""
        if contract := selector.contract:
            return contract.shape.declared.isdisjoint(KEYS.values())
        own = (each for each in selector.candidates if not isinstance(each, BuiltIn))
        tests = (each.definition.data.get("detect", "") for each in own)
        return not re.search(_ANY_KEY, " ".join(tests))

    def recognises_json(self, head: bytes) -> bool | None:
        if not self.options.split_arrays:  # a plain schema is about whole documents
            return False
        opening = _OPENING.match(head)
        assert opening  # it matches the empty string
        rest = head[opening.end() :]
        if b"{" in opening[0] and rest.startswith(_FIRST_KEYS):
            return True
        return None if any(key.startswith(rest) for key in _FIRST_KEYS) else False

    @property
    def undecided_bytes(self) -> int:
        return self._framer.undecided_bytes

    def feed(self, data: bytes) -> list[Frame]:
        return self._framer.feed(data)

    def finish(self) -> list[Frame]:
        return self._framer.finish()

    def parse(self, frames: Sequence[Frame]) -> Iterator[Parsed]:
        for line, body in frames:
            for record in self._records(body) if type(body) is bytes else (body,):
                if type(record) is Payload and record.message is not None:
                    yield line, record.raw, record.message, (), record.metadata
                else:
                    yield from parse_each([(line, record)])

    def why_empty(self) -> str:
        return "the OTLP requests hold no log record, span or data point"

    def _records(self, body: bytes) -> Iterator[Record]:
        try:
            request = parse_request(body)
            if request and request.keys().isdisjoint(KEYS.values()):
                raise UndecodableError(f"the request has none of {', '.join(KEYS.values())}")
            found = [each for signal in KEYS for each in resources(request, signal)]
        except UndecodableError as error:
            yield Finding("invalid_record", "error", "", str(error))
            return
        limit = self.options.max_bytes
        for record in (each for resource in found for each in resource.records):
            is_large = type(record) is Payload and len(record.raw) > limit
            yield too_large(len(record[0]), limit) if is_large else record
