"""Giving up in time. Only a process can be stopped inside a regular expression or a validator."""

import multiprocessing
import signal
import sys
from collections.abc import Callable

from wirevet.compat.direction import Answer
from wirevet.text.numbers import shortest
from wirevet.text.quoting import excerpt

_RECURSION_LIMIT = 5000
_LONGEST_WAIT = 1_000_000


def within(seconds: float, work: Callable[[], Answer]) -> Answer:
    context = multiprocessing.get_context("fork")  # compiled contracts cannot be pickled
    receiver, sender = context.Pipe(duplex=False)
    seconds = min(_LONGEST_WAIT, seconds)

    def run() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(int(seconds) + 2)  # in case the parent is killed first
        sys.setrecursionlimit(_RECURSION_LIMIT)
        try:
            sender.send(work())
        except Exception as error:
            sender.send(Answer("unknown", reason=f"the search failed: {excerpt(repr(error))}"))

    process = context.Process(target=run)
    process.start()
    sender.close()
    try:
        if receiver.poll(seconds):
            answer: Answer = receiver.recv()
            return answer
        return Answer("unknown", reason=f"no answer in {shortest(seconds)} s; raise --timeout")
    except EOFError:
        return Answer("unknown", reason="the search ran out of memory or stack")
    finally:
        process.kill()
        process.join()
        receiver.close()
