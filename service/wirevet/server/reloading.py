"""Loading contracts, settings, tokens and certificates again when their files change."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import structlog

from wirevet._settings import Settings
from wirevet._stamps import Stamp, stamp
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.loading.folders import holds_no_contract
from wirevet.health.policy import Policy
from wirevet.model.errors import WirevetError
from wirevet.server.notify.settings import NotifySettings
from wirevet.server.own_health import OwnHealth

log = structlog.get_logger()

_POLL_SECONDS = 0.5
_PATTERNS = [f"{'*/' * depth}*.{suffix}" for depth in range(3) for suffix in ("toml", "json")]

_Loaded = TypeVar("_Loaded", covariant=True)


class Loadable(Protocol[_Loaded]):
    def files(self) -> Iterable[Path]: ...

    def load(self) -> _Loaded:
        """If it raises, it has changed nothing."""


class Project:
    """The user's contracts and settings."""

    def __init__(self, settings_file: Path, folders: Sequence[Path]) -> None:
        self._settings_file = settings_file
        self._folders = folders
        self._filled: list[Path] = []

    def files(self) -> list[Path]:
        paths = [self._settings_file]
        with suppress(OSError):  # a folder in mid-change; the next poll differs again
            folders = [each.parent if each.is_file() else each for each in self._folders]
            paths += [path for each in folders for glob in _PATTERNS for path in each.glob(glob)]
        return [each for each in paths if not each.name.endswith(".wirevet.json")]  # the sink's

    def load(self) -> tuple[Catalog, Policy, NotifySettings]:
        """Everything is compiled now, so that no call waits for it or meets an error in it."""
        exists = self._settings_file.exists()
        settings = Settings.load(self._settings_file) if exists else Settings()
        # A folder may start empty. One that loses its contracts is a fault, as in a bad deployment.
        filled = [x for x in self._folders if x in self._filled or not holds_no_contract(x)]
        catalog = settings.catalog(filled)
        for entry in map(catalog.entry, catalog.names):
            _ = entry.contract, entry.detect, entry.guess
            for note in entry.contract.notes:
                log.warning("contract_warning", contract=entry.contract.name, problem=note)
        self._filled = filled
        return catalog, settings.policy, NotifySettings.of(settings)


class Watched(Generic[_Loaded]):
    """Something that is loaded from files: once now, and again when they have changed."""

    def __init__(self, noun: str, loadable: Loadable[_Loaded]) -> None:
        """`noun` names its indicator, such as `token_reload`, and its log events."""
        self.noun = noun
        self.on_reload: Callable[[], None] = lambda: None
        self._loadable = loadable
        self._seen = self._tried = self._stamps()
        self.value = loadable.load()

    def is_due(self) -> bool:
        """Only if two polls agree: a half-written file, or a key without its certificate, waits."""
        before, self._seen = self._seen, self._stamps()
        return self._seen == before != self._tried

    def reload(self) -> None:
        self._tried = self._seen
        self.value = self._loadable.load()

    def _stamps(self) -> dict[Path, Stamp]:
        return {path: stamp(path) for path in self._loadable.files()}


async def keep_loaded(watched: Sequence[Watched[Any]], own: OwnHealth) -> None:
    """After a broken edit the earlier version stays in force, and an indicator says so."""
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        for each in await asyncio.to_thread(lambda: [x for x in watched if x.is_due()]):
            earlier = f"the earlier {each.noun}s"
            try:
                await asyncio.to_thread(each.reload)
            except (WirevetError, OSError) as error:
                log.error("reload_failed", reason=str(error), in_force=earlier)
                own.report(f"{each.noun}_reload", "amber", f"{earlier} stay in force: {error}")
            else:
                each.on_reload()
                own.clear(f"{each.noun}_reload")
                log.info(f"{each.noun}s_reloaded")
