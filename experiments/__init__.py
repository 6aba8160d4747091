"""Matches, training, statistics, reports and benchmarks, and the `renegade` command."""

from experiments.comparisons import compare
from experiments.contrasts import across_runs, differences_from_rest, holm, paired_differences
from experiments.exploits import exploit
from experiments.lifetimes import survival_curves
from experiments.matches import match, summarise_match
from experiments.ratings import fit_ratings
from experiments.records import play_again, read_record, read_records
from experiments.replay import write_replay
from experiments.results import merge_results, read_header, read_results
from experiments.stats import means, paired_difference, rates, win_rates
from experiments.studies import read_study, redraw_study, run_study

__all__ = [
    "across_runs",
    "compare",
    "differences_from_rest",
    "exploit",
    "fit_ratings",
    "holm",
    "match",
    "means",
    "merge_results",
    "paired_difference",
    "paired_differences",
    "play_again",
    "rates",
    "read_header",
    "read_record",
    "read_records",
    "read_results",
    "read_study",
    "redraw_study",
    "run_study",
    "summarise_match",
    "survival_curves",
    "win_rates",
    "write_replay",
]
