"""In a forked process, every public function works or refuses at once."""

import json
import sys

import pytest

from tests.processes import run_python

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")]

PROGRAM = """
import json, multiprocessing, os
from experiments import *
from experiments.plots import *

def outcome(call):
    try:
        eval(call)
    except RuntimeError as error:
        return "refused" if "spawn" in str(error) else repr(error)
    except Exception as error:
        return repr(error)
    return "worked"

def in_a_fork(call):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return pool.apply_async(outcome, [call]).get(20)
        except multiprocessing.TimeoutError:
            return "hung"

os.chdir(folder)
before = in_a_fork("win_rates(match('million', games=5))")
rows = match("million", games=20, out="rows.parquet", record="games.jsonl")
estimates = win_rates(rows, by="seat")
trace("million", games=2, out="trace")
run_study("ladder", "ladder", game="million", agents=["random", "heuristic"], games=20, resamples=20)
print(json.dumps([before, {call: in_a_fork(call) for call in calls}]))
"""
REFUSED = [
    "match('million', games=5)",
    "match('million', games=5, out='other.parquet')",
    "summarise_match('million', games=5)",
    "compare('million', 'random', 'heuristic', games=5)",
    "dry_run('million', games=2)",
    "score('million', 'random')",
    "trace('million', games=2)",
    "exploit('million', 'heuristic', out='exploiter')",
    "run_study('ladder', 'another', game='million', agents=['random', 'heuristic'], games=20)",
    "redraw_study('ladder')",
    "read_study('ladder')",
    "read_trace('trace')",
    "read_results('rows.parquet')",
    "merge_results(['rows.parquet'], 'merged.parquet')",
    "win_rates(rows)",
    "rates(rows, 'won')",
    "means(rows, 'won')",
    "differences_from_rest(rows, 'won', 'seat')",
    "paired_differences(rows, 'won', 'seat', 0)",
    "fit_ratings(rows)",
    "survival_curves(rows)",
    "plot_win_rates(estimates, 'seat', 'title')",
    "plot_estimates(estimates, 'seat', label='wins')",
]
WORKING = [
    "collect('million', games=5)",
    "read_header('rows.parquet')",
    "read_record('games.jsonl')",
    "write_replay(read_record('games.jsonl'), 'replay.html')",
]


def test_nothing_hangs_in_a_process_that_is_forked_after_a_match(tmp_path):
    printed = run_python(f"folder, calls = {str(tmp_path)!r}, {REFUSED + WORKING}{PROGRAM}")
    before_any_match, outcomes = json.loads(printed.splitlines()[-1])
    assert before_any_match == "worked"
    for call, outcome in outcomes.items():
        assert outcome == ("refused" if call in REFUSED else "worked"), call
