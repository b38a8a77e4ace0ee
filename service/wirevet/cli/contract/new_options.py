"""The options of the commands that write a new contract."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from wirevet.cli import options

_Command = TypeVar("_Command", bound=Callable[..., Any])
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")


def _checked_name(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    if name is not None and not _NAME.fullmatch(name):
        raise click.BadParameter("use letters and digits, and after the first also . - and _")
    return name


def name(default: str) -> Callable[[_Command], _Command]:
    described = f"The contract's name.  [default: {default}]"
    return click.option("--name", metavar="NAME", callback=_checked_name, help=described)


out = click.option(
    "--out",
    type=options.PATH,
    metavar="DIR",
    help="The folder to write.  [default: contracts/NAME]",
)
force = click.option("--force", is_flag=True, help="Overwrite a contract that is there.")
