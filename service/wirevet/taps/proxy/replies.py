"""Vetting one HTTP reply, and telling whether it is a stream to be vetted at all."""

import time
from dataclasses import replace
from typing import Any

import orjson

from wirevet.contracts.requests import MAX_TOOLS_MIB, closed_tool_list, tools_fit
from wirevet.contracts.selector import ContractSelector
from wirevet.model.ending import Ending
from wirevet.model.errors import InputError
from wirevet.taps.proxy.codings import ContentDecoder
from wirevet.taps.proxy.log import log_problem
from wirevet.taps.proxy.streams import CUT_OFF, LiveStream
from wirevet.taps.proxy.vetter import Check, Vetter
from wirevet.text.names import is_plain_words

MAX_REQUEST_BYTES = 32 * 1024 * 1024

# A caller that leaves after this much silence has timed out. httpx by default waits for 5 s.
_LEAST_TIMEOUT_SECONDS = 4
_MAX_ERROR_BYTES = 16 * 1024
_STREAM_TYPES = ("text/event-stream", "application/x-ndjson", "application/ndjson")


class ReplyCheck(Check):
    """A reply is vetted if it is a stream, or answers a path that a contract's `[request]` lists.

    Any other reply to a POST is vetted only if a contract recognises it. For the rest, such as a
    list of models, only the status counts.
    """

    def __init__(self, vetter: Vetter, method: str, path: str, secrets: set[str]) -> None:
        super().__init__(vetter, "reply")
        self.waits_since: float | None = None
        """Since when the relay has been waiting for the upstream. The relay sets it."""
        self.ended_at = 0.0
        """When the relay ended, which may be well before `end` is called."""
        self._vetter = vetter
        self._is_post = method == "POST"
        self._path = path
        self._secrets = secrets
        self._tools: dict[str, bytes] = {}
        self._is_streamed = self._asks_for_stream = self._is_optional = False
        self._stream: LiveStream | None = None
        self._stalled_since: float | None = None
        self._damage: str | None = None
        self._error_body: bytes | None = None
        """The start of a JSON error that no contract expects, as it was sent."""
        self._coding = ""

    def read_request(self, body: bytes | None, coding: str) -> None:
        """Only the tools' schemas are kept, and only until the reply ends."""
        request = None if body is None else _parsed(body, coding)
        self._asks_for_stream = type(request) is dict and request.get("stream") is True
        self._tools = self._vetter.selector.request_tools(request)
        if (expected := self._expected()) and expected.contract:
            self._tools = closed_tool_list(expected.contract.definition, request) | self._tools
        if (body is None and self._expected()) or not tools_fit(self._tools):
            self._tools = {}
            log_problem(
                f"a request is over {MAX_REQUEST_BYTES >> 20} MiB, has over {MAX_TOOLS_MIB} MiB of "
                "tools or outran the vetting, so its tools' schemas are not applied"
            )

    def start(self, status: int, content_type: str, coding: str) -> None:
        self._decoder, self._coding = ContentDecoder(coding), coding
        is_json = "json" in content_type
        is_text = is_json or content_type.startswith("text/") or not content_type
        expected = self._expected()
        if status >= 400:
            if expected and is_json:  # a gateway's page of HTML says no more than its status
                self._open(expected).note = f" (HTTP status {status})"
            elif is_json:
                self._error_body = b""
        elif status == 200 and (
            content_type in _STREAM_TYPES or (self._asks_for_stream and is_text)
        ):
            self._is_streamed = True
            self._open(self._vetter.selector)
            if not self._is_post:
                self._vetter.own.connection(self.label, Ending(http_status=200), is_stream=True)
        elif status == 200 and expected:
            self._open(self._vetter.selector)
        elif status == 200 and self._is_post and is_text:
            self._is_optional = True
            self._open(self._recognisers())

    def data(self, data: bytes) -> None:
        if self._error_body is not None:
            self._error_body += data[: _MAX_ERROR_BYTES - len(self._error_body)]
        if not self._stream or self._damage:
            return
        try:
            for piece in self._decoder.feed(data):
                self._stream.feed(piece)
                if self._is_optional and self._stream.is_unrecognised:
                    self._stream = None
                    return
        except InputError as error:
            self._damage = str(error)

    def tick(self) -> None:
        since = self.waits_since
        if since is not None and since != self._stalled_since:
            silent = (self.ended_at or time.monotonic()) - since
            if silent > self._vetter.settings.idle_seconds:
                self._stalled_since = since
                if self._stream and self._is_streamed:
                    self._stream.stall(silent)
                elif self._is_post:
                    self._vetter.own.unanswered(self.label, f"nothing came for {silent:.1f} s")
        if self._stream:
            self._stream.tick()

    def end(self, ending: Ending) -> None:
        self._record(ending)
        if not self._is_post:
            return
        since = self.waits_since
        least = min(_LEAST_TIMEOUT_SECONDS, self._vetter.settings.idle_seconds)
        if ending.caller_left and since is not None and self.ended_at - since >= least:
            self._vetter.own.timed_out(self.label, since, self.ended_at)
        elif ending.http_status is not None:
            self._vetter.own.answered()

    def _record(self, ending: Ending) -> None:
        if ending.caller_left and ending.http_status is None:
            return
        ending = replace(ending, stream_requested=self._asks_for_stream)
        if self._damage:
            ending = replace(ending, connection_error=self._damage)
        if not self._is_streamed:  # then the first byte comes with the last
            ending = replace(ending, first_chunk_seconds=None)
        if self._stream and self._stream.end(ending):
            # Such as a gateway's sign-in page. As a few odd messages, it would hardly show.
            is_failure = self._stream.is_unrecognised and not ending.caller_left
            if is_failure and (expected := self._expected()):
                self._open(expected).end(ending, even_if_empty=True)
            return
        has_failed = ending.connection_error or (ending.http_status or 0) >= 400
        is_empty = self._stream and not self._is_optional and not ending.caller_left
        if (has_failed or is_empty) and (expected := self._expected()):
            self._open(expected).end(ending, even_if_empty=True)
        elif is_empty and not has_failed:
            self._open(self._vetter.selector).end(ending, even_if_empty=True)
        else:
            self._vetter.own.connection(
                self.label, ending, is_post=self._is_post, error_code=self._error_code()
            )

    def _error_code(self) -> str | None:
        match self._error_body and _parsed(self._error_body, self._coding):
            case {"error": {"code": str(code)}} if is_plain_words(code):
                return code
        return None

    def abandon(self) -> None:
        if self._stream and not self._stream.abandon() and not self._is_optional:
            self._open(self._expected() or self._vetter.selector).end(CUT_OFF, even_if_empty=True)

    def _open(self, selector: ContractSelector) -> LiveStream:
        self._stream = LiveStream(
            self._vetter, self.label, selector, self._tools, self._secrets, self._is_optional
        )
        return self._stream

    def _expected(self) -> ContractSelector | None:
        """The contract of the replies to this request, by its path."""
        contract = self._vetter.selector.request_contract(self._path) if self._is_post else None
        return ContractSelector(contract) if contract else None

    def _recognisers(self) -> ContractSelector:
        """Even a contract that is named must recognise the reply."""
        named, catalog = self._vetter.selector.contract, self._vetter.settings.catalog
        candidates = (catalog.entry(named.name),) if named else self._vetter.selector.candidates
        return ContractSelector(None, candidates)


def _parsed(body: bytes, coding: str) -> Any:
    decoded = bytearray()
    try:
        for piece in ContentDecoder(coding).feed(body):
            decoded += piece
            if len(decoded) > MAX_REQUEST_BYTES:
                return None
        return orjson.loads(decoded)
    except (InputError, ValueError):
        return None
