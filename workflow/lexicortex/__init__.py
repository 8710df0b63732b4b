"""Test which models of language predict brain recordings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lexicortex.analyses.encoding.api import encode, noise_ceilings

__all__ = ["encode", "noise_ceilings"]


def __getattr__(name: str) -> Any:
    # Imported on first use, since the workflow loads this package without needing torch.
    if name in __all__:
        return getattr(import_module("lexicortex.analyses.encoding.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
