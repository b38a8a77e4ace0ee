"""Real processes for benchmarks, and what they cost."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

WIREVET = [Path(sys.executable).with_name("wirevet")]

# An installed package has its bytecode, so a checkout must be allowed to write it.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


class Usage(NamedTuple):
    cpu: float
    """Seconds, with those of its child processes."""
    wall: float
    mebibytes: float
    """The peak of the largest process."""
    output: bytes = b""


class Case(NamedTuple):
    command: Sequence[object]
    rejections: int
    """A run counts only if it finds exactly these."""
    count: Callable[[bytes], int] = lambda output: json.loads(output)["summary"]["rejected"]


def measure(command: Sequence[object]) -> Usage:
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen([*map(str, command)], stdout=output, stderr=output)
        _, process.returncode, used = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        output.seek(0)
        mebibytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Usage(used.ru_utime + used.ru_stime, wall, mebibytes, output.read())


def interleaved(cases: dict[str, Case], runs: int) -> dict[str, Usage]:
    """The medians of each case. They take turns, so that a slow spell falls on all alike."""
    samples: dict[str, list[Sequence[float]]] = {name: [] for name in cases}
    for _ in range(runs):
        for name, case in cases.items():
            *figures, output = measure(case.command)
            assert case.count(output) == case.rejections, (name, output[-500:])
            samples[name].append(figures)
    return {
        name: Usage(*map(statistics.median, zip(*rows, strict=True)))
        for name, rows in samples.items()
    }


def meets(what: str, figure: float, *, at_most: float) -> bool:
    is_met = figure <= at_most
    print(f"{what:44} {figure:7.3f}  at most {at_most:.3g}: {'met' if is_met else 'MISSED'}")
    return is_met


@contextmanager
def running_process(*command: object) -> Iterator[tuple[str, int]]:
    """The address and the process id of a server that announces itself as `wirevet serve` does."""
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [*map(str, command)], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as service,
    ):
        try:
            yield json.loads(service.stdout.readline())["grpc"], service.pid
        finally:
            service.terminate()


@contextmanager
def running(*command: object) -> Iterator[str]:
    with running_process(*command) as (address, _):
        yield address


def running_service() -> AbstractContextManager[str]:
    return running(*WIREVET, "serve", "--listen", "127.0.0.1:0")
