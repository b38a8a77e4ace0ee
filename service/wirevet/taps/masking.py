"""Replacing known secrets in a stream of bytes, wherever it is cut."""

import json
import os
from collections.abc import Iterable
from urllib.parse import quote

from wirevet.text.secrets import MASK, mask_secrets

# A chunk may be cut in the middle of a key, so this much of one is masked too.
_MIN_PREFIX_BYTES = 12


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        encodings = {
            os.fsencode(encoded)
            for secret in secrets
            for encoded in (secret, json.dumps(secret)[1:-1], quote(os.fsencode(secret), safe=""))
        }
        self._secrets = sorted(encodings, key=len, reverse=True)
        self._held = b""

    def feed(self, data: bytes) -> bytes:
        """Holds back an ending that could be the start of a secret."""
        data = self._held + data
        for secret in self._secrets:
            data = data.replace(secret, MASK.encode())
        keep = max((_overlap(data, secret) for secret in self._secrets), default=0)
        data, self._held = data[: len(data) - keep], data[len(data) - keep :]
        return self._mask_prefixes(data)

    def finish(self) -> bytes:
        held, self._held = self._held, b""
        return self._mask_prefixes(held)

    def _mask_prefixes(self, data: bytes) -> bytes:
        for secret in self._secrets:
            first, *rest = data.split(secret[:_MIN_PREFIX_BYTES])
            if rest:
                tails = [
                    piece[self._continuation(secret[:_MIN_PREFIX_BYTES], piece) :] for piece in rest
                ]
                data = MASK.encode().join([first, *tails])
        return data

    def _continuation(self, start: bytes, piece: bytes) -> int:
        """How far `piece` goes on with any of the secrets that begin with `start`."""
        tails = [each[len(start) :] for each in self._secrets if each.startswith(start)]
        return max(n for tail in tails for n in range(len(tail) + 1) if piece.startswith(tail[:n]))


def _overlap(data: bytes, secret: bytes) -> int:
    """The length of the longest ending of `data` with which `secret` begins."""
    start = data.find(secret[:1], max(len(data) - len(secret), 0))
    while start >= 0 and not secret.startswith(data[start:]):
        start = data.find(secret[:1], start + 1)
    return len(data) - start if start >= 0 else 0


def masked(text: str, secrets: Iterable[str]) -> str:
    """Without the known secrets, and without whatever else looks like one."""
    masker = Masker(secrets)
    return mask_secrets(os.fsdecode(masker.feed(os.fsencode(text)) + masker.finish()))
