"""What wirevet.toml says of incidents, receivers and the ping."""

import base64
import hashlib
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from yarl import URL

from wirevet._settings import Settings
from wirevet.health.incidents import Subscription
from wirevet.model.errors import ContractError
from wirevet.text.durations import parse_duration
from wirevet.text.quoting import printable, quote

Kind = Literal["webhook", "slack", "alertmanager", "command"]

DEFAULT_HOLD_SECONDS = 300
ALERT_LIFE_SECONDS = 3600
"""Alertmanager resolves an alert by itself once it has not been sent again for this long."""

_KINDS: tuple[Kind, ...] = ("webhook", "slack", "alertmanager", "command")
_ALERTS_PATH = "/api/v2/alerts"


@dataclass(frozen=True)
class Receiver:
    kind: Kind
    name: str
    """For people. It holds no part of a URL that may be a secret."""
    subscription: Subscription
    timeout: float
    url: URL = field(default=URL(), repr=False)
    command: tuple[str, ...] = ()
    folder: Path = Path()
    secret: bytes = field(default=b"", repr=False)
    token: str = field(default="", repr=False)

    @property
    def key(self) -> str:
        """What the store knows it by."""
        return self.subscription.receiver


@dataclass(frozen=True)
class Ping:
    url: URL = field(repr=False)
    every: float

    @property
    def name(self) -> str:
        return f"the ping to {self.url.host_port_subcomponent}"


@dataclass(frozen=True)
class NotifySettings:
    hold: float = DEFAULT_HOLD_SECONDS
    receivers: tuple[Receiver, ...] = ()
    ping: Ping | None = None
    public_url: str = ""

    @classmethod
    def of(cls, settings: Settings) -> "NotifySettings":
        """It reads the variables that the file names, so only those who send should call it."""
        data, place = settings.data, f"{settings.path}: "
        receivers: dict[str, Receiver] = {}
        for number, entry in enumerate(data.get("notify", ()), 1):
            table = _Table(entry, f"{place}notify[{number}].")
            receiver = _receiver(table, settings.path.absolute().parent)
            if receivers.setdefault(receiver.key, receiver) is not receiver:
                raise table.error("name", "an earlier receiver is the same; give each its own name")
        ping, serve = _Table(data.get("ping", {}), f"{place}ping."), settings.options("serve")
        page = _Table(serve, place).url("public_url") if "public_url" in serve else URL()
        incidents = _Table(data.get("incidents", {}), f"{place}incidents.")
        return cls(
            hold=incidents.seconds("hold", DEFAULT_HOLD_SECONDS),
            receivers=tuple(receivers.values()),
            ping=Ping(ping.url("url"), ping.seconds("every", 60, least=1)) if ping.data else None,
            public_url=str(page.with_fragment(None).with_query(None)).rstrip("/"),
        )


@dataclass(frozen=True)
class _Table:
    data: dict[str, Any]
    place: str

    def error(self, key: str, problem: str) -> ContractError:
        return ContractError(f"{self.place}{key}: {problem}")

    def seconds(
        self, key: str, default: float, least: float = 0, most: float = 366 * 86400
    ) -> float:
        value = self.data.get(key, default)
        try:
            seconds = parse_duration(value) if isinstance(value, str) else float(value)
        except ValueError as error:
            raise self.error(key, str(error)) from None
        if not least <= seconds <= most:
            raise self.error(key, f"it must be from {least:g} to {most:,.0f} seconds")
        return seconds

    def variable(self, key: str, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z_]\w*", name) or name.startswith("whsec_"):
            raise self.error(key, "give the name of an environment variable, not its value")
        if not (value := os.environ.get(name, "").strip()):
            raise self.error(key, f"the environment variable {name} is not set")
        return value

    def url(self, key: str) -> URL:
        """An error never quotes it, since the URL of a hook is its password."""
        text = self.data[key].strip()
        if text.startswith("$"):
            text = self.variable(key, text[1:].strip("{}"))
        try:
            url = URL(text)
            if url.scheme in ("http", "https") and url.host and url.port and " " not in url.host:
                return url
        except ValueError:
            pass
        raise self.error(key, "write a whole URL, such as https://example.com/path")

    def secret(self, key: str) -> bytes:
        text = self.variable(key, self.data[key]) if key in self.data else ""
        encoded = text.removeprefix("whsec_").rstrip("=")
        try:
            if secret := base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True):
                return secret
        except ValueError:
            pass
        if text.startswith("whsec_"):
            raise self.error(key, f"in {self.data[key]}, what follows whsec_ is not base64")
        return os.fsencode(text)

    def token(self, key: str) -> str:
        text = self.variable(key, self.data[key]) if key in self.data else ""
        if not re.fullmatch(r"[!-~]*", text):
            raise self.error(key, f"{self.data[key]} must hold the token alone, in ASCII")
        return text

    def patterns(self, key: str) -> tuple[str | None, ...]:
        value = self.data.get(key)
        return tuple(value) if isinstance(value, list) else (value,)


def _receiver(table: _Table, folder: Path) -> Receiver:
    data = table.data
    kinds = [each for each in _KINDS if each in data]
    if len(kinds) != 1:
        problem = "give exactly one of webhook, slack, alertmanager and command"
        raise ContractError(f"{table.place.rstrip('.')}: {problem}")
    [kind] = kinds
    command = tuple(data.get("command", ()))
    if command and (not command[0] or "\0" in "".join(command)):
        raise table.error(kind, f"{quote(list(command))} cannot be run")
    url = URL() if command else table.url(kind)
    for key in data.keys() & {"secret_env", "token_env"} if command else ():
        raise table.error(key, "a command needs none, since it inherits the environment")
    if "token_env" in data and url.user is not None:
        raise table.error("token_env", "the URL has credentials already")
    if kind == "alertmanager":
        path = url.path.rstrip("/").removesuffix(_ALERTS_PATH) + _ALERTS_PATH
        url = url.with_path(path, keep_query=True)
        remind = table.seconds("remind", 60, least=1, most=ALERT_LIFE_SECONDS / 2)
    elif 0 < (remind := table.seconds("remind", 4 * 3600)) < 1:
        raise table.error("remind", "it must be at least a second, or 0 for no reminders")
    identity = json.dumps(data.get("name") or [kind, data[kind]])
    target = Path(command[0]).name if command else url.host_port_subcomponent
    return Receiver(
        kind=kind,
        name=printable(data.get("name") or f"{kind} {target}"),
        subscription=Subscription(
            receiver=hashlib.sha256(identity.encode()).hexdigest()[:16],
            level=data.get("level", "red"),
            hold=table.seconds("hold", 0),
            remind=remind,
            sources=table.patterns("sources"),
            indicators=table.patterns("indicators"),
        ),
        timeout=table.seconds("timeout", 10, least=0.1, most=120),
        url=url,
        command=command,
        folder=folder,
        secret=table.secret("secret_env"),
        token=table.token("token_env"),
    )
