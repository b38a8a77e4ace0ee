"""What the framers hand to the parser."""

from wirevet_client._verdicts import Finding

DEFAULT_MAX_BYTES = 16 * 1024 * 1024

Frame = tuple[int, bytes | Finding]
"""A line number, and the bytes of a message or else the reason why there are none."""


def too_large(size: int, limit: int) -> Finding:
    message = f"the message has {size:,} bytes; the limit is {limit:,} (--max-message-bytes)"
    return Finding("too_large", "error", "", message)
