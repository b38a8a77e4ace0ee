"""`wirevet probe`"""

import json
import math
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click

from wirevet.cli import options
from wirevet.cli.agent_setup import PASS_THROUGH, AgentSetup, agent_options
from wirevet.cli.doctor import EXIT_CODES
from wirevet.contracts.compiled import Throttle
from wirevet.model.health import Health, Level
from wirevet.reports.formats import new_report
from wirevet.taps.probe_log import ProbeLog

PLACEHOLDER = "{prompt}"


@click.command(
    "probe", short_help="Find out whether an agent's model answers.", context_settings=PASS_THROUGH
)
@click.argument("command", nargs=-1, metavar="[-- CMD...]")
@agent_options
@options.setting(
    "--prompt",
    default="Reply with the word OK.",
    help=f"It replaces {PLACEHOLDER} in CMD, or else goes to stdin.",
)
@options.setting(
    "--timeout",
    type=options.SECONDS,
    metavar="SECONDS",
    default=60,
    help="Stop the agent after this long.",
)
@click.option("--force", is_flag=True, help="Run even if throttled.")
@options.output_format(["text", "json"])
def command(prompt: str, timeout: float, force: bool, format: str, **shared: Any) -> int:
    """Run a cheap prompt through an agent, and record whether its model answered.

    With --contract, CMD defaults to that agent's usual command. Probes are throttled across runs;
    a throttled one runs nothing and repeats the last outcome.

    Exits 0 for OK, 1 for WARN, 2 for ERROR or a failed run, and 3 for unknown or misused.
    """
    setup = AgentSetup(**shared)
    written = setup.command or setup.probe_command
    if not written:
        raise click.UsageError(
            "give the agent's command after --, or a --contract that has agent.probe"
        )
    setup.command = [argument.replace(PLACEHOLDER, prompt) for argument in written]
    throttle = _throttle(setup)
    destination = setup.server or str(setup.sink and setup.sink.name)
    folder = setup.sink.parent if setup.sink else Path()
    log = ProbeLog(folder, (destination, setup.source), (setup.contract, list(written)))

    with tempfile.TemporaryFile() as stdin:
        if setup.command == list(written):
            stdin.write(f"{prompt}\n".encode(errors="replace"))
            stdin.seek(0)
        plan = {"idle_limit": math.inf, "time_limit": timeout, "echo": False, "stdin": stdin}
        supervision, vetting = setup.supervise(new_report(format, sys.stdout), [], **plan)
        wait, last = log.claim(
            throttle, setup.credentials.origin(setup.variables), time.time(), force=force
        )
        if wait:
            seconds = math.ceil(wait)
            text = f"Throttled for {seconds} s more (or --force). Last outcome: {last.outcome}"
            record = {
                "throttled": True,
                "retry_in": seconds,
                "level": last.level,
                "outcome": last.outcome,
            }
            print(json.dumps(record) if format == "json" else text)
            return EXIT_CODES[last.level]
        supervision.run()
    level, outcome = _outcome(vetting.health, throttle)
    log.settle(level, outcome, time.time())
    return EXIT_CODES[level if supervision.all_reported or level == "red" else "unknown"]


def _throttle(setup: AgentSetup) -> Throttle:
    for definition in setup.dialects:
        if "probe" in definition.data.get("throttle", ()):
            return setup.catalog[definition.name].throttles["probe"]
    raise click.UsageError(f"{setup.contract} has no [throttle.probe], so it cannot be probed")


def _outcome(health: Health, throttle: Throttle) -> tuple[Level, str]:
    """The level of the indicator that the throttle watches, unless that hides a failed run."""
    watched = health.indicators.get(throttle.backoff_while or "")
    is_failing = watched and watched.level in ("amber", "red")
    if watched and (is_failing or (watched.level == "green" and health.level != "red")):
        return watched.level, f"{watched.display} ({watched.reason})"
    return ("red", "the run failed") if health.level == "red" else ("unknown", "unknown")
