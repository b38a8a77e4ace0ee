"""Checking the inputs of `check` in several processes, with the same output in the same order.

A small input goes to a worker whole. A large one is read here, and its lines go to the workers in
blocks if its contract does not follow their order.
"""

import mmap
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from itertools import chain, cycle
from typing import Any

from wirevet.cli.checking import finish
from wirevet.cli.inputs import Inputs
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.selector import ContractSelector
from wirevet.engine import parallel
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.inputs.compression import PIECE_BYTES
from wirevet.model.ending import Ending
from wirevet.model.errors import WirevetError
from wirevet.model.summary import SummaryUpdate
from wirevet.reports.report import Report

SMALL_INPUT_BYTES = 2 * 1024 * 1024
BLOCK_BYTES = 512 * 1024
_SLOT_BYTES = BLOCK_BYTES + PIECE_BYTES

_session_arguments: tuple[ContractSelector, Options]
"""Compiled contracts cannot be sent to a process, so workers inherit them by forking."""
_slots: list[mmap.mmap]
"""Memory shared with the workers, which carries a block several times faster than a pipe."""


def check_each(
    inputs: Inputs, selector: ContractSelector, options: Options, report: Report, jobs: int
) -> Iterator[list[SummaryUpdate]]:
    global _session_arguments, _slots
    _session_arguments, ahead = (selector, options), 2 * jobs
    _slots = [mmap.mmap(-1, _SLOT_BYTES) for _ in range(ahead + 1)]
    context = multiprocessing.get_context("fork")
    try:
        with ProcessPoolExecutor(jobs, context, _start_worker) as pool:
            pool.submit(int)  # forks now, before a progress bar has a thread
            yield from _Scheduler(pool, ahead, inputs, report).check_each()
    except BrokenExecutor:
        raise WirevetError("a worker process was killed; try again without --jobs") from None


class _Scheduler:
    """Hands inputs and blocks to the workers, and reports their results in input order."""

    def __init__(
        self, pool: ProcessPoolExecutor, ahead: int, inputs: Inputs, report: Report
    ) -> None:
        self._pool = pool
        self._ahead = ahead
        self._inputs = inputs
        self._report = report
        self._small: deque[tuple[str, Future[Any]]] = deque()
        self._blocks: deque[Future[parallel.PartialResult]] = deque()

    def check_each(self) -> Iterator[list[SummaryUpdate]]:
        for file, pieces in self._inputs:
            try:
                head, is_all = _head(pieces)
            except WirevetError:  # the inputs before it are still reported
                yield from self._collect_small(0)
                raise
            if is_all and not self._inputs.failure:
                self._small.append((file, self._pool.submit(_check_whole, head, time.time())))
                yield from self._collect_small(self._ahead)
            else:
                yield from self._collect_small(0)
                yield self._check_large(file, chain(head, pieces))
        yield from self._collect_small(0)

    def _collect_small(self, leaving: int) -> Iterator[list[SummaryUpdate]]:
        while len(self._small) > leaving:
            file, outcome = self._small.popleft()
            verdicts, whole, updates = outcome.result()
            self._report.messages(file, parallel.unpack(verdicts))
            self._report.stream(file, whole)
            yield updates

    def _check_large(self, file: str, pieces: Iterator[bytes]) -> list[SummaryUpdate]:
        session, turns = Session(*_session_arguments), cycle(range(len(_slots)))
        for block in _blocks(pieces):
            if len(block) <= _SLOT_BYTES and (block_start := session.split(block)):
                _slots[slot := next(turns)][: len(block)] = block
                # The time is taken here, so that a later line is never the older one.
                task = (*block_start, slot, len(block), time.time())
                self._blocks.append(self._pool.submit(_check_lines, *task))
                self._collect_blocks(file, session, self._ahead)
            else:
                self._collect_blocks(file, session, 0)
                self._report.messages(file, session.feed(block, time.time()))
        self._collect_blocks(file, session, 0)
        return finish(session, file, self._inputs, self._report)

    def _collect_blocks(self, file: str, session: Session, leaving: int) -> None:
        while len(self._blocks) > leaving:
            self._report.messages(file, session.merge(self._blocks.popleft().result()))


def _head(pieces: Iterator[bytes]) -> tuple[list[bytes], bool]:
    """The first chunks, and whether they are the whole input."""
    head, size = [], 0
    for piece in pieces:
        head.append(piece)
        if (size := size + len(piece)) > SMALL_INPUT_BYTES:
            return head, False
    return head, True


def _blocks(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """The same bytes, cut at line ends where there are any."""
    held: list[bytes] = []
    size = 0
    for piece in pieces:
        if (size := size + len(piece)) < BLOCK_BYTES:
            held.append(piece)
            continue
        end = piece.rfind(b"\n") + 1 or len(piece)
        yield b"".join([*held, piece[:end]])
        held, size = [piece[end:]], len(piece) - end
    yield b"".join(held)


def _contract(name: str) -> CompiledContract:
    contract = _session_arguments[0].find(name)
    assert contract
    return contract


def _start_worker() -> None:
    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to report
    threading.Thread(target=follow_parent, daemon=True).start()


def _check_lines(
    contract: str, first_line: int, slot: int, size: int, now: float
) -> parallel.PartialResult:
    lines = _slots[slot][:size]
    return parallel.check_lines(_contract(contract), _session_arguments[1], lines, first_line, now)


def _check_whole(pieces: list[bytes], now: float) -> Any:
    session = Session(*_session_arguments)
    verdicts = [each for piece in pieces for each in parallel.pack(session.feed(piece, now))]
    rest, whole = session.finish(Ending(), now)
    return verdicts + parallel.pack(rest), whole, session.take_updates()
