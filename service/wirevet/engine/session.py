"""The one way into the engine."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.selector import ContractSelector
from wirevet.engine.batch import BatchCheck
from wirevet.engine.feed import FeedCheck
from wirevet.engine.options import Options
from wirevet.engine.parallel import PartialResult
from wirevet.engine.stream import StreamCheck
from wirevet.inputs.base import ReadOptions
from wirevet.inputs.frames import Frame, Payload
from wirevet.inputs.reader import Reader
from wirevet.model.ending import Ending
from wirevet.model.summary import SummaryUpdate
from wirevet.model.verdicts import Counts, Finding, StreamVerdict, Verdict


class Session:
    """Checks one input: bytes or messages go in, and verdicts and summary updates come out.

    Every front end is a caller of this class, which is why they agree. It does no I/O and reads no
    clock, so the caller passes the time in.

    The input is a *stream*: one run of a producer, under one contract, with its stream rules. With
    `stream=False` it is a *batch*, whose messages stand alone and may have different contracts. A
    *feed*, such as OTLP, is a batch whatever the caller says.

    `feed` is `read` and then `check`. A caller that must stay responsive calls them apart, and
    checks the frames a slice at a time.
    """

    def __init__(
        self,
        selector: ContractSelector,
        options: Options,
        *,
        format: str | None = None,
        stream: bool = True,
    ) -> None:
        """`format` is a name in `inputs.formats.FORMATS`. By default it is detected."""
        if options.convert_to is not None and selector.contract:
            selector.contract.require_version(options.convert_to)
        self._reader = Reader(
            ReadOptions(selector, options.max_bytes, options.split_arrays, format)
        )
        self._sampler = options.sampler
        self._check = (StreamCheck if stream else BatchCheck)(selector, options)
        self._arguments = selector, options

    @classmethod
    def restored(
        cls, selector: ContractSelector, options: Options, saved: dict[str, Any] | None
    ) -> Self:
        """For quarantined messages. `saved` is the `table` of the records that held them."""
        session = cls(selector, options, stream=False)
        if saved:
            session._reader.restore(saved)
        return session

    @property
    def counts(self) -> Counts:
        return self._check.counts

    @property
    def contract(self) -> CompiledContract | None:
        """The contract of the latest message, or the best guess while none is certain."""
        return self._check.contract

    @property
    def undecided_bytes(self) -> int:
        """How much `read` may have to parse at the next line end."""
        return self._reader.format.undecided_bytes

    def feed(self, data: bytes, now: float) -> list[Verdict]:
        """Check bytes that are cut anywhere."""
        return self.check(self.read(data), now)

    def read(self, data: bytes) -> list[Frame]:
        return self._reader.feed(data)

    def read_messages(self, messages: Iterable[bytes | Payload | Finding]) -> list[Frame]:
        """A frame for each message. A finding stands for one that the caller could not encode."""
        return self._reader.frames_of(messages)

    def read_lines(self, lines: Sequence[bytes | Finding]) -> list[Frame]:
        """As `read_messages`, for a whole input whose elements may be the lines of a table."""
        return self._reader.frames_of_lines(lines)

    def check(
        self, frames: Sequence[Frame], now: float, sampled: float | None = None
    ) -> list[Verdict]:
        """A stream holds its first verdicts back until its contract is detected.

        `sampled` is the share of messages that `Options.sampler` profiles from here on.
        """
        if self._sampler and sampled is not None:
            self._sampler.share = sampled
        self._follow_format()
        return self._check.feed(frames, self._reader.format, now)

    def stall(
        self, seconds: float, now: float, *, one_shot: bool = False
    ) -> tuple[list[Verdict], list[Finding]]:
        """The producer of a stream has been silent past its limit, but may yet go on.

        With `one_shot` it awaits no further input, so it should exit once its work is done.
        """
        if not isinstance(self._check, StreamCheck):
            return [], []
        return self._check.stall(seconds, now, one_shot=one_shot)

    def finish(self, ending: Ending, now: float) -> tuple[list[Verdict], StreamVerdict]:
        """The remaining verdicts, and the verdict on the input as a whole."""
        last = self._reader.finish()
        # A caller that hangs up cuts the last message anywhere.
        verdicts = [] if ending.caller_left else self.check(last, now)
        rest, whole = self._check.finish(ending, self._reader, now)
        return verdicts + rest, whole

    def take_updates(self) -> list[SummaryUpdate]:
        """What has been counted since the last call."""
        updates = self._check.take_updates()
        for update in updates:
            if update.records and update.records.rejections:
                update.records.table = self._reader.save()
        return updates

    def split(self, lines: bytes) -> tuple[str, int] | None:
        """If `parallel.check_lines` can take these bytes: their contract and their first line.

        The session then skips them. `merge` the result before feeding anything more.
        """
        if not isinstance(self._check, StreamCheck) or not (name := self._check.splits_under):
            return None
        first_line = self._reader.skip(lines)
        return None if first_line is None else (name, first_line)

    def merge(self, result: PartialResult) -> list[Verdict]:
        assert isinstance(self._check, StreamCheck)
        return self._check.merge(result)

    def _follow_format(self) -> None:
        """The format is known before the first frame, so nothing has been checked yet."""
        if self._reader.format.is_feed and not isinstance(self._check, FeedCheck):
            self._check = FeedCheck(*self._arguments)


def check_message(
    selector: ContractSelector, options: Options, message: bytes | Finding
) -> Verdict:
    """The verdict on one message that stands alone. `options` must ask for all verdicts."""
    session = Session(selector, options, stream=False)
    return session.check(session.read_messages([message]), 0.0)[0]
