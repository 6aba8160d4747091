"""One side of `tools.against`: a script that times the loops of the work tree that it is started in.

It writes a line of JSON with the names of its loops and the size of each game's state. Then it answers each request,
a line of JSON with a loop's `name` and the `seconds` to time it for, with that loop's rate.

It may run on another commit, so it imports nothing from this project at the top.
"""

import itertools
import json
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

_SEARCH = "a game with expert:search in one seat"


class Benchmark(NamedTuple):
    timers: dict[str, Callable[[float], float]]  # by the loop's name: takes the seconds to run, and gives the rate
    state_bytes: dict[str, int]  # by game


def load_benchmark() -> Benchmark:
    """Set up the loops of this work tree's own `renegade bench`."""
    # Go by the folder. A trial import could find the module in an editable install of the other work tree.
    if Path("experiments/speed").is_dir():
        suite = import_module("experiments.speed.suite")
        loops_of = suite.loops_of
        on_two_cores = suite.rows.ON_TWO_CORES
        games = {name: subject.rules() for name, subject in suite.rows.SUBJECTS.items()}
    else:  # version 0.3.0
        suite = import_module("experiments.bench.suite")
        loops_of = suite._loops_of
        on_two_cores = suite.ON_TWO_CORES
        games = {name: suite.rules_of(game, **options) for name, (game, options) in suite.SUBJECTS.items()}

    benchmark = Benchmark(timers={}, state_bytes={})
    for game, rules in games.items():
        benchmark.state_bytes[game] = rules.state_type.DTYPE.itemsize
        loops = {_SEARCH: _search_loop(rules), "expert match": _expert_loop(rules)} | loops_of(rules)
        for row, burst in loops.items():
            benchmark.timers[f"{game}: {row}"] = partial(suite.rate_of, burst, one_core=row not in on_two_cores)
    return benchmark


def _search_loop(rules: Any, games: int = 20) -> Callable[[], int]:
    """The benchmark's loop of that name, for a tree whose benchmark lacks it."""
    seeds = itertools.count()

    def burst() -> int:
        match = import_module("experiments").match
        match(rules.env_id, table="expert", seats={0: "expert:search"}, games=games, seed=next(seeds), **rules.options)
        return games

    return burst


def _expert_loop(rules: Any, games: int = 256) -> Callable[[], int]:
    """Likewise for the row "expert match", which counts decisions."""
    seeds = itertools.count()

    def burst() -> int:
        match = import_module("experiments").match
        rows = match(rules.env_id, table="expert", games=games, seed=next(seeds), **rules.options)
        return int(rows["decisions"].sum()) // int(rules.players)

    return burst


def main() -> None:
    benchmark = load_benchmark()
    print(json.dumps({"loops": list(benchmark.timers), "state_bytes": benchmark.state_bytes}), flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        rate = benchmark.timers[request["name"]](request["seconds"])
        print(json.dumps({"rate": rate}), flush=True)


if __name__ == "__main__":
    main()
