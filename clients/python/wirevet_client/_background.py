"""Background mode: a thread that delivers the outbox, so that the producer never waits."""

import atexit
import os
import random
import sys
import threading
import time
import uuid
import weakref
from collections.abc import Callable

from . import _wire
from ._connection import MAX_REQUEST_BYTES, Connection
from ._encoding import encode
from ._errors import ClientError
from ._outbox import Batch, Outbox
from ._results import Result, Stats
from ._verdicts import Counts, Verdict
from ._warnings import Warnings

CLOSE_SECONDS = 5.0

_MAX_MESSAGE_BYTES = MAX_REQUEST_BYTES - 64 * 1024  # the request has other fields too
_FIRST_BACKOFF_SECONDS = 0.05
_MAX_BACKOFF_SECONDS = 2.0


class BackgroundSender:
    def __init__(
        self,
        connection: Connection,
        source: str,
        on_verdict: Callable[[Verdict], object] | None,
        max_queued_messages: int,
        max_queued_bytes: int,
    ) -> None:
        self._connection = connection
        self._source = source
        self._on_verdict = on_verdict
        self._limits = (max_queued_messages, max_queued_bytes)
        self._closed = False
        self.start_afresh()
        _senders.add(self)

    def start_afresh(self) -> None:
        """A forked child has no thread, perhaps a held lock, and messages that are its parent's."""
        self._outbox = Outbox(*self._limits)
        self._warnings = Warnings(self._connection.address)
        # Re-entrant, so that a signal handler that posts cannot deadlock.
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._thread: threading.Thread | None = None
        self._reported_serial = 0
        self._stopped = False

    def post(self, message: object, contract: str) -> None:
        try:
            # Encoded now, as the producer may go on to change the message. Copied, as orjson's
            # bytes hold on to 4 KiB however short they are, which would defeat the queue's bound.
            data = memoryview(encode(message)).tobytes()
        except Exception as error:
            self._turn_away("unserialisable", error)
            return
        if not isinstance(contract, str):
            self._turn_away("refused", "the contract must be given by name")
        elif len(data) > _MAX_MESSAGE_BYTES:
            self._turn_away("too_large", "no request can hold it")
        elif refusal := self._enqueue(data, contract):
            self._turn_away(*refusal)

    def flush(self, timeout: float) -> bool:
        with self._lock:
            self._outbox.seal_all()
            serial = self._outbox.newest_serial
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: self._reported_serial >= serial or self._stopped, timeout
            )
            return self._reported_serial >= serial

    def stats(self) -> Stats:
        with self._lock:
            return self._outbox.stats()

    def close(self, timeout: float) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
        try:
            self.flush(timeout)
        finally:
            with self._lock:
                self._stopped = True
                while self._outbox.batches:
                    self._outbox.settle_oldest(Counts(), "undelivered")
                self._changed.notify_all()
            self._warnings.sum_up(self.stats())

    def _enqueue(self, data: bytes, contract: str) -> tuple[str, object] | None:
        """Returns the reason and its detail if the message cannot be queued."""
        with self._lock:
            if self._closed:
                return "closed", "the client is closed"
            if not self._outbox.has_room_for(data):
                return "queue_full", "the service is down or too slow"
            if self._thread is None:
                try:
                    self._start_thread()
                except RuntimeError as error:  # out of threads, or the interpreter is exiting
                    return "undelivered", error
            if self._outbox.add(data, contract):
                self._changed.notify_all()
        return None

    def _turn_away(self, reason: str, detail: object) -> None:
        with self._lock:
            self._outbox.turn_away(reason)
        self._warnings.dropped(1, reason, detail)

    def _start_thread(self) -> None:
        thread = threading.Thread(target=self._run, name="wirevet-post", daemon=True)
        thread.start()
        self._thread = thread
        # A child of multiprocessing skips atexit, but runs these.
        if util := sys.modules.get("multiprocessing.util"):
            util.Finalize(None, _close_all, exitpriority=0)

    def _run(self) -> None:
        while batch := self._wait_for_batch():
            try:
                result = self._deliver(batch)
            except Exception as error:
                self._settle(Counts(), "refused", error)
            else:
                self._settle(result.counts, "unanswered", "the service gave no verdict")
                self._report(batch, result)
            with self._lock:
                self._reported_serial = batch.serial
                self._changed.notify_all()

    def _wait_for_batch(self) -> Batch | None:
        with self._lock:
            while not self._stopped:
                if not self._outbox.batches:
                    self._changed.wait()
                    continue
                oldest = self._outbox.batches[0]
                if (delay := oldest.due_at - time.monotonic()) <= 0:
                    self._outbox.seal(oldest)
                    return oldest
                self._changed.wait(delay)
        return None

    def _deliver(self, batch: Batch) -> Result:
        request = _wire.batch_request(
            batch.messages, contract=batch.contract, source=self._source, batch_id=uuid.uuid4().hex
        )
        backoff = _FIRST_BACKOFF_SECONDS
        while True:
            try:
                with self._connection.calling() as stub:
                    reply = stub.Validate(request, timeout=self._connection.timeout)
                return _wire.read_batch(reply)
            except ClientError as error:
                if not error.retryable or self._stopped:
                    raise
                self._warnings.warn("retry", "%s Posted messages wait for a retry.", error)
                with self._lock:
                    if self._changed.wait_for(lambda: self._stopped, _jittered(backoff)):
                        raise
            backoff = min(2 * backoff, _MAX_BACKOFF_SECONDS)

    def _settle(self, answered: Counts, reason: str, detail: object) -> None:
        with self._lock:
            if self._stopped:  # close() has written the batch off
                return
            dropped = self._outbox.settle_oldest(answered, reason)
        if dropped:
            self._warnings.dropped(dropped, reason, detail)

    def _report(self, batch: Batch, result: Result) -> None:
        post_numbers = dict(enumerate(batch.post_numbers, start=1))
        for verdict in result.verdicts:
            # The position in a batch means nothing to a producer, which never sees the batches.
            verdict.line = post_numbers.get(verdict.line, 0)
            if verdict.status != "accepted":  # an ignored one comes back only with a finding
                self._warnings.not_accepted(verdict)
            if self._on_verdict is not None:
                try:
                    self._on_verdict(verdict)
                except BaseException:  # even SystemExit, which would end only this thread
                    self._warnings.warn("callback", "on_verdict failed", traceback=True)


def _jittered(seconds: float) -> float:
    # Not the shared generator: drawing from it would disturb a producer's seeded run.
    return seconds * random.SystemRandom().uniform(0.5, 1.0)


_senders: weakref.WeakSet[BackgroundSender] = weakref.WeakSet()


def _close_all() -> None:
    deadline = time.monotonic() + CLOSE_SECONDS
    for sender in list(_senders):
        sender.close(max(0.0, deadline - time.monotonic()))


def _start_all_afresh() -> None:
    for sender in list(_senders):
        sender.start_afresh()


atexit.register(_close_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_all_afresh)
