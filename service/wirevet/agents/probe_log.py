"""What earlier probes used up, kept in a file so that throttling holds across runs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock

from wirevet.contracts.errors import WirevetError
from wirevet.contracts.model import Level, Throttle
from wirevet.health.throttling import Allowance

FORMAT_VERSION = 1

_FORGET_AFTER_SECONDS = 7 * 24 * 3600


@dataclass
class History:
    allowance: Allowance = field(default_factory=Allowance)
    level: Level = "unknown"
    outcome: str = "not known yet"
    credential: str = ""


class ProbeLog:
    def __init__(self, folder: Path, key: str) -> None:
        self._path = folder / ".wirevet" / "probes.json"
        self._key = key

    def claim(
        self, throttle: Throttle, credential: str, now: float, *, force: bool
    ) -> tuple[float, History]:
        """Take a turn, or else say how many seconds there are to wait."""
        with self._history(now) as history:
            # The backoff is there to spare the provider the same failure again.
            if history.credential != credential:
                history.allowance.note(troubled=False)
            wait = 0 if force else history.allowance.wait(throttle, now)
            if not wait:
                history.allowance.spend(throttle, now)
                history.credential = credential
        return wait, history

    def settle(self, level: Level, outcome: str, now: float) -> None:
        with self._history(now) as history:
            history.level, history.outcome = level, outcome
            history.allowance.note(troubled=level != "green")
            history.allowance.at = now  # a slow failure must not use up its own backoff

    @contextmanager
    def _history(self, now: float) -> Iterator[History]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._path.with_suffix(".lock")):
                histories = self._read(now)
                yield histories.setdefault(self._key, History())
                probes = {key: asdict(each) for key, each in histories.items()}
                draft = self._path.with_suffix(".tmp")
                draft.write_text(json.dumps({"format_version": FORMAT_VERSION, "probes": probes}))
                draft.replace(self._path)
        except OSError as error:
            raise WirevetError(
                f"cannot keep track of probes in {self._path}: {error.strerror}"
            ) from None

    def _read(self, now: float) -> dict[str, History]:
        if not self._path.exists():
            return {}
        try:
            return {
                key: History(**each | {"allowance": Allowance(**each["allowance"])})
                for key, each in json.loads(self._path.read_text())["probes"].items()
                if now - each["allowance"]["at"] < _FORGET_AFTER_SECONDS
            }
        except (ValueError, LookupError, TypeError, AttributeError):
            raise WirevetError(f"{self._path} is damaged; delete it to start afresh") from None
