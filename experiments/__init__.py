"""Matches, training, statistics, reports and benchmarks, and the `renegade` command."""

from experiments.analysis.differences import (
    across_runs,
    differences_from_rest,
    holm,
    paired_difference,
    paired_differences,
)
from experiments.analysis.rates import means, rates, win_rates
from experiments.analysis.ratings import fit_ratings
from experiments.analysis.survival import survival_curves
from experiments.benchmark.scores import read_score
from experiments.benchmark.scoring import score
from experiments.datasets.collecting import collect
from experiments.datasets.episodes import Episodes
from experiments.datasets.traces import Trace, read_trace
from experiments.datasets.tracing import trace
from experiments.evaluation.comparisons import compare
from experiments.evaluation.costs import dry_run
from experiments.evaluation.matches import match, summarise_match
from experiments.evaluation.merging import merge_results
from experiments.evaluation.results import read_header, read_results
from experiments.replay import write_replay
from experiments.replay.load import play_again, read_record, read_records
from experiments.selfplay.api import train
from experiments.selfplay.exploiting import exploit
from experiments.studies import read_study, redraw_study, run_study

__all__ = [
    "Episodes",
    "Trace",
    "across_runs",
    "collect",
    "compare",
    "differences_from_rest",
    "dry_run",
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
    "read_score",
    "read_study",
    "read_trace",
    "redraw_study",
    "run_study",
    "score",
    "summarise_match",
    "survival_curves",
    "trace",
    "train",
    "win_rates",
    "write_replay",
]
