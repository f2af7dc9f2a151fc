"""The stages of a job, and the rewriting step for pipelines of your own."""

from pipelines.transforms.inference import RewriteDialogues

__all__ = ["RewriteDialogues"]
