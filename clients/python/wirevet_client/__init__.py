"""Client for the wirevet service."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._async_client import AsyncClient
    from ._async_stream import AsyncStream
    from ._client import Client
    from ._errors import ClientError
    from ._results import ContractInfo, Result, Stats
    from ._search_health import SearchHealthAccumulator
    from ._stream import Stream
    from .verdicts import Counts, Finding, StreamVerdict, Verdict

__all__ = [
    "AsyncClient",
    "AsyncStream",
    "Client",
    "ClientError",
    "ContractInfo",
    "Counts",
    "Finding",
    "Result",
    "SearchHealthAccumulator",
    "Stats",
    "Stream",
    "StreamVerdict",
    "Verdict",
]

# Loaded on first use: the engine shares the verdict types, and must not pay for importing grpc.
_MODULE_OF = {
    "AsyncClient": "_async_client",
    "AsyncStream": "_async_stream",
    "Client": "_client",
    "ClientError": "_errors",
    "ContractInfo": "_results",
    "Counts": "verdicts",
    "Finding": "verdicts",
    "Result": "_results",
    "SearchHealthAccumulator": "_search_health",
    "Stats": "_results",
    "Stream": "_stream",
    "StreamVerdict": "verdicts",
    "Verdict": "verdicts",
}

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_MODULE_OF[name]}", __name__), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
