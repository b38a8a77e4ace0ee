"""`wirevet doctor`"""

import sys
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.remote import connected
from wirevet.health.sink import DEFAULT_PATH, Sink
from wirevet.model.errors import WirevetError
from wirevet.model.health import Health
from wirevet.reports.banner import banner
from wirevet.reports.json_formats import to_json
from wirevet.reports.styling import Painter
from wirevet.reports.trends import Point, trends
from wirevet.reports.versions import VersionUse, digest, in_transition

EXIT_CODES = {"green": 0, "amber": 1, "red": 2, "unknown": 3}

_POLL_SECONDS = 0.5


@click.command("doctor")
@options.server(help="Ask this service.")
@options.setting("--sink", type=options.PATH, metavar="PATH", help="Read this sink.")
@click.option("--watch", is_flag=True, help="Keep running, and show every change.")
@click.option("--history", is_flag=True, help="Also show each indicator's trend.")
@click.option(
    "--hours",
    type=options.Number(min=0, min_open=True, max=100_000),
    metavar="N",
    default=24,
    show_default=True,
    help="How far back --history looks.",
)
@options.store
@options.output_format(["text", "json"])
@options.config
def command(
    server: str | None,
    sink: Path | None,
    watch: bool,
    history: bool,
    hours: float,
    store: str,
    format: str,
    settings: Settings,
) -> int:
    """Show the health banner, from a service or from a sink.

    With neither, it reads SYNC_Project_Health.md if wirevet has written one here, and otherwise
    asks 127.0.0.1:50051. History comes from the service, or beside a sink from --store.

    Exits 0 for green, 1 for amber, 2 for red, and 3 for unknown, unreachable or misused.
    """
    chosen = options.prefer("server", "sink")
    file = Sink(sink or Path(DEFAULT_PATH))
    reads_sink = chosen == "sink" or (chosen is None and bool(file.files.read()))
    if watch and history:
        raise click.UsageError("give --watch or --history, not both")

    def updates() -> Generator[Health, None, None]:
        if reads_sink or (chosen is None and file.files.read()):
            while True:
                yield file.health(settings.policy, time.time())
                time.sleep(_POLL_SECONDS)
        with connected(server or options.DEFAULT_ADDRESS) as client:
            yield from map(Health.from_dict, client.watch_health() if watch else [client.health()])

    if watch:
        return _watch(updates, format)
    try:
        with closing(updates()) as source:
            health = next(source)
    except WirevetError as error:
        if format == "json":  # a program reading stdout still gets its object
            _show(Health(reason=str(error)), format)
        raise
    address = None if reads_sink else server or options.DEFAULT_ADDRESS
    points = _history(address, store, hours * 3600) if history else None
    _show(health, format, points, _versions(address) if address else [])
    return EXIT_CODES[health.level]


def _versions(address: str) -> list[VersionUse]:
    """An older service cannot say, and its health is worth showing all the same."""
    with suppress(WirevetError), connected(address) as client:
        return in_transition(client.versions(), time.time())
    return []


def _history(address: str | None, store: str, seconds: float) -> dict[str, list[Point]]:
    if address:
        with connected(address) as client:
            return client.history(seconds)
    from wirevet.store.browsing import history
    from wirevet.store.opening import command_database

    with command_database(store) as database:
        return history(database, time.time() - seconds)


def _watch(updates: Callable[[], Iterator[Health]], format: str) -> int:
    """Until interrupted. Losing the service shows as unknown, and it is tried again."""
    shown = None
    redraws = format == "text" and sys.stdout.isatty()
    try:
        for health in _with_retries(updates):
            changed, shown = health != shown, health  # before Ctrl-C can answer what is shown
            if changed or redraws:
                if redraws:
                    click.clear()
                _show(health, format, watching=True)
    except KeyboardInterrupt:
        pass
    return EXIT_CODES[shown.level if shown else "unknown"]


def _with_retries(updates: Callable[[], Iterator[Health]]) -> Iterator[Health]:
    health = Health()
    while True:
        try:
            for health in updates():
                yield health
        except WirevetError as error:
            yield health.as_unknown(str(error))
        time.sleep(_POLL_SECONDS)


def _show(
    health: Health,
    format: str,
    history: dict[str, list[Point]] | None = None,
    versions: Sequence[VersionUse] = (),
    *,
    watching: bool = False,
) -> None:
    if format == "json":
        record = health.to_dict() | ({} if history is None else {"history": history})
        record |= {"versions": versions} if versions else {}
        print(to_json(record, indent=not watching), flush=True)
        return
    paint = Painter(sys.stdout)
    text = banner(health, paint, time.time())
    if versions:
        text += "\n" + "".join(f"{line}\n" for line in digest(versions, paint))
    if history is not None:
        text += "\n" + trends(history, paint)
    print(text, end="\n" if watching else "", flush=True)
