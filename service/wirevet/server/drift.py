"""Watching the service's traffic for drift."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from operator import methodcaller
from typing import Any

import structlog

from wirevet.contracts.catalog import Catalog
from wirevet.health.drift import status
from wirevet.health.drift.budget import SampleBudget
from wirevet.health.drift.releases import Backlog, Releases
from wirevet.health.drift.status import ReleaseStatus
from wirevet.health.policy import Policy
from wirevet.health.readings import Reading
from wirevet.model.drift import Change, in_order
from wirevet.server.monitor import Monitor
from wirevet.server.recorder import Recorder
from wirevet.server.refusals import RefusedError
from wirevet.store import drift as stored
from wirevet.store.database import StoreError
from wirevet.store.drift import DriftRow, Key
from wirevet.store.store import PendingWrite
from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean
from wirevet.text.times import timestamp

log = structlog.get_logger()

_TICK_SECONDS = 1
_STATUSES_A_TICK = 200
_LONGEST_WAIT_SECONDS, _ENOUGH_SAMPLES = 4, 64
_PRUNING_SECONDS = 60
_CPU_SHARE, _MOST_CPU_SECONDS = 0.02, 0.5
_ATTEMPTS = 20
_KEYS_A_COMMIT = 16
_MOST_LISTED = 1000
_FAILURE_SHOWN_SECONDS = 15 * 60

_Edit = Callable[[Releases], object]


class DriftWatch:
    """Compares this replica's samples with the store's profiles, and tells the monitor the result.

    No call waits for it. It has a share of the CPU, and past that the samples wait their turn.
    """

    def __init__(
        self, recorder: Recorder, monitor: Monitor, catalog: Catalog, policy: Policy
    ) -> None:
        self._budget = SampleBudget()
        self._recorder, self._monitor = recorder, monitor
        self._backlogs: dict[Key, Backlog] = {}
        self._statuses: stored.Statuses = {}
        self._working = asyncio.Lock()
        self._credit, self._credited_at = float(_MOST_CPU_SECONDS), time.monotonic()
        self.use(catalog, policy)

    def use(self, catalog: Catalog, policy: Policy) -> None:
        self._catalog, self._policy = catalog, policy

    def share(self, source: str, release: str, messages: int) -> float:
        """How much to profile of the messages that are next."""
        return self._budget.share(source, release, messages, time.monotonic())

    def note(self, entry: PendingWrite) -> None:
        """Call it once the entry is recorded, so that a retry's samples are not taken twice."""
        for update in entry.updates:
            if (records := update.records) is None:
                continue
            others = records.counts.rejected + records.counts.ignored
            samples = sum(each.count for each in records.profiles)
            self._budget.settle(entry.source, entry.release, samples, others)
            if (records.profiles or update.ended) and update.contract in self._catalog:
                backlog = self._backlogs.setdefault(Key(entry.source, update.contract), Backlog())
                backlog.add(update, self._catalog[update.contract], entry.release, entry.at)

    async def run(self) -> None:
        pruned_at = time.monotonic()
        while True:
            # With nothing to compare, the cost of a tick is that of looking at every status.
            for _ in range(1 + len(self._statuses) // _STATUSES_A_TICK):
                await asyncio.sleep(_TICK_SECONDS)
                if self._backlogs:
                    break
            self._budget.forget_idle(time.monotonic())
            with suppress(StoreError):  # the recorder reports it
                await self.update(at_once=False)
            if time.monotonic() - pruned_at > _PRUNING_SECONDS and not self._recorder.failure:
                pruned_at = time.monotonic()
                await self._recorder.attempt(self._prune)

    async def update(self, *, at_once: bool = True) -> None:
        """Without `at_once`, a few samples wait for more, since each comparison costs the same."""
        await asyncio.shield(self._update(at_once))

    async def report(self, source: str = "") -> dict[str, Any]:
        await self._update_for(source)
        changes: list[Change] = []
        now, watched = time.time(), []
        for key, each in sorted(self._running(now), key=lambda each: each[0]):
            if source in ("", key.source):
                changes += status.changes_of(each, self._policy.of(key.source), now)
                names = {"release": each.release, "baseline": each.baseline}
                figures = {"samples": each.samples, "last_seen": timestamp(each.seen)}
                watched.append(key._asdict() | names | figures)
        return {
            "changes": [each.to_dict() for each in in_order(changes)[:_MOST_LISTED]],
            "changes_omitted": max(len(changes) - _MOST_LISTED, 0),
            "watched": watched,
        }

    async def accept(self, source: str = "", path: str = "") -> dict[str, Any]:
        """Makes the changes at `path`, or all, part of the baseline."""
        await self._update_for(source)
        accepted: list[Change] = []
        async with self._working:
            for key, running in list(self._running(time.time())):
                wanted = {x.key: x for x, _ in running.changes if path in ("", x.path)}
                if wanted and source in ("", key.source):
                    await self._accept(key, running.release, set(wanted))
                    accepted += wanted.values()
                    log.info("drift_accepted", **key._asdict(), changes=sorted(wanted))
        await self.update()
        return {"accepted": [each.to_dict() for each in in_order(accepted)[:_MOST_LISTED]]}

    async def _update_for(self, source: str) -> None:
        await self._recorder.refresh()
        await self.update()
        known = self._recorder.store.sources
        if source and source not in known:
            hint = did_you_mean(source, known)
            raise RefusedError("NOT_FOUND", f"no source is called {quote(source)}{hint}")

    async def _update(self, at_once: bool) -> None:
        if self._recorder.failure:
            raise StoreError(self._recorder.failure)
        async with self._working:
            earned = (time.monotonic() - self._credited_at) * _CPU_SHARE
            self._credit = min(self._credit + earned, _MOST_CPU_SECONDS)
            self._credited_at = time.monotonic()
            due = [key for key, each in self._backlogs.items() if at_once or _is_due(each)]
            while due and self._credit > 0:
                keys, due = due[:_KEYS_A_COMMIT], due[_KEYS_A_COMMIT:]
                await self._observe({key: self._backlogs.pop(key) for key in keys})
            read = partial(stored.statuses, known=self._statuses)
            self._statuses = await self._recorder.browse(read)
            self._monitor.show_drift(self._readings(time.time()))

    async def _observe(self, backlogs: dict[Key, Backlog]) -> None:
        edits: dict[Key, _Edit] = {}
        for key, backlog in backlogs.items():
            contract, policy = self._catalog.find(key.contract), self._policy.of(key.source)
            # The source may be past the limit, or forgotten.
            if contract and key.source in self._recorder.store.sources:
                matters = partial(status.matters, policy)
                edits[key] = methodcaller("observe", backlog, contract, matters)
        for key, result in (await self._edit(edits)).items():
            if isinstance(result, Exception):
                log.error("drift_failed", **key._asdict(), exc_info=result)
                reason = (
                    f"the samples of {quote(key.source)} could not be compared; the log says why"
                )
                self._monitor.own.report("drift_health", "amber", reason, _FAILURE_SHOWN_SECONDS)
            elif not result:
                backlogs[key].then(self._backlogs.get(key, Backlog()))
                self._backlogs[key] = backlogs[key]

    async def _accept(self, key: Key, release: str, changes: set[str]) -> None:
        def accept(releases: Releases) -> None:
            releases.accept(lambda each: each.release == release and each.key in changes)

        for _ in range(_ATTEMPTS):
            result = (await self._edit({key: accept}))[key]
            if isinstance(result, Exception):
                raise result
            if result:
                return
            await asyncio.sleep(0.05)
        raise RefusedError("UNAVAILABLE", "another replica holds the baseline; try again")

    async def _edit(self, edits: dict[Key, _Edit]) -> dict[Key, bool | Exception]:
        """One commit for all. For each: its failure, or False if another replica came between."""
        store = self._recorder.store
        before = await self._recorder.browse(lambda db: {k: stored.load(db, k) for k in edits})
        results: dict[Key, bool | Exception] = {}
        after: dict[Key, DriftRow] = {}

        def compute() -> None:
            started = time.thread_time()
            for key, edit in edits.items():
                try:
                    edit(releases := before[key].releases())
                    if (row := DriftRow.of(key, releases)).at:
                        after[key] = row
                    results[key] = key not in after
                except Exception as error:
                    results[key] = error
            self._credit -= time.thread_time() - started

        def save() -> None:
            with store.alone(stored.LOCK) as is_ours:
                saved = {
                    key: is_ours and stored.save(store.database, key, before[key].revision, row)
                    for key, row in after.items()
                }
            results.update(saved)

        await asyncio.to_thread(compute)
        if after:
            await self._recorder.attempt(save)
        return results

    def _prune(self) -> None:
        store = self._recorder.store
        with store.alone(stored.LOCK) as is_ours:
            if is_ours and (lost := stored.prune(store.database, store.retention, time.time())):
                log.warning("baselines_dropped", count=len(lost), reason="the store is too small")

    def _running(self, now: float) -> Iterator[tuple[Key, ReleaseStatus]]:
        for key, (_, statuses) in self._statuses.items():
            if self._policy.of(key.source).drift:
                for each in status.running(statuses, now):
                    if not self._policy.retired(key.source, each.seen, now):
                        yield key, each

    def _readings(self, now: float) -> dict[str, Reading]:
        found: dict[str, tuple[list[Change], float]] = {}
        for (source, _), each in self._running(now):
            changes, at = found.get(source, ([], 0))
            changes += status.changes_of(each, self._policy.of(source), now)
            found[source] = changes, max(at, each.seen)
        return {name: x for name, each in found.items() if (x := status.reading(*each))}


def _is_due(backlog: Backlog) -> bool:
    has_waited = abs(time.time() - backlog.samples[0].began) > _LONGEST_WAIT_SECONDS
    return has_waited or backlog.count >= _ENOUGH_SAMPLES
