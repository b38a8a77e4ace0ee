"""The one exception for a failed call, and its wording."""

import re
from collections.abc import Sequence

_RETRYABLE = frozenset({"UNAVAILABLE", "DEADLINE_EXCEEDED", "ABORTED", "CANCELLED"})
_TLS_CAUSES = {
    "CERTIFICATE_VERIFY_FAILED": "its TLS certificate has expired, or is not one that is trusted",
    "Hostname Verification": "its TLS certificate is for another name",
    "WRONG_VERSION_NUMBER": "it does not speak TLS",
}


class ClientError(Exception):
    """A call failed. A bad message is never this: it is a verdict."""

    def __init__(
        self, message: str, code: str = "UNKNOWN", retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        """The name of the gRPC status, such as "UNAVAILABLE"."""
        self.retry_after = retry_after
        """The seconds to wait, when a limit of the service refused the call for now."""

    @property
    def retryable(self) -> bool:
        """Whether the same call may succeed later."""
        return self.code in _RETRYABLE or self.retry_after is not None


def from_status(address: str, code: str, details: str, retry_after: float | None) -> ClientError:
    details = " ".join(details.split()).rstrip(".") or code
    stop = "" if details.endswith("?") else "."
    if code == "DEADLINE_EXCEEDED":
        return timed_out(address)
    if code == "UNAVAILABLE":
        cause = _innermost(details)
        return ClientError(f"The wirevet service at {address} is unavailable: {cause}.", code)
    return ClientError(
        f"The call to the wirevet service at {address} failed: {details}{stop}",
        code,
        retry_after if code == "RESOURCE_EXHAUSTED" else None,
    )


def _innermost(details: str) -> str:
    """gRPC nests its causes, and only the innermost tells a person anything."""
    is_nested = "last error" in details or "errors resolving" in details
    for sign, cause in _TLS_CAUSES.items():
        if is_nested and sign in details:
            return cause
    cause = details.removesuffix(": OK").rpartition(": ")[2].rstrip("]") if is_nested else details
    if not any(words in cause for words in ("Stream removed", "Socket closed")):
        return re.sub(r" \(\d+\)$", "", cause) if is_nested else cause  # older gRPC adds errno
    if is_nested:  # it was still connecting
        return (
            "it hung up at once, as it does if it wants TLS, or a client certificate that it trusts"
        )
    return "the connection was lost"


def all_of(failures: Sequence[ClientError]) -> ClientError:
    """One sentence for each address. The code is that of the one that will be ready soonest."""
    soonest = min(failures, key=lambda each: (each.retry_after is None, each.retry_after or 0))
    return ClientError(" ".join(map(str, failures)), soonest.code, soonest.retry_after)


def timed_out(address: str) -> ClientError:
    return ClientError(
        f"The wirevet service at {address} did not answer in time.", "DEADLINE_EXCEEDED"
    )


def idled(address: str, messages: int) -> ClientError:
    """The idle limit ended a stream. Not retryable: what was recorded would count twice."""
    return ClientError(
        f"The wirevet service at {address} ended the run, since nothing had come for too long "
        f"(its --idle-limit). Messages counted until then: {messages:,}.",
        "FAILED_PRECONDITION",
    )


def hung_up(address: str) -> ClientError:
    return ClientError(f"The wirevet service at {address} ended the call early.", "UNAVAILABLE")


def closed(address: str, what: str = "client") -> ClientError:
    return ClientError(
        f"This {what} for the wirevet service at {address} is closed.", "FAILED_PRECONDITION"
    )
