"""The delivery thread of background mode. It sends the spool first, then the outbox."""

import math
import random
import threading
import time
from collections.abc import Callable, Sequence

from . import _wire
from ._connection import Connection
from ._errors import ClientError
from ._outbox import Batch, Outbox
from ._results import Result
from ._spool import DamagedFileError, Spool, SpoolError
from ._warnings import ThrottledLog
from .v1 import validation_pb2 as pb
from .verdicts import Counts, Verdict

_FIRST_BACKOFF_SECONDS = 0.05
_MAX_BACKOFF_SECONDS = 2.0
_MAX_RETRY_AFTER_SECONDS = 60.0
_SCAN_SECONDS = 2.0


class DeliveryWorker:
    """Sends queued batches in order, retries with backoff, and spools during an outage.

    `changed` guards the outbox and this state. It is never held during I/O.
    """

    def __init__(
        self,
        outbox: Outbox,
        spool: Spool | None,
        changed: threading.Condition,
        connection: Connection,
        warnings: ThrottledLog,
        source: str,
        release: str,
        on_verdict: Callable[[Verdict], object] | None,
    ) -> None:
        self.stopped = False
        self.reported_serial = 0
        self.outages = 0
        """The number of failed attempts that came with no retry-after time."""
        self._outbox = outbox
        self._spool = spool
        self._changed = changed
        self._connection = connection
        self._warnings = warnings
        self._source = source
        self._release = release
        self._on_verdict = on_verdict
        self._spilling = threading.RLock()
        self._backoff = _FIRST_BACKOFF_SECONDS
        self._retry_at = 0.0
        self._spill_at = 0.0 if spool else math.inf
        self._scan_at = 0.0 if spool else math.inf

    @property
    def has_backlog(self) -> bool:
        return bool(self._spool and self._spool.waiting)

    def retry_now(self) -> None:
        """Cuts short the wait for a retry."""
        self._retry_at = 0.0

    def run(self) -> None:
        while task := self._wait_for_task():
            try:
                task()
            except ClientError as error:
                self._back_off(error)
            with self._changed:
                self._changed.notify_all()

    def scan(self) -> None:
        if self._spool:
            self._scan_at = time.monotonic() + _SCAN_SECONDS
            try:
                self._spool.scan()
            except SpoolError as error:
                self._warnings.warn("spool", "%s", error)

    def spill(self) -> None:
        """Moves the batches that are due to the spool, as far as it takes them."""
        if not self._spool:
            return
        with self._spilling:
            with self._changed:
                due = self._outbox.seal_due(time.monotonic())
            for batch in due:
                try:
                    self._spool.add(self._request(batch))
                except SpoolError as error:
                    self._spill_at = time.monotonic() + _MAX_BACKOFF_SECONDS
                    self._warnings.warn("spool", "%s; posted messages stay in memory", error)
                    return
                except (TypeError, ValueError) as error:  # a name that no request can carry
                    self._settle(batch.id, Counts(), "refused", error)
                else:
                    with self._changed:
                        self._outbox.note_spooled(batch)

    def _wait_for_task(self) -> Callable[[], None] | None:
        with self._changed:
            while not self.stopped:
                now = time.monotonic()
                due_at = self._outbox.batches[0].due_at if self._outbox.batches else math.inf
                held_up = now < self._retry_at or (self.has_backlog and self._outbox.is_half_full)
                # Of the tasks whose time has come, the first is done.
                plan: list[tuple[float, Callable[[], None]]] = [
                    (max(due_at, self._spill_at) if held_up else math.inf, self.spill),
                    (self._retry_at, self._deliver_spooled)
                    if self.has_backlog
                    else (max(due_at, self._retry_at), self._deliver_queued),
                    (math.inf if self.has_backlog else self._scan_at, self.scan),
                ]
                for at, task in plan:
                    if at <= now:
                        return task
                next_at = min(at for at, _ in plan)
                self._changed.wait(None if next_at == math.inf else next_at - now)
        return None

    def _deliver_queued(self) -> None:
        with self._changed:
            if self.stopped:
                return
            batch = self._outbox.batches[0]
            self._outbox.seal(batch)
        try:
            result = self._send(self._request(batch))
        except Exception as error:
            if self._should_retry(error):
                raise
            self._settle(batch.id, Counts(), "refused", error)
        else:
            self._report(batch.id, result)

    def _deliver_spooled(self) -> None:
        assert self._spool
        spool, entry = self._spool, self._spool.waiting[0]
        try:
            with spool.claimed(entry) as request:
                if request is not None:
                    try:
                        self._report(entry.batch_id, self._send(request))
                    except ClientError as error:
                        if self._should_retry(error):
                            raise
                        if (
                            error.code == "PERMISSION_DENIED"
                        ):  # another client's token may be allowed
                            raise SpoolError(f"{error} The batch stays in the spool.") from None
                        self._settle(entry.batch_id, Counts(), "refused", error)
                    spool.remove(entry)
        except DamagedFileError as error:
            self._settle(entry.batch_id, Counts(), "damaged", error)
            if self.stopped:  # nothing is settled then, and no other client will find the file
                self._warnings.warn("damaged", "%s", error)
        except ClientError:
            raise
        except Exception as error:
            spool.skip(entry)
            self._warnings.warn("spooled", "%s", error)
        with self._changed:
            if batch := self._outbox.release(entry.batch_id):
                self.reported_serial = max(self.reported_serial, batch.serial)
            spool.waiting.popleft()

    def _request(self, batch: Batch) -> pb.ValidateRequest:
        with self._changed:  # close() may be spooling this batch
            messages = batch.messages()
        return pb.ValidateRequest(
            contract=batch.contract,
            source=self._source,
            release=self._release,
            raw_messages=messages,
            batch_id=batch.id,
        )

    def _send(self, request: pb.ValidateRequest) -> Result:
        reply = self._connection.call(lambda stub: stub.Validate, request)
        self._backoff = _FIRST_BACKOFF_SECONDS
        return _wire.read_batch(reply)

    def _should_retry(self, error: Exception) -> bool:
        if not isinstance(error, ClientError):
            return False
        # With a spool, messages can wait until a wrong token is corrected.
        outlasts = self._spool is not None and error.code == "UNAUTHENTICATED"
        return error.retryable or outlasts or self.stopped

    def _back_off(self, error: ClientError) -> None:
        if self.stopped:
            return
        self._warnings.warn("retry", "%s Posted messages wait for a retry.", error)
        with self._changed:
            if error.retry_after is None:
                self.outages += 1
                # Not the shared generator: drawing from it would disturb a producer's seeded run.
                delay = self._backoff * random.SystemRandom().uniform(0.5, 1.0)
                self._backoff = min(2 * self._backoff, _MAX_BACKOFF_SECONDS)
            else:
                delay = min(max(error.retry_after, 0.001), _MAX_RETRY_AFTER_SECONDS)
            self._retry_at = time.monotonic() + delay

    def _report(self, batch_id: str, result: Result) -> None:
        with self._changed:
            batch = self._outbox.find(batch_id)
            if batch is None and not self.stopped:
                self._outbox.recovered += result.counts.messages
        post_numbers = dict(enumerate(batch.post_numbers if batch else (), start=1))
        for verdict in result.verdicts:
            # The position in a batch means nothing to a producer, which never sees the batches.
            verdict.line = post_numbers.get(verdict.line, 0)
        self._settle(batch_id, result.counts, "unanswered", "it got no verdict", result.verdicts)

    def _settle(
        self,
        batch_id: str,
        answered: Counts,
        reason: str,
        detail: object,
        verdicts: Sequence[Verdict] = (),
    ) -> None:
        with self._changed:
            if self.stopped:  # close() has spooled the batch, or counted it as dropped
                return
            batch = self._outbox.find(batch_id)
            dropped = self._outbox.settle(batch, answered, reason) if batch else 0
        if dropped:
            self._warnings.dropped(dropped, reason, detail)
        elif batch is None and not answered.messages:
            self._warnings.warn(reason, "another process's batch is lost: %s", detail)
        for verdict in verdicts:
            self._notify(verdict)
        if batch:
            with self._changed:
                self.reported_serial = max(self.reported_serial, batch.serial)

    def _notify(self, verdict: Verdict) -> None:
        if verdict.status != "accepted":  # an ignored one comes back only with a finding
            self._warnings.not_accepted(verdict)
        if self._on_verdict is not None:
            try:
                self._on_verdict(verdict)
            except BaseException:  # even SystemExit, which would end only this thread
                self._warnings.warn("callback", "on_verdict failed", traceback=True)
