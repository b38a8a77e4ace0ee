"""Listeners to a run's output. Each has its own thread, so that none can harm the agent."""

import queue
import sys
import threading
from collections.abc import Callable
from functools import partial

from wirevet.model.ending import Ending
from wirevet.model.errors import WirevetError
from wirevet.taps.masking import Masker

_MAX_BACKLOG_BYTES = 256 * 1024 * 1024
_TICK_SECONDS = 0.2


class Listener:
    """Receives the events of a run, and the agent's stdout with known secrets masked."""

    def start(self) -> None: ...

    def data(self, data: bytes) -> None: ...

    def stall(self, silent_seconds: float, *, one_shot: bool) -> None: ...

    def tick(self) -> None:
        """Called whenever it has caught up, and a few times a second while nothing comes."""

    def end(self, ending: Ending) -> None: ...


def warn(problem: object) -> None:
    """Print a warning. It is all that wirevet adds to the agent's stderr by default."""
    try:
        print(f"wirevet: {problem}", file=sys.stderr, flush=True)
    except OSError:
        return


class ListenerThread:
    """Runs a listener in its own thread, behind a bounded queue, and contains its errors."""

    def __init__(self, listener: Listener, secrets: set[str]) -> None:
        self.failed = False
        self._listener = listener
        self._masker = Masker(secrets)
        self._steps: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._offered = self._taken = 0
        self._overrun = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._steps.put(listener.start)
        self._thread.start()

    def data(self, data: bytes) -> None:
        self._overrun = self._overrun or self._offered - self._taken > _MAX_BACKLOG_BYTES
        if not self._overrun and not self.failed:
            self._offered += len(data)
            self._steps.put(partial(self._data, data))

    def stall(self, silent_seconds: float, *, one_shot: bool) -> None:
        self._steps.put(partial(self._listener.stall, silent_seconds, one_shot=one_shot))

    def end(self, ending: Ending) -> None:
        """Returns when the listener has finished."""
        if self._overrun:
            warn("the agent's output outran the vetting, so its later part was not seen")
            ending = Ending("disconnected")
        self._steps.put(lambda: self._listener.data(self._masker.finish()))
        self._steps.put(partial(self._listener.end, ending))
        self._steps.put(None)
        self._thread.join()

    def _data(self, data: bytes) -> None:
        self._listener.data(self._masker.feed(data))
        self._taken += len(data)

    def _run(self) -> None:
        try:
            while step := self._next_step():
                step()
        except BrokenPipeError:
            return  # the report's reader has closed its pipe
        except Exception as error:
            self.failed = True
            # The text of an unforeseen error could quote the stream, so it is not shown.
            cause = error.strerror if isinstance(error, OSError) else type(error).__name__
            warn(
                error if isinstance(error, WirevetError) else f"cannot report on this run: {cause}"
            )

    def _next_step(self) -> Callable[[], None] | None:
        if self._steps.empty():
            self._listener.tick()
        try:
            return self._steps.get(timeout=_TICK_SECONDS)
        except queue.Empty:
            return self._listener.tick
