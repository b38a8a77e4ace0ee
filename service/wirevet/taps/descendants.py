"""Finding and ending every process that an agent has started."""

import ctypes
import os
import signal
import sys
import time
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_KILL_AFTER_SECONDS = 5.0
_KILL_SECONDS = 1.0
_POLL_SECONDS = 0.05


class Descendants:
    """Create it before the agent starts.

    On Linux, this process then adopts the agent's orphans, such as a worker whose launcher has
    died, which would otherwise be out of sight.
    """

    def __init__(self) -> None:
        # A shell may have left us children of its own, as for `> >(tee log)`.
        self._strangers = set(psutil.Process().children())
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)

    def reap_orphans(self, agent: int) -> None:
        """The agent's own exit status is left for its `Popen`."""
        if sys.platform == "linux":
            flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
            with suppress(ChildProcessError):
                while (ended := os.waitid(os.P_ALL, 0, flags)) and ended.si_pid != agent:
                    os.waitpid(ended.si_pid, 0)

    def end(self) -> None:
        """SIGTERM, and later SIGKILL, to all of them. Returns when they have gone."""
        members: set[psutil.Process] = set()
        for number, seconds in (
            (signal.SIGTERM, _KILL_AFTER_SECONDS),
            (signal.SIGKILL, _KILL_SECONDS),
        ):
            deadline, signalled = time.monotonic() + seconds, set[psutil.Process]()
            while (members := self._living(members)) and time.monotonic() < deadline:
                # What starts after SIGTERM may be the agent's way of cleaning up.
                is_due = not signalled or number == signal.SIGKILL
                # Parents first, or a wrapper would see its child die, and carry on.
                for member in sorted(members - signalled, key=_depth) if is_due else ():
                    signalled.add(member)
                    with suppress(psutil.Error):
                        member.send_signal(number)
                time.sleep(_POLL_SECONDS)

    def _living(self, known: set[psutil.Process]) -> set[psutil.Process]:
        found = set(known)
        for child in set(psutil.Process().children()) - self._strangers:
            with suppress(psutil.Error):
                found |= {child, *child.children(recursive=True)}
        return set(filter(_is_alive, found))


def _depth(process: psutil.Process) -> int:
    try:
        return len(process.parents())
    except psutil.Error:
        return 0


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
