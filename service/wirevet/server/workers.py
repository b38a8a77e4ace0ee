"""Worker processes for checks that are too heavy for the event loop.

A thread would not do: the JSON parser and the schema validator hold the GIL for a whole message.
A worker is forked, so it has the very contracts that its session began with, whatever has become
of their files. It never touches gRPC, the store or the log.
"""

import asyncio
import gc
import io
import os
import pickle
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

from wirevet.contracts.expressions.tree import Node
from wirevet.contracts.loading.definition import Definition
from wirevet.contracts.selector import ContractSelector, unbound
from wirevet.engine.session import Session
from wirevet.model.verdicts import Counts

Job = Callable[[Session], Any]
"""It must pickle, as a `methodcaller` does."""

_MOST_BUSY = min(max(os.cpu_count() or 1, 2), 8)
_MOST_RESIDENT = 16
_MOST_STATE_BYTES = 256 * 1024


class WorkerLostError(Exception):
    """A worker could not be started, or has died."""


class Done(NamedTuple):
    result: Any
    counts: Counts
    seconds: float
    """The CPU time that the job took."""


def run_job(job: Job, session: Session) -> Done:
    started = time.thread_time()
    return Done(job(session), session.counts, time.thread_time() - started)


class Scheduler:
    """Shares the event loop and the worker processes among calls, first come, first served."""

    def __init__(self) -> None:
        self.busy = asyncio.Semaphore(_MOST_BUSY)
        self.workers: set[Worker] = set()
        self._turn = asyncio.Lock()

    async def next_turn(self) -> None:
        """However many tasks wait here, one goes on in each pass of the event loop."""
        async with self._turn:
            await asyncio.sleep(0)


class Worker:
    """A process that runs jobs on its own copy of one session.

    After each job it offers the session back. A session that is large, since it remembers a large
    message, stays where it is: the service's garbage collector would stall on its objects.
    """

    def __init__(self, scheduler: Scheduler, session: Session, selector: ContractSelector) -> None:
        self._scheduler = scheduler
        self._pickler = SessionPickler(selector)
        try:
            ours, theirs = socket.socketpair()
            with ours, theirs:
                self._pid = os.fork()
                if not self._pid:
                    self._serve(theirs, session)
                self._pipe = ours.makefile("rwb")
        except OSError as error:
            raise WorkerLostError(f"cannot be started: {error.strerror}") from None
        self._thread = ThreadPoolExecutor(1, "wirevet-worker")
        scheduler.workers.add(self)

    async def run(self, job: Job) -> tuple[Done, Session | None]:
        """With the session, if it has come back; the worker is then of no more use."""
        may_stay = len(self._scheduler.workers) <= _MOST_RESIDENT
        return await asyncio.wrap_future(self._thread.submit(self._exchange, job, may_stay))

    def close(self) -> None:
        if self in self._scheduler.workers:
            self._scheduler.workers.remove(self)
            os.kill(self._pid, signal.SIGKILL)
            self._thread.submit(self._reap)
            self._thread.shutdown(wait=False)

    def _reap(self) -> None:
        with suppress(OSError):
            self._pipe.close()
        os.waitpid(self._pid, 0)

    def _exchange(self, job: Job, may_stay: bool) -> tuple[Done, Session | None]:
        """Pickle reads a pipe in frames of 64 KiB, and lets go of the GIL for each."""
        try:
            pickle.dump((job, may_stay), self._pipe)
            self._pipe.flush()
            done = pickle.load(self._pipe)
            if isinstance(done, str):
                raise RuntimeError(f"in a worker process:\n{done}")
            return done, self._pickler.load(self._pipe)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise WorkerLostError("has died, perhaps for lack of memory") from None

    def _serve(self, connection: socket.socket, session: Session) -> NoReturn:
        """The child. It ends when it is killed, or when the service is gone."""
        try:
            _leave_service(connection.fileno())
            pipe = connection.makefile("rwb")
            while True:
                job, may_stay = pickle.load(pipe)
                try:
                    done: Done | str = run_job(job, session)
                    state = self._pickler.dumps(session, if_small=may_stay)
                except MemoryError:
                    raise
                except Exception:
                    done, state = traceback.format_exc(), b""
                pickle.dump(done, pipe)
                pipe.write(state)
                pipe.flush()
        finally:
            os._exit(0)


def _leave_service(keep: int) -> None:
    gc.freeze()  # no finalizer of the service's objects may run here
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGINT, signal.SIGTERM):  # the service ends its workers itself
        signal.signal(number, signal.SIG_IGN)
    # Or the service's ports, and the sink's lock, would outlive a killed service.
    os.closerange(0, keep)
    os.closerange(keep + 1, os.sysconf("SC_OPEN_MAX"))
    os.nice(5)
    _renew_locks()


def _renew_locks() -> None:
    """Before Python 3.12 a `cached_property` has a lock, which another thread may have held."""
    modules = [each for name, each in sys.modules.items() if name.startswith("wirevet.")]
    classes = {x for module in modules for x in vars(module).values() if isinstance(x, type)}
    for member in (x for each in classes for x in vars(each).values()):
        if isinstance(member, cached_property):
            vars(member)["lock"] = threading.RLock()


class SessionPickler:
    """Pickles a session for the other side of a fork. Make it before the fork.

    Compiled code does not pickle, but it has the same `id` on both sides, so that stands for it.
    """

    def __init__(self, selector: ContractSelector) -> None:
        self._shared: dict[int, object] = {}
        level: list[object] = [selector, unbound(), *(x.contract for x in selector.candidates)]
        while level:
            fresh = {id(each): each for each in level if id(each) not in self._shared}
            self._shared |= fresh
            level = gc.get_referents(*filter(_holds_compiled_code, fresh.values()))

    def dumps(self, session: Session, *, if_small: bool) -> bytes:
        """A session that does not pickle loads as None, and with `if_small` so does a large one."""
        shared = self._shared

        class Saver(pickle.Pickler):
            def persistent_id(self, value: object) -> int | None:
                if id(value) in shared:
                    return id(value)
                if type(value) is object:
                    raise pickle.PicklingError("a copy of a sentinel is not that sentinel")
                return None

        buffer = _SmallBuffer() if if_small else io.BytesIO()
        try:
            Saver(buffer).dump(session)
        except (BufferError, pickle.PicklingError, AttributeError, TypeError):
            return pickle.dumps(None)
        return buffer.getvalue()

    def load(self, file: Any) -> Session | None:
        shared = self._shared

        class Loader(pickle.Unpickler):
            def persistent_load(self, key: int) -> object:
                return shared[key]

        session: Session | None = Loader(file).load()
        return session


def _holds_compiled_code(value: object) -> bool:
    if isinstance(value, Definition | Node | type):
        return False
    return isinstance(value, tuple | list | dict) or is_dataclass(value)


class _SmallBuffer(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > _MOST_STATE_BYTES:
            raise BufferError
        return super().write(data)
