"""Code review by three model families, gated on their agreement."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from darkcat.api import (
        DarkcatError,
        Defect,
        Result,
        Severity,
        Verdict,
        load_run,
        open_run,
        review,
        triangulate_files,
    )

__all__ = [
    "DarkcatError", "Defect", "Result", "Severity", "Verdict", "load_run", "open_run", "review", "triangulate_files",
]  # fmt: skip


def __getattr__(name: str) -> object:
    """Loads the API on first use, since every command imports this package."""
    if name not in __all__:
        raise AttributeError(f"module 'darkcat' has no attribute '{name}'")
    from darkcat import api

    return getattr(api, name)
