"""Rate-limited warnings from background mode."""

import logging
import time

from ._results import Stats
from .verdicts import Verdict

# It has no NullHandler on purpose: a program that never set up logging still sees these on stderr.
_logger = logging.getLogger("wirevet_client")

_QUIET_SECONDS = 30.0


class ThrottledLog:
    def __init__(self, address: str) -> None:
        self._address = address
        self._quiet_until: dict[str, float] = {}

    def warn(self, topic: str, template: str, *args: object, traceback: bool = False) -> None:
        """Logs, unless this topic came up a moment ago."""
        now = time.monotonic()
        if now >= self._quiet_until.get(topic, now):
            self._quiet_until[topic] = now + _QUIET_SECONDS
            _logger.warning(f"wirevet: {template}", *args, exc_info=traceback)

    def dropped(self, count: int, reason: str, detail: object) -> None:
        template = "dropped %d message(s) for %s (%s): %s"
        self.warn(reason, template, count, self._address, reason, detail)

    def not_accepted(self, verdict: Verdict) -> None:
        faults = "; ".join(f"{fault.code}: {fault.message}" for fault in verdict.findings[:3])
        template = "%s %s posted message %d: %s"
        self.warn(verdict.status, template, self._address, verdict.status, verdict.line, faults)

    def log_totals(self, stats: Stats) -> None:
        """Gives the totals that the rate limit may have hidden, if anything went wrong."""
        if stats.spooled:
            template = "wirevet: %d message(s) for %s were left to the spool"
            _logger.warning(template, stats.spooled, self._address)
        if stats.rejected or stats.dropped or (stats.ignored and not stats.accepted):
            _logger.warning(
                "wirevet: of %d message(s) posted to %s, "
                "%d were accepted, %d rejected, %d ignored and %d dropped%s",
                stats.posted,
                self._address,
                stats.accepted,
                stats.rejected,
                stats.ignored,
                stats.dropped,
                "".join(f", {count} as {reason}" for reason, count in stats.drop_reasons.items()),
            )
