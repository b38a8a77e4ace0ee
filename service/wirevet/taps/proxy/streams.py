"""One stream that passes through the proxy: its session, and its way to the destination."""

import time
from collections.abc import Mapping
from dataclasses import replace

from wirevet.contracts.selector import ContractSelector
from wirevet.engine.session import Session
from wirevet.model.ending import Ending
from wirevet.taps.masking import Masker
from wirevet.taps.proxy.destinations import Run
from wirevet.taps.proxy.log import log_findings
from wirevet.taps.proxy.vetter import Vetter

CUT_OFF = Ending("disconnected")

# Checking and reporting cost less in batches.
_CHECK_SECONDS, _REPORT_SECONDS = 0.25, 1
_BATCH_BYTES = 64 * 1024


class LiveStream:
    """Nothing reaches the destination until the stream has shown a message that counts."""

    def __init__(
        self,
        vetter: Vetter,
        label: str,
        selector: ContractSelector,
        tools: Mapping[str, bytes],
        secrets: set[str],
        is_optional: bool = False,
    ) -> None:
        """A stream that `is_optional` counts only if a contract recognises it."""
        self.is_unrecognised = False
        self.note = ""
        """Ends each line in the log about a message, whose rules do not yet know the ending."""
        self._vetter = vetter
        self._label = label
        self._tools = tools
        self._named = selector.contract.name if selector.contract else None
        self._is_optional = is_optional
        self._session = Session(selector, replace(vetter.settings.options, tools=tools))
        self._masker = Masker(secrets)
        self._run: Run | None = None
        self._unchecked = bytearray()
        self._unsent = bytearray()
        self._checked_at, self._reported_at = 0.0, time.monotonic()
        self._unreported_bytes = 0

    def feed(self, data: bytes) -> None:
        self._unchecked += data
        if len(self._unchecked) > _BATCH_BYTES:
            self._check()
            if self._unreported_bytes > 4 * _BATCH_BYTES:
                self._report()

    def tick(self) -> None:
        now = time.monotonic()
        if self._unchecked and now - self._checked_at > _CHECK_SECONDS:
            self._check()
        if self._unreported_bytes and now - self._reported_at > _REPORT_SECONDS:
            self._report()

    def stall(self, seconds: float) -> None:
        self._check()
        log_findings(self._label, *self._session.stall(seconds, time.time()))
        self._open_run().stall(seconds)
        self._report()

    def end(self, ending: Ending, *, even_if_empty: bool = False) -> bool:
        """Returns whether the stream counted."""
        self._check(is_last=True)
        verdicts, whole = self._session.finish(ending, time.time())
        self.is_unrecognised = not whole.contract
        counts = whole.counts.messages and (whole.contract or not self._is_optional)
        if not (self._run or counts or even_if_empty):
            return False
        log_findings(self._label, verdicts, note=self.note)
        log_findings(self._label, (), whole.findings)
        outcome = (ending.http_status, ending.connection_error, whole.counts.rejected > 0)
        run, self._run = self._open_run(), None
        run.end(self._session, ending, outcome)
        self._vetter.own.reply_ended()
        return True

    def abandon(self) -> bool:
        """It counts as cut off, since nobody knows what the rest was like. Returns as `end`."""
        if not self._run:
            return False
        try:
            self._session.finish(CUT_OFF, time.time())
        finally:
            self._run.end(self._session, CUT_OFF, None)
        return True

    def _check(self, *, is_last: bool = False) -> None:
        data = self._masker.feed(bytes(self._unchecked))
        data += self._masker.finish() if is_last else b""
        self._unchecked.clear()
        self._checked_at = time.monotonic()
        verdicts = self._session.feed(data, time.time())
        self._unreported_bytes += len(data)
        if self._run:
            self._run.write(data)
        else:
            self._unsent += data
            is_long = len(self._unsent) > 3 * self._vetter.settings.options.max_bytes
            if not (self._session.counts.messages or is_long):
                return
            self.is_unrecognised = not self._contract_name
            if self.is_unrecognised and self._is_optional:
                return
            self._open_run()
        log_findings(self._label, verdicts, note=self.note)

    def _report(self) -> None:
        if self._run:
            self._run.flush(self._session)
            self._unreported_bytes, self._reported_at = 0, time.monotonic()

    @property
    def _contract_name(self) -> str | None:
        contract = self._session.contract
        return contract.name if contract and self._session.counts.messages else None

    def _open_run(self) -> Run:
        if not self._run:
            name = self._contract_name or self._named or self._vetter.settings.contract
            self._run = self._vetter.destination.open(name, self._tools)
            self._run.write(bytes(self._unsent))
            self._unsent.clear()
        return self._run
