"""A group that imports only the command that is run, and lists its commands in sections."""

from importlib import import_module
from typing import Any

import click

from wirevet.text.quoting import quote
from wirevet.text.suggestions import did_you_mean


class LazyGroup(click.Group):
    def __init__(
        self, *arguments: Any, sections: dict[str, tuple[str, ...]], prefix: str, **options: Any
    ) -> None:
        """Each command is `command` in the module whose name is `prefix` and then its own."""
        super().__init__(*arguments, **options)
        self._sections = sections
        self._names = [name for names in sections.values() for name in names]
        self._prefix = prefix

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self._load(cmd_name) if cmd_name in self._names else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self._names))  # so that the sections line up
        for title, names in self._sections.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(x.ljust(width), self._load(x).get_short_help_str(100)) for x in names]
                )

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[Any, Any, list[str]]:
        if args[0] not in self._names and not ctx.resilient_parsing:
            ctx.fail(f"there is no command {quote(args[0])}{did_you_mean(args[0], self._names)}")
        return super().resolve_command(ctx, args)

    def _load(self, name: str) -> click.Command:
        command: click.Command = import_module(self._prefix + name.replace("-", "_")).command
        return command
