"""The history of earlier probes, kept in a file so that throttling holds across runs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from wirevet.contracts.compiled import Throttle
from wirevet.health.throttling import Allowance
from wirevet.model.errors import WirevetError
from wirevet.model.health import Level

FORMAT_VERSION = 1

_FORGET_AFTER_SECONDS = 7 * 24 * 3600


@dataclass
class ProbeHistory:
    allowance: Allowance = field(default_factory=Allowance)
    level: Level = "unknown"
    outcome: str = "not known yet"
    credential: str = ""


class ProbeLog:
    """The rate is shared by all that probe for one source; the backoff is each command's own."""

    def __init__(self, folder: Path, source: object, command: object) -> None:
        self._path = folder / ".wirevet" / "probes.json"
        # Digests, since a command line may hold a key.
        self._keys = [
            sha256(ascii(each).encode()).hexdigest() for each in (source, (source, command))
        ]

    def claim(
        self, throttle: Throttle, credential: str, now: float, *, force: bool
    ) -> tuple[float, ProbeHistory]:
        """Reserve a probe. Returns the seconds to wait (0 if reserved), and the history."""
        with self._histories(now) as (shared, own):
            # A new credential may fix the failure, so it ends the backoff.
            if own.credential != credential:
                own.allowance.note(degraded=False)
            allowances = (shared.allowance, own.allowance)
            wait = 0 if force else max(each.wait(throttle, now) for each in allowances)
            if not wait:
                own.credential = credential
                for allowance in allowances:
                    allowance.spend(throttle, now)
        return wait, own

    def settle(self, level: Level, outcome: str, now: float) -> None:
        with self._histories(now) as (_, own):
            own.level, own.outcome = level, outcome
            own.allowance.note(degraded=level != "green")
            own.allowance.at = now  # a slow failure must not use up its own backoff

    @contextmanager
    def _histories(self, now: float) -> Iterator[list[ProbeHistory]]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._path.with_suffix(".lock")):
                histories = self._read(now)
                yield [histories.setdefault(key, ProbeHistory()) for key in self._keys]
                probes = {key: asdict(each) for key, each in histories.items()}
                draft = self._path.with_suffix(".tmp")
                draft.write_text(json.dumps({"format_version": FORMAT_VERSION, "probes": probes}))
                draft.replace(self._path)
        except OSError as error:
            problem = f"cannot keep track of probes in {self._path}: {error.strerror}"
            raise WirevetError(problem) from None

    def _read(self, now: float) -> dict[str, ProbeHistory]:
        if not self._path.exists():
            return {}
        try:
            return {
                key: ProbeHistory(**each | {"allowance": Allowance(**each["allowance"])})
                for key, each in json.loads(self._path.read_text())["probes"].items()
                if now - each["allowance"]["at"] < _FORGET_AFTER_SECONDS
            }
        except (ValueError, LookupError, TypeError, AttributeError):
            raise WirevetError(f"{self._path} is damaged; delete it to start afresh") from None
