"""The rewriting step, for the jobs and for pipelines of your own."""

from pipelines.transforms.inference import RewriteDialogues

__all__ = ["RewriteDialogues"]
