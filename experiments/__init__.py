"""Matches, training, statistics, reports and benchmarks, and the `renegade` command."""

from experiments.comparisons import compare
from experiments.exploits import exploit
from experiments.matches import match, summarise_match
from experiments.results import merge_results, read_header, read_results
from experiments.stats import paired_difference, win_rates

__all__ = [
    "compare",
    "exploit",
    "match",
    "merge_results",
    "paired_difference",
    "read_header",
    "read_results",
    "summarise_match",
    "win_rates",
]
