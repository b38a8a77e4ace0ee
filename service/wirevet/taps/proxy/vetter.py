"""The thread that vets copies of the traffic, so that it can neither delay nor harm the relay."""

import itertools
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.model.ending import Ending
from wirevet.taps.proxy.destinations import Destination
from wirevet.taps.proxy.log import log_problem
from wirevet.taps.proxy.own_events import OwnEvents

MAX_BACKLOG_BYTES = 64 * 1024 * 1024
_STEP_BYTES = 200  # what a queued step takes, beside its data
_SECONDS_BETWEEN_ROUNDS = 0.05


@dataclass(frozen=True)
class VettingSettings:
    catalog: Catalog
    contract: str | None
    options: Options
    idle_seconds: float
    convert_to: int | None


class Check:
    """The vetting of one reply or connection. Only the vetting thread calls these methods."""

    def __init__(self, vetter: "Vetter", kind: str) -> None:
        self.label = f"{kind} {next(vetter.numbers)}"
        self.is_abandoned = False
        """No more steps are queued for it."""
        self.is_over = False
        """No more of its queued steps are run."""

    def tick(self) -> None:
        """Called in every round until the end."""

    def end(self, ending: Ending) -> None: ...

    def abandon(self) -> None:
        """Called in place of `end`, once something has been missed."""


class Vetter:
    """Runs the steps that the relay queues, in their order, and contains their errors."""

    def __init__(self, settings: VettingSettings, destination: Destination) -> None:
        self.settings = settings
        self.selector = settings.catalog.choose(settings.contract)
        self.destination = destination
        self.own = OwnEvents(settings.catalog, destination)
        self.numbers = itertools.count(1)
        self._steps: deque[tuple[Check, Callable[..., None], tuple[Any, ...], int]] = deque()
        self._offered = self._taken = 0
        self._open: dict[Check, None] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="vetting", daemon=True)

    def warm_up(self) -> None:
        """Compile what the traffic is likely to need, since compiling would hold up the relay."""
        selector = self.selector
        selector.detect({})
        wanted = {"request", "versioned"}
        likely = [e.contract for e in selector.candidates if wanted & e.definition.data.keys()]
        for contract in [selector.contract] if selector.contract else likely:
            is_stream = "request" in contract.definition.data
            contract.program.routine("check_in_stream" if is_stream else "check_alone")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        self.destination.close()

    @property
    def is_behind(self) -> bool:
        """Whether the queue has no room for more data."""
        return self._offered - self._taken > MAX_BACKLOG_BYTES

    def submit(self, check: Check, step: Callable[..., None], *arguments: Any) -> None:
        if check.is_abandoned:
            return
        if self.is_behind and any(type(each) is bytes for each in arguments):
            check.is_abandoned = True
            step, arguments = self._give_up, (check, "it outran the vetting")
        size = _STEP_BYTES + sum(len(each) for each in arguments if type(each) is bytes)
        self._offered += size
        self._steps.append((check, step, arguments, size))

    def end(self, check: Check, ending: Ending) -> None:
        self.submit(check, self._end, check, ending)

    def _end(self, check: Check, ending: Ending) -> None:
        check.end(ending)
        check.is_over = True
        del self._open[check]

    def _run(self) -> None:
        while not self._stopping.wait(_SECONDS_BETWEEN_ROUNDS):
            self._round()
        self._round()

    def _round(self) -> None:
        for _ in range(len(self._steps)):
            check, step, arguments, size = self._steps.popleft()
            if not check.is_over:
                self._open[check] = None
                self._guarded(check, step, *arguments)
            self._taken += size
        for check in list(self._open):
            self._guarded(check, check.tick)
        try:
            self.destination.tick()
        except Exception as error:
            log_problem(f"cannot report health: {type(error).__name__}")

    def _guarded(self, check: Check, step: Callable[..., None], *arguments: Any) -> None:
        try:
            step(*arguments)
        except BaseException as error:  # a panic in Rust is no Exception
            # The text of an unforeseen error could quote the traffic, so it is not shown.
            self._give_up(check, f"vetting failed with {type(error).__name__}")

    def _give_up(self, check: Check, why: str) -> None:
        check.is_abandoned = check.is_over = True
        self._open.pop(check, None)
        log_problem(f"some traffic has passed unchecked: {why}")
        try:
            check.abandon()
        except Exception as error:
            log_problem(f"cannot report health: {type(error).__name__}")
