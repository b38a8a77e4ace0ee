"""A real `wirevet serve` process for one test."""

import json
import os
import select
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
import tomlkit

from wirevet._settings import FILE_NAME
from wirevet.testing._project import PytestProject
from wirevet_client import Client

_TIMEOUT_SECONDS = 60
# The settings that decide verdicts and health. The others may name a real store, sink or port.
_INHERITED_SETTINGS = ("override", "sources", "max_message_bytes")


class Service:
    """A `wirevet serve` process in a temporary folder: the `wirevet_service` fixture."""

    address: str
    """HOST:PORT, for a producer in any language."""
    folder: Path
    """Its temporary working directory, which holds all that it writes."""
    sink: Path
    """The Markdown file that it keeps health in."""

    def __init__(self, project: PytestProject, folder: Path) -> None:
        self.folder = folder
        self.sink = folder / "health.md"
        self._log = folder / "serve.log"
        self._clients: list[Client] = []
        settings = folder / FILE_NAME
        kept = {k: v for k, v in project.settings.data.items() if k in _INHERITED_SETTINGS}
        settings.write_text(tomlkit.dumps(kept), "utf-8")
        environment = {k: v for k, v in os.environ.items() if not k.startswith("WIREVET_")}
        command = [sys.executable, "-m", "wirevet", "serve", "--listen", "127.0.0.1:0"]
        command += [f"--sink={self.sink}", f"--config={settings}"]
        command += [f"--contracts={each}" for each in project.contracts]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=folder,
                env=environment,
            )
        try:
            self.address = self._await_address()
        except BaseException:
            self.stop()
            raise

    def client(self, **settings: Any) -> Client:
        """Takes the settings of `Client`, such as `source` and `contract`. It is closed for you."""
        self._clients.append(Client(self.address, **settings))
        return self._clients[-1]

    def health(self) -> dict[str, Any]:
        """Flush its clients, then return the service's health."""
        if not all(each.flush(timeout=_TIMEOUT_SECONDS) for each in self._clients):
            pytest.fail("the service did not acknowledge every posted message", pytrace=False)
        with Client(self.address) as client:
            return client.health()

    def stop(self) -> None:
        """Closes its clients and ends the process. The fixture calls it."""
        while self._clients:
            self._clients.pop().close()
        self._process.terminate()
        try:
            self._process.wait(_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        if self._process.stdout:
            self._process.stdout.close()

    def _await_address(self) -> str:
        out = self._process.stdout
        if out and select.select([out], [], [], _TIMEOUT_SECONDS)[0] and (line := out.readline()):
            return str(json.loads(line)["grpc"])
        log = self._log.read_text(errors="replace").strip()
        pytest.fail(f"wirevet serve did not start: {log or 'it printed nothing'}", pytrace=False)
