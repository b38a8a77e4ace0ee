"""One run of an agent, from its start to its exit code."""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

from wirevet.model.ending import STDERR_TAIL_BYTES, Ending
from wirevet.model.verdicts import Finding
from wirevet.taps.listeners import Listener, ListenerThread, warn
from wirevet.taps.masking import Masker, masked
from wirevet.taps.process import AgentProcess
from wirevet.taps.vetting import Vetting
from wirevet.text.quoting import printable
from wirevet.text.secrets import mask_secrets

_POLL_SECONDS = 0.05
# A stall is announced again this often, which also keeps a service from ending the stream.
_REMIND_SECONDS = 60


@dataclass(frozen=True)
class RunSettings:
    command: Sequence[str]
    environment: dict[str, str]
    secrets: set[str]
    idle_limit: float
    echo: bool = True
    stdin: IO[bytes] | None = None
    stop_on_error: bool = False
    time_limit: float | None = None
    one_shot: bool = True
    """The agent awaits no further prompt, so it should exit after its result."""


class Supervision:
    """Runs an agent, sends its output to the listeners, and detects stalls and time limits."""

    def __init__(self, plan: RunSettings, vetting: Vetting, copies: Sequence[Listener]) -> None:
        self.all_reported = False
        self._plan = plan
        self._vetting = vetting
        self._copies = copies
        self._listeners: list[ListenerThread] = []
        self._started = time.monotonic()
        self._first_chunk: float | None = None
        self._stderr = b""
        self._stderr_masker = Masker(plan.secrets)
        self._stop_cause: Finding | None = None

    def run(self) -> int:
        """Returns the exit code that a shell would report for the agent."""
        plan = self._plan
        may_stop = plan.stop_on_error or plan.time_limit is not None
        try:
            process = AgentProcess(plan.command, plan.environment, plan.stdin, may_stop=may_stop)
        except OSError as error:
            problem = (
                f"cannot run {printable(masked(plan.command[0], plan.secrets))}: {error.strerror}"
            )
            warn(problem)
            code = 127 if isinstance(error, FileNotFoundError) else 126
            self._listen()
            self._end(Ending(exit_code=code, stderr=problem))
            return code
        sys.setswitchinterval(0.0002)  # vetting may keep the next chunk waiting only this long
        if plan.stop_on_error:
            self._vetting.on_error = lambda finding: self._stop(process, finding)
        self._listen()
        process.start(self._on_stdout, self._on_stderr, echo=plan.echo)
        self._wait(process)
        duration, status = time.monotonic() - self._started, process.drain()
        stderr = (self._stderr + self._stderr_masker.finish()).decode(errors="replace")
        self._end(
            Ending(
                exit_code=status if status >= 0 else None,
                signal=process.ending_signal,
                stderr=mask_secrets(stderr) or None,
                first_chunk_seconds=self._first_chunk,
                duration_seconds=duration,
            )
        )
        process.finish_stopping()
        code = status if status >= 0 else 128 - status
        # An agent may exit 0 when told to stop, or before it could notice that its output was lost.
        return code or int(self._stop_cause is not None or process.lost_output)

    def _listen(self) -> None:
        listeners = (self._vetting, *self._copies)
        self._listeners = [ListenerThread(each, self._plan.secrets) for each in listeners]

    def _wait(self, process: AgentProcess) -> None:
        plan, due = self._plan, self._plan.idle_limit
        while not process.exited(within=_POLL_SECONDS):
            silent, elapsed = process.silent_seconds, time.monotonic() - self._started
            overdue = (
                plan.time_limit is not None and elapsed > plan.time_limit and not process.stopped
            )
            if silent >= due or overdue:
                due = silent + _REMIND_SECONDS
                for listener in self._listeners:
                    listener.stall(silent, one_shot=plan.one_shot)
            elif silent < plan.idle_limit:
                due = plan.idle_limit
            if overdue:
                process.stop()

    def _end(self, ending: Ending) -> None:
        vetting, *copies = self._listeners
        vetting.end(ending)
        for copy in copies:
            copy.end(self._vetting.ending or ending)
        self.all_reported = not self._vetting.sink_failed and not any(
            each.failed for each in self._listeners
        )

    def _stop(self, process: AgentProcess, finding: Finding) -> None:
        if self._stop_cause is None:
            self._stop_cause = finding
            process.stop()
            where = f" at line {finding.line}" if finding.line else ""
            warn(f"stopping on {finding.code}{where}: {finding.message}")

    def _on_stdout(self, data: bytes) -> None:
        if self._first_chunk is None:
            self._first_chunk = time.monotonic() - self._started
        for listener in self._listeners:
            listener.data(data)

    def _on_stderr(self, data: bytes) -> None:
        self._stderr = (self._stderr + self._stderr_masker.feed(data))[-STDERR_TAIL_BYTES:]
