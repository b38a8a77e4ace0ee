"""`wirevet demo`"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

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


@click.command("demo", short_help="Run example producers against a service, and show their health.")
def command() -> None:
    """Start a service, run the example producers against it, and show the doctor's view."""
    paint = Painter(sys.stdout)
    # The demo stands apart from the user's own settings.
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith("WIREVET_")
    }
    with tempfile.TemporaryDirectory(prefix="wirevet-demo-") as folder:
        sink, log, config = (Path(folder, name) for name in (DEFAULT_PATH, "log", "wirevet.toml"))
        config.touch()
        serve = [sys.executable, "-m", "wirevet", "serve", "--listen", "127.0.0.1:0"]
        serve += ["--sink", str(sink), "--config", str(config)]
        serve += ["--store", str(Path(folder, "store.db"))]
        with (
            log.open("w") as stderr,
            subprocess.Popen(
                serve, stdout=subprocess.PIPE, stderr=stderr, env=environment
            ) as service,
        ):
            try:
                ready = service.stdout.readline() if service.stdout else b""
                if not ready:
                    raise WirevetError(f"the service did not start: {log.read_text().strip()}")
                address = json.loads(ready)["grpc"]
                print(f"A service is listening on {address}, with its sink at {sink}")
                for script, description in _PRODUCERS.items():
                    print(
                        f"\n{paint(description, bold=True)} {paint.dim(f'({script})')}", flush=True
                    )
                    _run(bundled("clients/examples") / script, address, environment)
                print(f"\n{paint('The doctor reads the sink', bold=True)}")
                print(banner(_wait_for_sink(Sink(sink), address), paint, time.time()))
            finally:
                service.terminate()
    print(
        "The faults above are deliberate. Next, try `wirevet check FILE` on messages of your own."
    )


def _run(script: Path, address: str, environment: dict[str, str]) -> None:
    arguments = [sys.executable, str(script), "--server", address]
    done = subprocess.run(
        arguments, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    print("".join(f"  {line}\n" for line in done.stdout.splitlines()), end="")
    if done.returncode:
        raise WirevetError(f"{script.name} failed with exit code {done.returncode}")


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
