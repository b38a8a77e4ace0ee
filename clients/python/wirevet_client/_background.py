"""Background mode: a thread delivers posted messages, so that the producer never waits."""

import atexit
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable

from ._connection import MAX_REQUEST_BYTES, Connection
from ._delivery import DeliveryWorker
from ._outbox import Outbox
from ._results import Stats
from ._spool import Spool
from ._warnings import ThrottledLog
from .encoding import encode
from .verdicts import Counts, Verdict

CLOSE_SECONDS = 5.0

_MAX_MESSAGE_BYTES = MAX_REQUEST_BYTES - 64 * 1024  # the request has other fields too


class BackgroundSender:
    """Implements `post`, `flush` and `close`: it owns the queue and the delivery thread."""

    def __init__(
        self,
        connection: Connection,
        source: str,
        release: str,
        on_verdict: Callable[[Verdict], object] | None,
        max_queued_messages: int,
        max_queued_bytes: int,
        spool: Spool | None,
    ) -> None:
        self._connection = connection
        self._source = source
        self._release = release
        self._on_verdict = on_verdict
        self._limits = (max_queued_messages, max_queued_bytes)
        self._spool = spool
        self._closed = False
        self._set_up()
        _senders.add(self)
        if spool:  # deliver what an earlier process left, even if nothing is posted
            self._start_thread()

    def reset_after_fork(self) -> None:
        """Reset in a forked child: it has no thread, and the queued messages are its parent's."""
        if self._spool:
            self._spool.reset_after_fork()
        self._set_up()

    def post(self, message: object, contract: str) -> None:
        try:
            data = encode(message)  # now, as the producer may go on to change the message
        except Exception as error:
            self._drop("unserialisable", error)
            return
        with self._lock:
            if type(contract) is str and self._outbox.add_to_open_batch(data, contract):
                return
            drop = self._enqueue(data, contract)
        if drop:
            self._drop(*drop)

    def flush(self, timeout: float, or_until: Callable[[], bool] = lambda: False) -> bool:
        delivery = self._delivery
        if self._thread and not delivery.stopped:
            delivery.scan()
        with self._lock:
            self._outbox.seal_all()
            serial = self._outbox.newest_serial
            self._changed.notify_all()

            def done() -> bool:
                return delivery.reported_serial >= serial and not delivery.has_backlog

            self._changed.wait_for(lambda: done() or delivery.stopped or or_until(), timeout)
            return done()

    def stats(self) -> Stats:
        with self._lock:
            return self._outbox.stats()

    def close(self, timeout: float) -> None:
        delivery, outbox = self._delivery, self._outbox
        with self._lock:
            if self._closed:
                return
            self._closed = True
            outbox.seal_all()
            outages = delivery.outages
            delivery.retry_now()
        try:
            # Once everything is in the spool, stop waiting at the next failed attempt.
            self.flush(timeout, lambda: delivery.outages > outages and not outbox.batches)
        finally:
            with self._lock:
                delivery.stopped = True
                self._changed.notify_all()
            delivery.spill()
            with self._lock:
                while outbox.batches:
                    outbox.settle(outbox.batches[0], Counts(), "undelivered")
            self._warnings.log_totals(self.stats())

    def _set_up(self) -> None:
        self._outbox = Outbox(*self._limits)
        self._warnings = ThrottledLog(self._connection.address)
        # Re-entrant, so that a signal handler that posts cannot deadlock.
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._thread: threading.Thread | None = None
        self._delivery = DeliveryWorker(
            self._outbox,
            self._spool,
            self._changed,
            self._connection,
            self._warnings,
            self._source,
            self._release,
            self._on_verdict,
        )

    def _enqueue(self, data: bytes, contract: str) -> tuple[str, object] | None:
        """Returns the reason and its detail if the message cannot be queued."""
        if not isinstance(contract, str):
            return "refused", "the contract must be given by name"
        if len(data) > _MAX_MESSAGE_BYTES:
            return "too_large", "no request can hold it"
        if self._closed:
            return "closed", "the client is closed"
        if self._thread is None:
            try:
                self._start_thread()
            except RuntimeError as error:  # out of threads, or the interpreter is exiting
                return "undelivered", error
        serial = self._outbox.newest_serial
        if not self._outbox.add(data, contract):
            return "queue_full", "the service is down or too slow"
        if self._outbox.newest_serial != serial:  # one batch has begun, and perhaps one is full
            self._changed.notify_all()
        return None

    def _drop(self, reason: str, detail: object) -> None:
        with self._lock:
            self._outbox.count_dropped(reason)
        self._warnings.dropped(1, reason, detail)

    def _start_thread(self) -> None:
        thread = threading.Thread(target=self._run, name="wirevet-post", daemon=True)
        thread.start()
        self._thread = thread
        # A child of multiprocessing skips atexit, but runs these.
        if util := sys.modules.get("multiprocessing.util"):
            util.Finalize(None, _close_all, exitpriority=0)

    def _run(self) -> None:
        """The thread references this sender, so it is flushed even if its owner was collected."""
        self._delivery.run()


_senders: weakref.WeakSet[BackgroundSender] = weakref.WeakSet()


def _close_all() -> None:
    deadline = time.monotonic() + CLOSE_SECONDS
    for sender in list(_senders):
        sender.close(max(0.0, deadline - time.monotonic()))


def _reset_all_after_fork() -> None:
    for sender in list(_senders):
        sender.reset_after_fork()


atexit.register(_close_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_all_after_fork)
