"""Why a call is turned away, in terms that gRPC and HTTP share."""

from typing import Literal

Reason = Literal[
    "DEADLINE_EXCEEDED",
    "INVALID_ARGUMENT",
    "NOT_FOUND",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "UNAUTHENTICATED",
    "UNAVAILABLE",
]


class RefusedError(Exception):
    """A bad message is never this: it is a verdict."""

    def __init__(self, reason: Reason, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        """The name of a gRPC status."""
        self.retry_after = retry_after
        """Seconds, for a limit that passes by waiting."""
