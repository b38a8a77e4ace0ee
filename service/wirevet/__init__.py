"""Check messages against versioned contracts.

The names in `__all__` are the public interface. Every submodule but `testing` is private.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wirevet._api import (
        Contract,
        ContractError,
        Finding,
        StreamReport,
        Verdict,
        WirevetError,
        check,
        check_stream,
    )

__all__ = [
    "Contract",
    "ContractError",
    "Finding",
    "StreamReport",
    "Verdict",
    "WirevetError",
    "check",
    "check_stream",
]


def __getattr__(name: str) -> Any:
    # On first use, so that a command or a plugin pays only for what it needs.
    if name not in __all__:
        raise AttributeError(f"module 'wirevet' has no attribute {name!r}")
    from wirevet import _api

    globals()[name] = getattr(_api, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
