"""Rewrite each turn of a dialogue so that it stands alone."""

from typing import TYPE_CHECKING, Any

from schemas import Edit, Rewrite, Term, Turn

if TYPE_CHECKING:
    from cgm_core.rewriting.rewriter import Rewriter

__all__ = ["Edit", "Rewrite", "Rewriter", "Term", "Turn"]


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `--help` and the metrics should not pay.
    if name == "Rewriter":
        from cgm_core.rewriting.rewriter import Rewriter

        return Rewriter
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
