"""The 32-bit FNV-1a hash, which names a replay and seeds a bootstrap."""

_OFFSET, _PRIME = 2166136261, 16777619


def fnv1a(text: str, digest: int = _OFFSET) -> int:
    """Pass the hash of the text so far as `digest` to go on from it."""
    for byte in text.encode(errors="replace"):
        digest = (digest ^ byte) * _PRIME & 0xFFFFFFFF
    return digest
