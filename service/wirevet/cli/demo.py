"""`wirevet demo`"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from wirevet.cli import options
from wirevet.contracts.loading.bundled import bundled
from wirevet.health.policy import Policy
from wirevet.health.sink import DEFAULT_PATH, Sink
from wirevet.model.errors import WirevetError
from wirevet.model.health import Health
from wirevet.reports.banner import banner
from wirevet.reports.styling import Painter

_PRODUCERS = {
    "crafting_solver.py": "An A* solver plans two crafting goals",
    "replay_agent.py": "An LLM agent streams a run, with one chunk cut short",
    "reward_emitter.py": "A training loop posts reward telemetry in the background",
}
_FLEET = "solver_fleet.py"
_DEFAULT_HTTP = "127.0.0.1:0"
_SETTINGS = '[incidents]\nhold = "10s"\n'  # so that an incident closes while someone watches


@click.command("demo", short_help="Run example producers against a service, and show their health.")
@click.option(
    "--keep",
    is_flag=True,
    help="Keep the service and its page running until Ctrl-C, with a fault that comes and goes.",
)
@click.option(
    "--http",
    metavar="HOST:PORT",
    help="Where to serve the page. It implies --keep, which alone picks a free port on loopback.",
)
def command(keep: bool, http: str | None) -> None:
    """Start a service, run the example producers against it, and show the doctor's view."""
    paint = Painter(sys.stdout)
    if http:
        options.host_and_port(http)
    http = http or (_DEFAULT_HTTP if keep else None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or the service would be left behind
    with (
        tempfile.TemporaryDirectory(prefix="wirevet-demo-") as folder,
        _service(Path(folder), http) as addresses,
    ):
        address, sink = addresses["grpc"], Path(folder, DEFAULT_PATH)
        print(f"A service is listening on {address}, with its sink at {sink}")
        for script, description in _PRODUCERS.items():
            print(f"\n{paint(description, bold=True)} {paint.dim(f'({script})')}", flush=True)
            _run(script, address)
        print(f"\n{paint('The doctor reads the sink', bold=True)}")
        print(banner(_wait_for_sink(Sink(sink), address), paint, time.time()))
        if not http:
            print("The faults above are deliberate. `wirevet demo --keep` shows them on the page.")
            print("Next, try `wirevet check FILE` on messages of your own.")
            return
        with suppress(KeyboardInterrupt):
            print("The page is at", paint(f"http://{addresses['http']}/", bold=True))
            print("There, planner-2 turns red for a while every two minutes, first in about 10 s.")
            print("Ctrl-C stops the demo, and deletes what it has stored.", flush=True)
            _run(_FLEET, address)


def _environment() -> dict[str, str]:
    """The demo stands apart from the user's own settings."""
    return {key: value for key, value in os.environ.items() if not key.startswith("WIREVET_")}


@contextmanager
def _service(folder: Path, http: str | None) -> Iterator[dict[str, str]]:
    """Gives its addresses."""
    log, config = folder / "log", folder / "wirevet.toml"
    config.write_text(_SETTINGS)
    serve = [sys.executable, "-m", "wirevet", "serve", "--listen", "127.0.0.1:0"]
    serve += ["--sink", str(folder / DEFAULT_PATH), "--config", str(config)]
    serve += ["--store", str(folder / "store.db")]
    serve += ["--http", http, "--retention-mib", "64"] if http else []
    with (
        log.open("w") as stderr,
        subprocess.Popen(
            serve, stdout=subprocess.PIPE, stderr=stderr, env=_environment()
        ) as service,
    ):
        try:
            ready = service.stdout.readline() if service.stdout else b""
            if not ready:
                raise WirevetError(f"the service did not start: {log.read_text().strip()}")
            yield json.loads(ready)
        finally:
            service.terminate()


def _run(script: str, address: str) -> None:
    arguments = [sys.executable, str(bundled("clients/examples") / script), "--server", address]
    done = subprocess.run(
        arguments, env=_environment(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    print("".join(f"  {line}\n" for line in done.stdout.splitlines()), end="")
    if done.returncode:
        raise WirevetError(f"{script} failed with exit code {done.returncode}")


def _wait_for_sink(sink: Sink, address: str) -> Health:
    from wirevet.cli.remote import connected

    with connected(address) as client:
        current = Health.from_dict(client.health())
    deadline = time.monotonic() + 20
    while (health := sink.health(Policy(), time.time())) != current:
        if time.monotonic() > deadline:
            raise WirevetError(f"the service did not bring {sink.path} up to date")
        time.sleep(0.05)
    return health
