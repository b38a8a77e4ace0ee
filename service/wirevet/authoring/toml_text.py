"""Lines of a generated contract.toml, laid out for people to edit. tomlkit does the quoting."""

import textwrap
from typing import Any

import tomlkit

_WIDTH = 100


def comment(text: str) -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False
    )


def setting(key: str, value: Any) -> str:
    """One line, on which a table is inline."""
    inline = tomlkit.inline_table()
    inline[key] = value
    return inline.as_string()[1:-1]


def table(header: str, /, **settings: Any) -> str:
    """Empty values are left out. Long lists and texts of several lines are indented."""
    lines = (_wrapped(key, value) for key, value in settings.items() if value not in ("", []))
    return "\n".join([header, *lines]).lstrip()


def _wrapped(key: str, value: Any) -> str:
    if isinstance(value, list):
        line = setting(key, value)
        return textwrap.fill(line, _WIDTH, subsequent_indent="    ", break_long_words=False)
    if isinstance(value, str) and "\n" in value:
        text = textwrap.indent(f"\n{value}", "    ")
        return f"{key} = {tomlkit.string(text, multiline=True).as_string()}"
    return setting(key, value)
