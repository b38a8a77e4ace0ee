"""Cutting an export request into a batch of records for each producer in it."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from wirevet.inputs.otlp import json_requests, protobuf
from wirevet.inputs.otlp.records import Record, Resource, Signal, UndecodableError
from wirevet.server.limits import MAX_BATCH_MESSAGES, MAX_REQUEST_BYTES
from wirevet.server.refusals import RefusedError

_RECORDS_A_STEP = 100


class ExportRequest(NamedTuple):
    signal: Signal
    body: bytes
    is_json: bool = False


class Producer(NamedTuple):
    source: str
    release: str


class Splitter:
    """Call `step` until it returns False. Each step is short, unless one record is huge."""

    def __init__(self, request: ExportRequest) -> None:
        self.batches: dict[Producer, list[Record]] = {}
        self.warning = ""
        self._steps = self._split(request)

    def step(self) -> bool:
        try:
            return next(self._steps, False)
        except UndecodableError as error:
            raise RefusedError("INVALID_ARGUMENT", str(error)) from None

    def _split(self, request: ExportRequest) -> Iterator[bool]:
        count = size = 0
        for resource in self._resources(request):
            if (count := count + resource.size) > MAX_BATCH_MESSAGES:
                raise too_much()
            producer = Producer(resource.service, resource.version)
            while records := list(islice(resource.records, _RECORDS_A_STEP)):
                self.batches.setdefault(producer, []).extend(records)
                # Every point repeats its metric's name, so messages can outgrow their request.
                if (size := size + sum(len(each[0]) for each in records)) > 2 * MAX_REQUEST_BYTES:
                    raise too_much()
                yield True
            yield True

    def _resources(self, request: ExportRequest) -> Iterator[Resource]:
        if not request.is_json:
            return protobuf.resources(request.body, request.signal)
        parsed, key = json_requests.parse_request(request.body), json_requests.KEYS[request.signal]
        if parsed and key not in parsed:  # OTLP wants unknown keys ignored, but not in silence
            self.warning = f"nothing was checked, since the request has no {key}"
        return json_requests.resources(parsed, request.signal)


def too_much() -> RefusedError:
    most = f"{MAX_BATCH_MESSAGES:,} records and {MAX_REQUEST_BYTES >> 20} MiB after decompression"
    return RefusedError(
        "RESOURCE_EXHAUSTED", f"a request holds at most {most}; export less at once"
    )
