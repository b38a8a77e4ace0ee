"""What this process has recorded and refused since it started."""

import time
from collections import Counter

import structlog

from wirevet.health.policy import SHARED_SOURCE
from wirevet.server.refusals import RefusedError
from wirevet.store.rows import STATUSES
from wirevet.store.store import PendingWrite
from wirevet.text.quoting import printable

log = structlog.get_logger()

MAX_SOURCE_LABELS = 100

_LOG_SECONDS = 60
_MOST_VERSION_SERIES = 500


class Meter:
    def __init__(self) -> None:
        self.messages: Counter[tuple[str, str, str]] = Counter()
        """By source, contract and status."""
        self.findings: Counter[tuple[str, str]] = Counter()
        """By contract and code."""
        self.versions: dict[tuple[str, str, str, str], tuple[int, float]] = {}
        """By contract, version, source and release: the messages, and when the last came."""
        self.refusals: Counter[tuple[str]] = Counter()
        """By reason."""
        self._labels: dict[str, str] = {}
        self._quiet_until: dict[str, float] = {}

    def label(self, source: str) -> str:
        """Producers choose their names, so only the first few get a label of their own."""
        if source not in self._labels and len(self._labels) < MAX_SOURCE_LABELS:
            self._labels[source] = printable(source)
        return self._labels.get(source, SHARED_SOURCE)

    def recorded(self, entry: PendingWrite) -> None:
        source = self.label(entry.source)
        for update in entry.updates:
            if records := update.records:
                contract = update.contract
                for status in STATUSES:
                    self.messages[source, contract, status] += getattr(records.counts, status)
                for code, count in records.findings.items():
                    self.findings[contract, code] += count
                rejected = Counter(each.verdict.version for each in records.rejections)
                for version, count in (*records.versions.items(), *rejected.items()):
                    if version:
                        key = (contract, str(version), source, entry.release)
                        self.versions[key] = self.versions.pop(key, (0,))[0] + count, entry.at
        while len(self.versions) > _MOST_VERSION_SERIES:
            del self.versions[next(iter(self.versions))]

    def refused(self, error: RefusedError, peer: str | None) -> None:
        """Few are logged, so that a caller who is kept out cannot fill the disk."""
        self.refusals[error.reason,] += 1
        if (now := time.monotonic()) >= self._quiet_until.get(error.reason, 0):
            self._quiet_until[error.reason] = now + _LOG_SECONDS
            total = self.refusals[error.reason,]
            log.warning("refused", status=error.reason, reason=str(error), peer=peer, total=total)
