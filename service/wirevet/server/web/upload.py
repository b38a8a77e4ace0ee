"""`POST /v1/validate`: a stream or a batch goes in, and the report of `check --format json` out."""

import io
import json
import re
from collections.abc import AsyncIterator, Callable
from contextlib import closing
from typing import Any

from aiohttp import web

from wirevet.inputs.encoding import Transcoder
from wirevet.model.ending import Ending
from wirevet.model.errors import InputError
from wirevet.reports.json_formats import JsonReport, to_json
from wirevet.server import replies
from wirevet.server.calls import BatchCall, Outcome, Request, StreamCall
from wirevet.server.limits import MAX_BATCH_MESSAGES
from wirevet.server.refusals import RefusedError
from wirevet.server.state import ServiceState
from wirevet.server.tokens import Grant
from wirevet.server.web.body import pieces
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean

_FILE = "<body>"
_PARAMETERS = (
    *("contract", "source", "dry_run", "all_verdicts", "release", "stream_id", "group"),
    *("batch_id", "whole_stream", "encoding", "convert_to"),
)
_TRUTH = dict.fromkeys(("", "1", "true", "yes"), True) | dict.fromkeys(("0", "false", "no"), False)
_MOST_VERDICT_BYTES = 16 * 1024 * 1024


async def validate(http: web.Request, grant: Callable[[], Grant], state: ServiceState) -> str:
    request, batch_id, is_stream = _parameters(http)
    _require_raw_body(http)
    answer = _Answer(
        request.all_verdicts or request.convert_to is not None, bool(batch_id or request.stream_id)
    )
    body = pieces(http, state.limits.idle_seconds, _encoding(http))
    with state.limits.streams:
        if batch_id or not is_stream:
            batch = BatchCall(request, grant(), state)
            outcome = await batch.check_bytes(body, batch_id, stream=is_stream)
            return await replies.build(answer.finish, outcome)
        with closing(StreamCall(request, grant(), state, timed=False)) as call:
            async for outcome in _feed(call, body, grant):
                await replies.build(answer.add, outcome)
            return await replies.build(answer.finish, await call.finish(Ending()))


async def _feed(
    call: StreamCall, body: AsyncIterator[bytes], grant: Callable[[], Grant]
) -> AsyncIterator[Outcome]:
    try:
        async for piece in body:
            call.authorize(grant())
            async for outcome in call.feed(piece):
                yield outcome
    except RefusedError as error:
        if error.reason == "DEADLINE_EXCEEDED":
            await call.finish(Ending("idle"))
        raise


class _Answer:
    """Its size is bounded, whatever that of the body."""

    def __init__(self, lists_verdicts: bool, is_batch: bool) -> None:
        self._text = io.StringIO()
        self._report = JsonReport(self._text)
        self._lists_verdicts = lists_verdicts
        self._is_batch = is_batch
        self._verdicts: list[dict[str, Any]] = []
        self._room = _MOST_VERDICT_BYTES

    def add(self, outcome: Outcome) -> None:
        self._report.messages(_FILE, outcome.verdicts)
        for verdict in outcome.verdicts if self._lists_verdicts else ():
            if self._room <= 0 or len(self._verdicts) == MAX_BATCH_MESSAGES:
                break
            self._verdicts.append(record := verdict.to_dict())
            self._room -= len(to_json(record))

    def finish(self, outcome: Outcome) -> str:
        assert outcome.stream and outcome.health  # an ended stream has both
        self.add(outcome)
        self._report.stream(_FILE, outcome.stream)
        self._report.finish(outcome.health)
        more: dict[str, Any] = {"duplicate": outcome.duplicate} if self._is_batch else {}
        if self._lists_verdicts:
            omitted = outcome.counts.messages - len(self._verdicts)
            more |= {"verdicts": self._verdicts, "verdicts_omitted": omitted}
        text = self._text.getvalue()
        return to_json(json.loads(text) | more, indent=True) + "\n" if more else text


def _parameters(http: web.Request) -> tuple[Request, str, bool]:
    """A typo is refused: if `dryrun=1` were ignored, the call would be recorded."""
    query = http.query
    for name in query:
        if name not in _PARAMETERS:
            hint = did_you_mean(name, _PARAMETERS) or f"; there are {', '.join(_PARAMETERS)}"
            raise RefusedError("INVALID_ARGUMENT", f"no parameter is called {quote(name)}{hint}")
        if len(query.getall(name)) > 1:
            raise RefusedError("INVALID_ARGUMENT", f"{name} is given more than once")

    def flag(name: str, default: str = "false") -> bool:
        if (truth := _TRUTH.get(query.get(name, default).lower())) is None:
            raise RefusedError("INVALID_ARGUMENT", f"{name} is true or false")
        return truth

    def text(value: str) -> str:
        return value.encode(errors="replace").decode()

    names = ("contract", "source", "release", "stream_id", "group")
    contract, source, release, stream_id, group = (text(query.get(name, "")) for name in names)
    batch_id = text(query.get("batch_id") or http.headers.get("Idempotency-Key", ""))
    if batch_id and stream_id:
        raise RefusedError("INVALID_ARGUMENT", "give a batch id or a stream_id, not both")
    if not (is_stream := flag("whole_stream", "true")) and (stream_id or group):
        raise RefusedError("INVALID_ARGUMENT", "stream_id and group belong to a whole stream")
    flags = flag("dry_run"), flag("all_verdicts")
    version = query.get("convert_to")
    if version is not None and not re.fullmatch(r"[0-9]{1,9}", version):
        raise RefusedError("INVALID_ARGUMENT", "convert_to is the number of a version")
    request = Request(contract, source, *flags, release, stream_id, group)
    if not (stream_id or group or "whole_stream" in query):
        request = request._replace(may_be_lone_message=True)
    return request._replace(convert_to=int(version) if version else None), batch_id, is_stream


def _encoding(http: web.Request) -> Transcoder | None:
    try:
        return Transcoder(name) if (name := http.query.get("encoding")) else None
    except InputError as error:
        raise RefusedError("INVALID_ARGUMENT", str(error)) from None


def _require_raw_body(http: web.Request) -> None:
    if http.content_type.startswith("multipart/"):
        problem = "send the file itself as the body, as curl --data-binary @FILE does"
        raise RefusedError("INVALID_ARGUMENT", problem)
    if http.headers.get("Content-Encoding", "gzip").lower() not in ("gzip", "x-gzip", "identity"):
        raise RefusedError("INVALID_ARGUMENT", "the only Content-Encoding is gzip")
