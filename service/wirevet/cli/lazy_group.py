"""A group that imports only the command that is run."""

from importlib import import_module
from typing import Any

import click

from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean


class LazyGroup(click.Group):
    def __init__(
        self, *arguments: Any, names: tuple[str, ...], prefix: str, **options: Any
    ) -> None:
        """Each command is `command` in the module whose name is `prefix` and then its own."""
        super().__init__(*arguments, **options)
        self._names = names
        self._prefix = prefix

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._names:
            return None
        command: click.Command = import_module(self._prefix + cmd_name.replace("-", "_")).command
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[Any, Any, list[str]]:
        if args[0] not in self._names and not ctx.resilient_parsing:
            ctx.fail(f"there is no command {quote(args[0])}{did_you_mean(args[0], self._names)}")
        return super().resolve_command(ctx, args)
