"""The records that pass between the library and the pipeline. No torch, no Beam."""

from schemas.records import Edit, Example, Rejected, Rewrite, Term, Turn

__all__ = ["Edit", "Example", "Rejected", "Rewrite", "Term", "Turn"]
