"""Profiling a whole input, to compare it with another."""

import random
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.selector import ContractSelector, unbound
from wirevet.engine.options import Options
from wirevet.engine.profiling import Profiler
from wirevet.engine.session import Session
from wirevet.model.ending import Ending
from wirevet.model.profile import Field
from wirevet.model.verdicts import Finding, Verdict


class InputProfile:
    """The profile of every readable message of one input, by status. It is the same each time."""

    def __init__(self, selector: ContractSelector, pieces: Iterable[bytes], max_bytes: int) -> None:
        self._profilers: dict[str, Profiler] = {}
        session = Session(selector, Options(max_bytes, inspectors=(self._note,)))
        for piece in pieces:
            session.feed(piece, 0)
        _, self.whole = session.finish(Ending(), 0)
        self.contract = session.contract or unbound()
        self.readable = Counter({k: each.profile.count for k, each in self._profilers.items()})

    def of(self, statuses: Collection[str]) -> Field:
        return Field.total([v.profile for k, v in self._profilers.items() if k in statuses])

    def _note(
        self, contract: CompiledContract, raw: bytes, message: Any, verdict: Verdict
    ) -> list[Finding]:
        if verdict.status not in self._profilers:
            self._profilers[verdict.status] = Profiler(contract, random.Random(0))
        self._profilers[verdict.status].add(message, verdict.values)
        return []
