"""`wirevet notify`"""

import asyncio
import secrets
import time
from collections.abc import Awaitable

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.model.errors import WirevetError
from wirevet.model.incidents import Incident, Notification, Observation
from wirevet.server.notify.delivery import DeliveryError, deliver, send_ping
from wirevet.server.notify.settings import NotifySettings, Receiver
from wirevet.text.quoting import either, quote


@click.group("notify")
def command() -> None:
    """Try the receivers of notifications."""


@command.command("test")
@click.argument("name", required=False)
@options.config
def test(name: str | None, settings: Settings) -> int:
    """Send a made-up incident to each receiver in wirevet.toml, or to the one with this NAME.

    Without NAME it also sends the ping. It needs no service, so run it where the service runs, with
    the same variables. Exits 1 if any attempt fails.
    """
    notify = NotifySettings.of(settings)
    if not (notify.receivers or notify.ping):
        raise WirevetError(f"{settings.path} has no [[notify]] table")
    receivers = [each for each in notify.receivers if name in (None, each.name, each.kind)]
    if name and not receivers:
        known = either([quote(each.name) for each in notify.receivers])
        raise WirevetError(f"no receiver is named {quote(name)}{known and f'; give {known}'}")
    attempts = [(x.name, deliver(x, [_sample(x)], notify.public_url)) for x in receivers]
    if notify.ping and not name:
        attempts.append((notify.ping.name, send_ping(notify.ping)))

    async def attempt_all() -> list[bool]:
        return await asyncio.gather(*(_report(*each) for each in attempts))

    return 0 if all(asyncio.run(attempt_all())) else 1


def _sample(receiver: Receiver) -> Notification:
    now, id = time.time(), secrets.token_hex(6)
    seen = Observation(now, "red", 0, "test", "sent by wirevet notify test; nothing is wrong", ())
    incident = Incident(id, "(test)", "test_notification", "red", seen, seen)
    return Notification(f"msg_{id}", receiver.key, "incident.opened", now, incident, is_test=True)


async def _report(name: str, attempt: Awaitable[None]) -> bool:
    try:
        await attempt
    except DeliveryError as error:
        print(f"FAILED  {name}: {error}", flush=True)
        return False
    print(f"sent    {name}", flush=True)
    return True
