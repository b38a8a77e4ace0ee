"""Running a search in a child process, since only a process can be stopped mid-regex."""

import multiprocessing
import signal
import sys
from collections.abc import Callable

from wirevet.compat.direction import DirectionResult
from wirevet.text.numbers import shortest
from wirevet.text.quoting import excerpt

_RECURSION_LIMIT = 5000
_MAX_SECONDS = 1_000_000


def within(seconds: float, work: Callable[[], DirectionResult]) -> DirectionResult:
    context = multiprocessing.get_context("fork")  # compiled contracts cannot be pickled
    receiver, sender = context.Pipe(duplex=False)
    seconds = min(_MAX_SECONDS, seconds)

    def run() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(int(seconds) + 2)  # in case the parent is killed first
        sys.setrecursionlimit(_RECURSION_LIMIT)
        try:
            sender.send(work())
        except Exception as error:
            sender.send(
                DirectionResult("unknown", reason=f"the search failed: {excerpt(repr(error))}")
            )

    process = context.Process(target=run)
    process.start()
    sender.close()
    try:
        if receiver.poll(seconds):
            answer: DirectionResult = receiver.recv()
            return answer
        return DirectionResult(
            "unknown", reason=f"no answer in {shortest(seconds)} s; raise --timeout"
        )
    except EOFError:
        return DirectionResult("unknown", reason="the search ran out of memory or stack")
    finally:
        process.kill()
        process.join()
        receiver.close()
