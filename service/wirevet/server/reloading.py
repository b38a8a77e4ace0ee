"""Putting contracts, settings and tokens in force when their files change."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import structlog

from wirevet._settings import Settings
from wirevet.contracts.catalog import Catalog
from wirevet.health.policy import Policy
from wirevet.model.errors import WirevetError
from wirevet.server.monitor import Monitor
from wirevet.server.tokens import Tokens

log = structlog.get_logger()

_POLL_SECONDS = 0.5
_PATTERNS = [f"{'*/' * depth}*.{suffix}" for depth in range(3) for suffix in ("toml", "json")]


class Project:
    """The files that say what is checked, and how it is judged."""

    def __init__(self, settings_file: Path, folders: Sequence[Path]) -> None:
        self._settings_file = settings_file
        self._folders = folders
        self._loaded: object = None

    def load(self) -> tuple[Catalog, Policy]:
        """Everything is compiled now, so that no call waits for it or meets a mistake."""
        self._loaded = self._fingerprint()
        exists = self._settings_file.exists()
        settings = Settings.load(self._settings_file) if exists else Settings()
        catalog = settings.catalog(self._folders)
        for entry in map(catalog.entry, catalog.names):
            _ = entry.contract, entry.detect, entry.guess
        return catalog, settings.policy

    async def keep_in_force(self, monitor: Monitor) -> None:
        """Until the monitor stops. A broken edit leaves the old contracts in force."""
        while not monitor.stopping:
            await asyncio.sleep(_POLL_SECONDS)
            if await asyncio.to_thread(self._fingerprint) == self._loaded:
                continue
            try:
                catalog, policy = await asyncio.to_thread(self.load)
            except (WirevetError, OSError) as error:
                log.error("reload_failed", reason=str(error), in_force="the earlier contracts")
                reason = f"the earlier contracts stay in force: {error}"
                monitor.own.report("contract_reload", "amber", reason)
            else:
                monitor.enforce(catalog, policy)
                monitor.own.clear("contract_reload")
                log.info("contracts_reloaded", contracts=catalog.own_names)

    def _fingerprint(self) -> object:
        stamps = {}
        with suppress(OSError):  # a folder in mid-change; the next look differs again
            folders = [each.parent if each.is_file() else each for each in self._folders]
            paths = [path for each in folders for glob in _PATTERNS for path in each.glob(glob)]
            for path in (self._settings_file, *paths):
                if path.is_file() and not path.name.endswith(".wirevet.json"):  # not the sink's
                    stamps[path] = _stamp(path)
        return stamps


async def keep_tokens_in_force(tokens: Tokens, monitor: Monitor) -> None:
    """Until the monitor stops. The file must be at rest, or half of it would lock callers out."""
    loaded = seen = None
    while not monitor.stopping:
        await asyncio.sleep(_POLL_SECONDS)
        if not tokens.file:
            continue
        before, seen = seen, await asyncio.to_thread(_stamp, tokens.file)
        if seen != before or seen == loaded:
            continue
        try:
            await asyncio.to_thread(tokens.load)
        except WirevetError as error:
            log.error("reload_failed", reason=str(error), in_force="the earlier tokens")
            reason = f"the earlier tokens stay in force: {error}"
            monitor.own.report("token_reload", "amber", reason)
        else:
            monitor.own.clear("token_reload")
            if loaded is not None:
                log.info("tokens_reloaded")
        loaded = seen


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
