"""Vetting the frames that a WebSocket upstream sends, and converting them for an old consumer."""

import time
from dataclasses import replace

from wirevet.contracts.selector import ContractSelector
from wirevet.engine.session import Session, check_message
from wirevet.model.ending import Ending
from wirevet.model.verdicts import Finding
from wirevet.taps.masking import Masker
from wirevet.taps.proxy.log import log_findings, log_problem
from wirevet.taps.proxy.streams import LiveStream
from wirevet.taps.proxy.vetter import Check, Vetter

_BATCH_FRAMES = 500
# A tab is legal in JSON wherever a line end is, and nowhere else.
_ON_ONE_LINE = bytes.maketrans(b"\r\n", b"\t\t")


class FrameCheck(Check):
    """Each frame is a message that stands alone, since a connection may last or idle for days.

    Only under a contract with rules across messages is the connection a stream.
    """

    def __init__(self, vetter: Vetter, secrets: set[str]) -> None:
        super().__init__(vetter, "connection")
        self._vetter = vetter
        self._secrets = secrets
        self._options = replace(vetter.settings.options, all_verdicts=True, values=False)
        self._waiting: list[bytes] = []
        self._checked = self._missed = self._reported_missed = 0
        self._is_decided = False
        self._stream: LiveStream | None = None

    def relayed(self, frame: bytes) -> bytes:
        """What the consumer gets. This alone runs in the relay."""
        if self._vetter.is_behind and not self._stream:
            self._missed += 1
        else:
            self._vetter.submit(self, self.data, frame)
        return self._converted(frame)

    def _converted(self, frame: bytes) -> bytes:
        """A frame that cannot be converted passes as it is."""
        settings = self._vetter.settings
        if settings.convert_to is None:
            return frame
        options = replace(settings.options, convert_to=settings.convert_to)
        try:
            verdict = check_message(self._vetter.selector, options, frame)
        except Exception as error:
            log_problem(f"a frame has passed unconverted: {type(error).__name__}")
            return frame
        if verdict.status != "accepted" or verdict.version in (None, settings.convert_to):
            return frame
        self._vetter.submit(self, self._note_conversion, verdict.findings)
        return verdict.converted or frame

    def start(self) -> None:
        self._session = Session(self._vetter.selector, self._options, stream=False)
        self._masker = Masker(self._secrets)
        self._vetter.own.connection(self.label, Ending(http_status=101), is_stream=True)

    def data(self, frame: bytes) -> None:
        if not self._is_decided:
            self._decide(frame)
        if self._stream:
            self._stream.feed(frame.translate(_ON_ONE_LINE) + b"\n")
            return
        self._waiting.append(self._masker.feed(frame) + self._masker.finish())
        if len(self._waiting) >= _BATCH_FRAMES:
            self._check_waiting()

    def tick(self) -> None:
        self._check_waiting()
        if self._stream:
            self._stream.tick()

    def end(self, ending: Ending) -> None:
        self._check_waiting()
        if not (self._stream and self._stream.end(ending)) and ending.connection_error:
            self._vetter.own.connection(self.label, replace(ending, http_status=101))

    def abandon(self) -> None:
        if not (self._stream and self._stream.abandon()):
            self._vetter.own.missed(max(self._checked, 1))  # the rest is unknown

    def _decide(self, frame: bytes) -> None:
        vetter = self._vetter
        name = check_message(vetter.selector, self._options, frame).contract
        if contract := vetter.selector.contract or (name and vetter.selector.find(name)):
            self._is_decided = True
            if contract.follows_order:
                selector = ContractSelector(contract)
                self._stream = LiveStream(vetter, self.label, selector, {}, self._secrets)

    def _check_waiting(self) -> None:
        if missed := self._missed - self._reported_missed:
            self._reported_missed += missed
            log_problem("some frames have passed unchecked: they outran the vetting")
            self._vetter.own.missed(missed)
        messages, self._waiting = self._waiting, []
        if not messages:
            return
        frames = [(self._checked + n, each) for n, each in self._session.read_messages(messages)]
        self._checked += len(frames)
        verdicts = self._session.check(frames, time.time())
        log_findings(self.label, verdicts)
        contracts = [each.contract or self._vetter.settings.contract or "" for each in verdicts]
        self._vetter.destination.post(self._session, zip(messages, contracts, strict=True))

    def _note_conversion(self, findings: list[Finding]) -> None:
        refusals = [each for each in findings if each.code == "not_convertible"]
        log_findings(self.label, [], refusals)
        self._vetter.own.conversion(next(iter(refusals), None))
