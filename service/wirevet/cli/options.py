"""Options that several commands share. Each can also come from WIREVET_* or wirevet.toml."""

import os
from collections.abc import Callable, Iterable
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeVar

import click

from wirevet._settings import Settings
from wirevet.health.policy import DEFAULT_SOURCE, MAX_SOURCE_NAME
from wirevet.inputs.encoding import Transcoder
from wirevet.inputs.frames import DEFAULT_MAX_BYTES
from wirevet.model.errors import InputError

DEFAULT_ADDRESS = "127.0.0.1:50051"
DEFAULT_STORE = ".wirevet/store.db"
TLS_SETTINGS = "wirevet.tls"
PATH = click.Path(path_type=Path, readable=False)

_Command = TypeVar("_Command", bound=Callable[..., Any])


class Integer(click.IntRange):
    name = "integer"  # click's "is not a valid integer range" reads as if a range were wanted


class Number(click.FloatRange):
    name = "number"


SECONDS = Number(min=0, min_open=True)


def setting(flag: str, **attributes: Any) -> Callable[[_Command], _Command]:
    variable = "WIREVET_" + flag.removeprefix("--").replace("-", "_").upper()
    attributes.setdefault("envvar", variable)
    return click.option(
        flag, show_default=True, show_envvar=bool(attributes["envvar"]), **attributes
    )


def together(*each: Callable[[_Command], _Command]) -> Callable[[_Command], _Command]:
    """Several options as one decorator, in the order that --help lists them."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(each), command)


def _load_settings(context: click.Context, _: click.Parameter, path: Path | None) -> Settings:
    settings = Settings.load(path)
    command = context  # `quarantine list` goes by the table of `quarantine`
    while command.parent and command.parent.parent:
        command = command.parent
    context.default_map = settings.options(command.info_name or "")
    return settings


def host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise click.BadParameter(f"write it as HOST:PORT, such as {DEFAULT_ADDRESS}")
    return host, int(port)


def address(flag: str, **attributes: Any) -> Callable[[_Command], _Command]:
    def checked(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
        return value and host_and_port(value) and value

    return setting(flag, metavar="HOST:PORT", callback=checked, **attributes)


def server(**attributes: Any) -> Callable[[_Command], _Command]:
    """--server and its TLS options. `remote.connector` reads the TLS options."""

    def checked(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
        addresses = [each.strip() for each in value.split(",")] if value else []
        return value and ",".join(each for each in addresses if host_and_port(each))

    def noted(context: click.Context, parameter: click.Parameter, value: object) -> None:
        context.meta.setdefault(TLS_SETTINGS, {})[parameter.name] = value

    tls = partial(setting, expose_value=False, callback=noted)
    tls_file = partial(tls, type=PATH, metavar="FILE")
    attributes["help"] += " Separate replicas with commas. A token comes from WIREVET_TOKEN."
    return together(
        setting("--server", metavar="HOST:PORT", callback=checked, **attributes),
        tls("--tls", is_flag=True, help="Reach the service over TLS. The next three imply it."),
        tls_file("--tls-ca", help="Trust these certificates, in place of the public ones."),
        tls_file("--tls-client-cert", help="Show this certificate, for mutual TLS."),
        tls_file("--tls-client-key", help="That certificate's key."),
    )


def text(argument: str) -> str:
    """As an option's type: bytes that are not UTF-8 could be neither sent nor stored."""
    return argument.encode(errors="replace").decode()


def _source_name(_: click.Context, __: click.Parameter, name: str) -> str:
    if len(name) > MAX_SOURCE_NAME:
        raise click.BadParameter(f"it has at most {MAX_SOURCE_NAME} characters")
    return text(name) or DEFAULT_SOURCE


def _encoding_name(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    try:
        return name if name and Transcoder(name) else None
    except InputError as error:
        raise click.BadParameter(str(error)) from None


def _references(_: click.Context, __: click.Parameter, pairs: Iterable[str]) -> dict[str, Path]:
    references = {}
    for pair in pairs:
        uri, _equals, path = pair.rpartition("=")
        if not uri or not path:
            raise click.BadParameter("write it as URI=PATH, such as https://example.com/=vendor")
        if not Path(path).exists():
            raise click.BadParameter(f"there is no file or folder {path}")
        references[uri] = Path(path)
    return references


def _note_unused_server(context: click.Context, _: click.Parameter, location: str) -> str:
    """A store that happens to lie in this folder must not pass for that of a remote service."""
    server = os.environ.get("WIREVET_SERVER") or (context.default_map or {}).get("server")
    is_remote = server and not str(server).startswith(("127.", "localhost:", "[::1]:"))
    if is_remote and context.get_parameter_source("store") is click.core.ParameterSource.DEFAULT:
        note = f"this command opens {location} and does not ask {server}"
        click.echo(f"wirevet: {note}; name that service's store with --store", err=True)
    return location


config = click.option(
    "--config",
    "settings",
    type=PATH,
    metavar="FILE",
    is_eager=True,
    callback=_load_settings,
    help="The settings file.  [default: the nearest wirevet.toml]",
)
contract = setting(
    "--contract", metavar="NAME", help="A contract, or a family such as llm.  [default: detect it]"
)
contracts = setting(
    "--contracts",
    type=PATH,
    metavar="DIR",
    multiple=True,
    help="A folder of your own contracts. Repeatable.",
)
accept_retired = click.option(
    "--accept-retired",
    is_flag=True,
    help="Also take the retired versions that still have a schema.",
)
references = setting(
    "--ref",
    metavar="URI=PATH",
    multiple=True,
    callback=_references,
    help="For a plain schema: read a remote $ref from a file or a folder. Repeatable.",
)
source = setting(
    "--source",
    metavar="NAME",
    default=DEFAULT_SOURCE,
    callback=_source_name,
    help="The producer's stable name.",
)
release = setting(
    "--release",
    metavar="NAME",
    callback=lambda _, __, name: name and text(name),
    help="The producer's own version, which the service compares with the one before.",
)
_store = partial(
    setting,
    "--store",
    metavar="PATH|URL",
    default=DEFAULT_STORE,
    help="The service's store: a SQLite file, or a postgresql:// URL.",
)
store = _store()
store_only = _store(callback=_note_unused_server)
"""For a command that has no --server."""
fail_on = setting(
    "--fail-on",
    type=click.Choice(["error", "warning"]),
    default="error",
    help="The least severity that makes the exit code 1.",
)
encoding = setting(
    "--encoding",
    metavar="NAME",
    callback=_encoding_name,
    help="The input's encoding, such as cp1251 or shift_jis.  [default: UTF-8]",
)
max_message_bytes = setting(
    "--max-message-bytes",
    type=Integer(min=1),
    metavar="N",
    default=DEFAULT_MAX_BYTES,
    help="Reject a message larger than this.",
)


def output_format(names: Iterable[str]) -> Callable[[_Command], _Command]:
    return setting(
        "--format", type=click.Choice(list(names)), default="text", help="The output format."
    )


def is_flagged(name: str) -> bool:
    """Whether the option was given on the command line."""
    origin = click.get_current_context().get_parameter_source(name)
    return origin is click.core.ParameterSource.COMMANDLINE


def prefer(first: str, second: str) -> str | None:
    """Of two options that exclude each other, the one given more directly; `first` on a tie."""
    context = click.get_current_context()
    ranks = ["COMMANDLINE", "ENVIRONMENT", "DEFAULT_MAP"]
    given = {
        name: ranks.index(origin.name)
        for name in (first, second)
        if context.params[name]
        and (origin := context.get_parameter_source(name))
        and origin.name in ranks
    }
    if list(given.values()) == [0, 0]:
        raise click.UsageError(f"give --{first} or --{second}, not both")
    return min(given, key=given.__getitem__, default=None)
