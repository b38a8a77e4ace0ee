"""The agent's process: started as a shell would start it, with its output copied on the way."""

import errno
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

from wirevet.taps.listeners import warn

_FROM_KEYBOARD = {signal.SIGINT, signal.SIGQUIT, signal.SIGWINCH}
_FORWARDED = _FROM_KEYBOARD | {signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2}
_PIPE_BYTES = 1024 * 1024  # the most that a pipe holds
_LINGER_SECONDS = 1.0
_ENDING = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
# An agent that lives on for longer after a signal has ended for reasons of its own.
_WIND_DOWN_SECONDS = 30.0


class Pump(threading.Thread):
    """Copies one pipe to our own stdout or stderr first, and only then shows it to a listener."""

    def __init__(
        self, pipe: IO[bytes], target: int | None, listen: Callable[[bytes], None]
    ) -> None:
        super().__init__(daemon=True)
        self.waiting_since: float | None = time.monotonic()
        """None while blocked on our own output, which is not the agent's silence."""
        self.give_up_at: float | None = None
        self.lost_output = False
        self._pipe = pipe
        self._target = target
        self._listen = listen

    def run(self) -> None:
        # If our reader goes away, closing the pipe tells the agent so in the usual way.
        with self._pipe, suppress(OSError):
            last_round = False
            while not last_round:
                last_round = self.give_up_at is not None and time.monotonic() > self.give_up_at
                if not select.select([self._pipe], [], [], 0 if last_round else 0.2)[0]:
                    continue
                if not (data := os.read(self._pipe.fileno(), _PIPE_BYTES)):
                    break
                self.waiting_since = None
                try:
                    self._pass_on(memoryview(data))
                finally:
                    self._listen(data)
                    self.waiting_since = time.monotonic()

    def _pass_on(self, data: memoryview) -> None:
        while data and self._target is not None:
            try:
                data = data[os.write(self._target, data) :]
            except BlockingIOError:  # Node leaves its children's pipes non-blocking
                select.select([], [self._target], [])
            except OSError as error:
                self.lost_output = not isinstance(error, BrokenPipeError)
                if self.lost_output:
                    warn(f"cannot pass the agent's output on: {error.strerror}")
                raise


class AgentProcess:
    """The agent's child process. It forwards signals to it, and passes its output through."""

    def __init__(
        self,
        command: Sequence[str],
        environment: dict[str, str],
        stdin: IO[bytes] | None,
        *,
        may_stop: bool,
    ) -> None:
        """Call it before any thread is started: each must inherit the blocked signals."""
        self._descendants = None
        if may_stop:
            from wirevet.taps.descendants import Descendants  # psutil is slow to import

            self._descendants = Descendants()
        before = signal.pthread_sigmask(signal.SIG_BLOCK, _FORWARDED)

        def spawn(arguments: Sequence[str]) -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                arguments,
                env=environment,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                close_fds=False,  # whatever else our caller left open is meant for the agent
                preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, before),
            )

        try:
            try:
                self._child = spawn(command)
            except OSError as error:
                if error.errno != errno.ENOEXEC:
                    raise
                self._child = spawn(["/bin/sh", "-c", 'exec "$0" "$@"', *command])  # no #! line
        except OSError:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
            raise
        self._stopper: threading.Thread | None = None
        self._last_signal: tuple[int, float] | None = None
        self._skip_drain = threading.Event()
        self._exited = threading.Event()
        self._pumps: list[Pump] = []

    def start(
        self, on_stdout: Callable[[bytes], None], on_stderr: Callable[[bytes], None], *, echo: bool
    ) -> None:
        assert self._child.stdout and self._child.stderr
        self._pumps = [
            Pump(self._child.stdout, 1 if echo else None, on_stdout),
            Pump(self._child.stderr, 2 if echo else None, on_stderr),
        ]
        helpers = [
            threading.Thread(target=each, daemon=True)
            for each in (self._forward_signals, self._reap)
        ]
        for thread in (*self._pumps, *helpers):
            thread.start()

    @property
    def silent_seconds(self) -> float:
        since = self._pumps[0].waiting_since
        return 0 if since is None else time.monotonic() - since

    @property
    def lost_output(self) -> bool:
        return any(pump.lost_output for pump in self._pumps)

    @property
    def stopped(self) -> bool:
        return self._stopper is not None

    @property
    def ending_signal(self) -> int | None:
        """The signal that killed the agent, or the one after which it chose to exit."""
        if self._child.returncode < 0:
            return -self._child.returncode
        number, at = self._last_signal or (None, 0)
        return number if time.monotonic() - at < _WIND_DOWN_SECONDS else None

    def exited(self, within: float) -> bool:
        if self._descendants:
            self._descendants.reap_orphans(self._child.pid)
        return self._exited.wait(within)

    def stop(self) -> None:
        """Stop the agent and its descendants, since a wrapper script does not forward signals."""
        assert self._descendants
        if not self._stopper:
            if not self._exited.is_set():
                self._last_signal = (signal.SIGTERM, time.monotonic())
            stopper = threading.Thread(target=self._descendants.end, daemon=True)
            stopper.start()
            self._stopper = stopper

    def finish_stopping(self) -> None:
        """A child that ignores SIGTERM may outlive the agent."""
        if self._stopper:
            self._stopper.join()

    def drain(self) -> int:
        """Pass on the rest of the output. Returns the exit code, or minus the fatal signal."""
        for pump in self._pumps:  # a daemon that the agent left behind may hold a pipe for ever
            pump.give_up_at = time.monotonic() + _LINGER_SECONDS
        for pump in self._pumps:
            while pump.is_alive() and not self._skip_drain.is_set():
                pump.join(0.1)
        return self._child.returncode

    def _reap(self) -> None:
        self._child.wait()
        self._exited.set()

    def _forward_signals(self) -> None:
        while True:
            if hasattr(signal, "sigwaitinfo"):
                info = signal.sigwaitinfo(_FORWARDED)
                number, from_terminal = info.si_signo, info.si_code > 0
            else:
                number, from_terminal = signal.sigwait(_FORWARDED), False
            if number in _ENDING:
                self._last_signal = (number, time.monotonic())
            if self._exited.is_set() and number != signal.SIGWINCH:
                self._skip_drain.set()
            # The terminal signals the agent itself, and many take a second Ctrl-C as "abort now".
            elif not (from_terminal and number in _FROM_KEYBOARD):
                self._child.send_signal(number)
