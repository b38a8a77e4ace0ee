"""Real wirevet processes for benchmarks."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

WIREVET = [sys.executable, "-m", "wirevet"]


@contextmanager
def running_service() -> Iterator[str]:
    command = [*WIREVET, "serve", "--listen", "127.0.0.1:0"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as service,
    ):
        try:
            yield json.loads(service.stdout.readline())["grpc"]
        finally:
            service.terminate()
