"""Who may do what: bearer tokens and their rights."""

import fnmatch
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wirevet.model.errors import WirevetError
from wirevet.server.refusals import RefusedError
from wirevet.text.quoting import quote

VARIABLE = "WIREVET_TOKENS"

_TOKEN = re.compile(r"[!-~]+")
_RIGHT = re.compile(r"read|mute|write(?::(?P<sources>[^,]+(?:,[^,]+)*))?")
_FORM = "write a token, then its rights, such as: TOKEN read mute write:solver-*,trainer"


@dataclass(frozen=True)
class Grant:
    reads: bool
    sources: re.Pattern[str] | None
    holder: bytes | None = None
    """Tells one token from another without being it."""
    mutes: bool = False

    def require_read(self) -> None:
        if not self.reads:
            raise RefusedError("PERMISSION_DENIED", "this token may not read")

    def require_mute(self) -> None:
        if not self.mutes:
            raise RefusedError("PERMISSION_DENIED", 'this token lacks the right "mute"')

    def require_write(self, source: str) -> None:
        if not (self.sources and self.sources.match(source)):
            raise RefusedError("PERMISSION_DENIED", f"this token may not write as {quote(source)}")


EVERYTHING = Grant(True, re.compile(""), mutes=True)


class Tokens:
    """With neither a file nor the variable, everybody may do everything."""

    def __init__(self, file: Path | None, variable: str) -> None:
        self.file = file
        self.required = bool(file or variable)
        self._variable = variable
        self._grants: dict[bytes, Grant] = {}
        self.load()
        if self.required and not self._grants:
            raise WirevetError(f"{file or VARIABLE} holds no token; {_FORM}")

    def files(self) -> list[Path]:
        return [self.file] if self.file else []

    def load(self) -> None:
        """An error is named by its place alone, since any word in it may be a token."""
        grants = {}
        for place, entry in self._entries():
            token, *words = entry.split()
            rights = [match for word in words if (match := _RIGHT.fullmatch(word))]
            if not (_TOKEN.fullmatch(token) and rights) or len(rights) < len(words):
                raise WirevetError(f"{place}: {_FORM}")
            if (digest := _digest(token)) in grants:
                raise WirevetError(f"{place}: this token has an entry already")
            writes = [each["sources"] or "*" for each in rights if each[0].startswith("write")]
            patterns = [fnmatch.translate(name) for each in writes for name in each.split(",")]
            sources = re.compile("|".join(patterns)) if patterns else None
            grants[digest] = Grant("read" in words, sources, digest, "mute" in words)
        self._grants = grants

    def grant(self, token: str | None) -> Grant:
        if not self.required:
            return EVERYTHING
        if not token:
            raise RefusedError("UNAUTHENTICATED", "this service needs a bearer token")
        # Only digests are compared, so the time taken says nothing of how near a guess was.
        if grant := self._grants.get(_digest(token)):
            return grant
        raise RefusedError("UNAUTHENTICATED", "this service does not know the token")

    def _entries(self) -> Iterator[tuple[str, str]]:
        try:
            text = self.file.read_text("utf-8-sig", "replace") if self.file else ""
        except OSError as error:
            raise WirevetError(f"cannot read the tokens in {self.file}: {error.strerror}") from None
        for place, entries in (
            (f"{self.file}, line", text.split("\n")),
            (f"{VARIABLE}, entry", re.split(r"[;\n]", self._variable)),
        ):
            for number, entry in enumerate(entries, 1):
                if content := re.sub(r"(?:^|\s)#.*", "", entry).strip():
                    yield f"{place} {number}", content


def bearer(authorization: str) -> str | None:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="backslashreplace")).digest()
