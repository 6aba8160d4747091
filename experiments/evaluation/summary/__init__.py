"""A match's statistics as plain data, and as tables for the terminal."""

from experiments.evaluation.summary.printing import print_comparison, print_match, print_table
from experiments.evaluation.summary.report import Summary, empty_summary, match_report

__all__ = ["Summary", "empty_summary", "match_report", "print_comparison", "print_match", "print_table"]
