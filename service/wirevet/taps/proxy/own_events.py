"""What the proxy itself has to report. It goes through contracts, as any producer's data does."""

import time
from collections.abc import Mapping

import orjson

from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.ending import Ending
from wirevet.model.verdicts import Finding
from wirevet.taps.proxy.destinations import Destination
from wirevet.taps.proxy.log import log_findings

_CONNECTION, _CONVERSION = "proxy.connection", "proxy.conversion"
_MOST_MISSED = 10_000
# As many as an SDK makes of one call, with its two retries.
_TIMEOUTS_IN_A_ROW = 3
_SUCCESS_SECONDS = 10


class OwnEvents:
    def __init__(self, catalog: Catalog, destination: Destination) -> None:
        self._catalog = catalog
        self._destination = destination
        self._has_failed = False
        """Whether the newest word on connectivity is a failure that was reported here."""
        self._post_failed = False
        self._timeouts, self._timed_out_at = 0, 0.0
        self._has_replies = False
        self._next_success_at = 0.0

    def reply_ended(self) -> None:
        self._has_failed = self._post_failed = False
        self._has_replies = True

    def answered(self) -> None:
        """A POST has ended in another way than by the caller's timeout."""
        self._timeouts = 0

    def timed_out(self, label: str, silent_since: float, left_at: float) -> None:
        """The caller of a POST left a silent upstream.

        Callers that leave together count once, since their program may just have been stopped.
        """
        if silent_since >= self._timed_out_at:
            self._timeouts, self._timed_out_at = self._timeouts + 1, left_at
        if self._timeouts >= _TIMEOUTS_IN_A_ROW:
            silence = f"{left_at - silent_since:.1f} s of silence"
            self.unanswered(
                label, f"{self._timeouts} callers in a row gave up, the last after {silence}"
            )

    def unanswered(self, label: str, evidence: str) -> None:
        self._post_failed = True
        self._report(label, {"unanswered": evidence}, is_success=False)

    def connection(
        self,
        label: str,
        ending: Ending,
        *,
        is_stream: bool = False,
        is_post: bool = False,
        error_code: str | None = None,
    ) -> None:
        """How a request ended that was no call on a model.

        Its success counts only if it opens a stream or ends a failure of its own kind. Otherwise a
        poll for the list of models would hide that the model cannot be reached. Where no reply is
        vetted at all, as with embeddings, a POST is the only evidence, and counts now and then.
        """
        is_success = (ending.http_status or 400) < 400 and not ending.connection_error
        ends_failure = self._has_failed and (is_post or not self._post_failed)
        is_due = is_post and not self._has_replies and time.monotonic() >= self._next_success_at
        if is_success and not (is_stream or ends_failure or is_due):
            return
        if is_success:
            self._next_success_at = time.monotonic() + _SUCCESS_SECONDS
        event = {"http_status": ending.http_status, "connection_error": ending.connection_error}
        if error_code:
            event["error_code"] = error_code
        if self._report(label, event, is_success=is_success):
            self._post_failed = not is_success and (is_post or self._post_failed)

    def _report(self, label: str, event: Mapping[str, object], *, is_success: bool) -> bool:
        """Returns whether the event says anything about the upstream."""
        data, now = orjson.dumps({"proxy_event": "connection", **event}) + b"\n", time.time()
        session = Session(self._catalog.choose(_CONNECTION), Options())
        verdicts = session.feed(data, now) + session.finish(Ending(), now)[0]
        if verdicts or is_success:
            self._has_failed = not is_success
            log_findings(label, verdicts)
            run = self._destination.open(_CONNECTION, {})
            run.write(data)
            run.end(session, Ending(), outcome=data)
        return bool(verdicts) or is_success

    def conversion(self, refusal: Finding | None) -> None:
        reason = f"{refusal.path or '/'}: {refusal.message}" if refusal else None
        self._post(_CONVERSION, [orjson.dumps({"proxy_event": "conversion", "refusal": reason})])

    def missed(self, count: int) -> None:
        """Frames that passed unchecked count as unrecognised, so health does not stay green."""
        self._post("", [b'{"unchecked_by_proxy": true}'] * min(count, _MOST_MISSED))

    def _post(self, contract: str, messages: list[bytes]) -> None:
        session = Session(self._catalog.choose(contract), Options(), stream=False)
        session.check(session.read_messages(messages), time.time())
        self._destination.post(session, [(each, contract) for each in messages])
