"""Test support: the types of the pytest fixtures, and a Hypothesis strategy."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wirevet.testing._service import Service
    from wirevet.testing._strategy import messages
    from wirevet.testing._vet import Vet

__all__ = ["Service", "Vet", "messages"]

# Loaded on first use: every pytest run imports this package, for the plugin in it.
_MODULE_OF = {"Service": "_service", "Vet": "_vet", "messages": "_strategy"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
