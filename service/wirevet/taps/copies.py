"""Listeners that take a copy of the stream elsewhere: to a file, or to a service."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from wirevet.model.ending import Ending
from wirevet.model.errors import WirevetError
from wirevet.taps.listeners import Listener
from wirevet.text.secrets import mask_secrets

if TYPE_CHECKING:
    from wirevet_client import Client, Stream

# An agent's exit is not held up for long by a service that does not answer.
SERVICE_TIMEOUT_SECONDS = 3
_MAX_HELD_BYTES = 64 * 1024


class FileRecorder(Listener):
    """Writes the stream to a file. It also masks whatever looks like a key, as findings do."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._held = b""

    def start(self) -> None:
        with self._writing():
            self._file = self._path.open("wb")

    def data(self, data: bytes) -> None:
        data = self._held + data
        cut = max(data.rfind(b"\n"), data.rfind(b",")) + 1  # neither is ever part of a key
        if len(data) - cut > _MAX_HELD_BYTES:
            cut = len(data)
        self._held = data[cut:]
        self._write(data[:cut])

    def end(self, ending: Ending) -> None:
        self._write(self._held)
        with self._writing():
            self._file.close()

    def _write(self, data: bytes) -> None:
        with self._writing():
            self._file.write(mask_secrets(data.decode("latin-1")).encode("latin-1"))
            self._file.flush()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WirevetError(f"cannot record to {self._path}: {error.strerror}") from None


class Forwarder(Listener):
    """Sends the stream to a service."""

    def __init__(self, connect: Callable[..., "Client"], contract: str | None) -> None:
        self._connect = connect
        self._contract = contract

    def start(self) -> None:
        with self._calling():
            self._client = self._connect(timeout=SERVICE_TIMEOUT_SECONDS)
            self._stream = self._client.stream(self._contract, on_verdict=lambda _: None)

    def data(self, data: bytes) -> None:
        with self._calling():
            self._stream.write(data)

    def stall(self, silent_seconds: float, *, one_shot: bool) -> None:
        with self._calling():
            self._stream.stall(silent_seconds, one_shot=one_shot)

    def end(self, ending: Ending) -> None:
        with self._calling(), self._client:
            end_stream(self._stream, ending)

    @contextmanager
    def _calling(self) -> Iterator[None]:
        from wirevet_client import ClientError  # slow, so not before the agent is running

        try:
            yield
        except ClientError as error:
            raise WirevetError(f"{error} This run is not fully reported to it.") from None


def end_stream(stream: "Stream", ending: Ending) -> None:
    """Tell the service how the run ended, and wait until it has recorded that."""
    fields = vars(ending).copy()
    del fields["silent_seconds"], fields["one_shot"]  # those are of a stall
    is_whole, stderr = fields.pop("ending") == "finished", fields.pop("stderr") or ""
    stream.end(cut_off=not is_whole, stderr_tail=stderr.encode(), **fields)
