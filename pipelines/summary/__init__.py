"""Statistics of a run: counted a part at a time, merged, and written as metrics and a report."""

from pipelines.summary.encoder_scores import check_encoders, encoder_statistics
from pipelines.summary.headlines import print_summary
from pipelines.summary.merging import merge_statistics
from pipelines.summary.settings import SummarySettings
from pipelines.summary.statistics import part_statistics, rejected_statistics
from pipelines.summary.writing import write_summary

__all__ = [
    "SummarySettings",
    "check_encoders",
    "encoder_statistics",
    "merge_statistics",
    "part_statistics",
    "print_summary",
    "rejected_statistics",
    "write_summary",
]
