"""Listeners that take a copy of the stream elsewhere: to a file, or to a service."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wirevet.agents.listeners import Listener
from wirevet.contracts.errors import WirevetError
from wirevet.engine.run import Ending

# An agent's exit is not held up for long by a service that does not answer.
_SERVICE_TIMEOUT_SECONDS = 3


class Recorder(Listener):
    def __init__(self, path: Path) -> None:
        self._path = path

    def start(self) -> None:
        with self._writing():
            self._file = self._path.open("wb")

    def data(self, data: bytes) -> None:
        with self._writing():
            self._file.write(data)
            self._file.flush()

    def end(self, ending: Ending) -> None:
        with self._writing():
            self._file.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WirevetError(f"cannot record to {self._path}: {error.strerror}") from None


class Forwarder(Listener):
    def __init__(self, address: str, source: str, contract: str | None) -> None:
        self._address = address
        self._source = source
        self._contract = contract

    def start(self) -> None:
        from wirevet_client import Client  # slow to import, so not before the agent is running

        with self._calling():
            self._client = Client(
                self._address, source=self._source, timeout=_SERVICE_TIMEOUT_SECONDS
            )
            self._stream = self._client.stream(self._contract, on_verdict=lambda _: None)

    def data(self, data: bytes) -> None:
        with self._calling():
            self._stream.write(data)

    def stall(self, silent_seconds: float) -> None:
        with self._calling():
            self._stream.stall(silent_seconds)

    def end(self, ending: Ending) -> None:
        with self._calling(), self._client:
            self._stream.end(
                cut_off=ending.ending != "finished",
                exit_code=ending.exit_code,
                signal=ending.signal,
                stderr_tail=(ending.stderr or "").encode(),
                first_chunk_seconds=ending.first_chunk_seconds,
                duration_seconds=ending.duration_seconds,
                credential=ending.credential,
            )

    @contextmanager
    def _calling(self) -> Iterator[None]:
        from wirevet_client import ClientError

        try:
            yield
        except ClientError as error:
            raise WirevetError(f"{error} This run is not fully reported to it.") from None
