"""Finding an agent's API key: to say where it is, and to keep it out of everything we write."""

import io
import logging
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from dotenv import dotenv_values

_SECRET_NAME = re.compile(r"(?:APIKEY|[_-]KEY|TOKEN|SECRET|PASSWORD)(?:_?\d+)?\Z", re.IGNORECASE)
_SECRET_FIELD = re.compile(r"(?i)(?:authorization|cookie|key|token|secret|password|signature)\Z")
_WORD = re.compile(r"[\w.~+/:-]+")
_PLAIN = re.compile(r"[A-Za-z]{,11}|[\d.]+")
# Masking a short or numeric value would damage ordinary text and numbers in the stream.
_MIN_KEY_LENGTH = 6
_MIN_OTHER_SECRET_LENGTH = 12


def option_value(command: Sequence[str], *flags: str) -> str | None:
    """The value that a command line gives to an option, as `--flag value` or `--flag=value`."""
    for argument, following in zip(command, [*command[1:], None], strict=True):
        flag, equals, value = argument.partition("=")
        if flag in flags:
            return value if equals else following
    return None


class Credentials:
    def __init__(self, command: Sequence[str], api_key: str | None) -> None:
        self._flags = [key for key in (api_key, option_value(command, "--api-key")) if key]
        self._on_command_line = _secrets_in(" ".join(command))
        self._places = {".env": _read_dotenv(Path(".env")), "the environment": dict(os.environ)}

    def origin(self, variables: Sequence[str]) -> str:
        """The first place that has a key, or an empty string."""
        if self._flags:
            return "--api-key"
        for place, values in self._places.items():
            for name in variables:
                if values.get(name, "").strip():
                    return f"{name} in {place}"
        return ""

    def secrets(self, variables: Iterable[str]) -> set[str]:
        """Every key that was found, not only the one in use."""
        known, found = set(variables), {*self._flags, *self._on_command_line}
        for values in self._places.values():
            for name, value in values.items():
                if name in known or _is_secret(name, value):
                    found.add(value.strip())
        return {each for each in found if len(each) >= _MIN_KEY_LENGTH and not each.isdigit()}


def request_secrets(fields: Iterable[tuple[str, str]]) -> set[str]:
    """The keys among an HTTP request's headers and query parameters."""
    values = (value for name, value in fields if _SECRET_FIELD.search(name))
    words = (word for value in values for word in _WORD.findall(value))
    # A server that wants no key is often given a word, which its reply may well contain.
    return {word for word in words if len(word) >= _MIN_KEY_LENGTH and not _PLAIN.fullmatch(word)}


def _secrets_in(command: str) -> set[str]:
    """Such as `NAME_KEY=value` and `--some-token value`."""
    pairs = re.findall(r"(?=(?<!\S)(?:([\w-]+)=|(--[\w-]+)\s+)[\"']?([^\s\"']+))", command)
    return {value for name, flag, value in pairs if _is_secret(name or flag, value)}


def _is_secret(name: str, value: str) -> bool:
    long_enough = len(value) >= _MIN_OTHER_SECRET_LENGTH
    return bool(_SECRET_NAME.search(name)) and long_enough and not value.startswith("/")


def _read_dotenv(path: Path) -> dict[str, str]:
    logging.getLogger("dotenv").setLevel(logging.ERROR)  # the file is the agent's to complain about
    try:
        text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    except OSError:
        return {}
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in values.items() if value}
