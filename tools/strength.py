"""How strong the learned agents and the searches are: `python -m tools.strength docs/results/agents [TABLE...]`."""

from itertools import product
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from agents.expert import RUNS, SEARCH, runs_for
from agents.games import rules_of
from experiments.selfplay.best_response import STEPS
from experiments.selfplay.exploiting import exploit
from tools.gains import SEED, VARIANTS, gain, stored_columns
from tools.mistakes import count_mistakes
from tools.tables import Frames, labelled, write_missing

_MILLIONS_RUNS = runs_for(rules_of("million"))


def over_pretrained() -> Frames:
    for run in RUNS:
        yield gain("classic", run, rival="pretrained", table="pretrained", games=20_000)
    for run in _MILLIONS_RUNS:
        yield gain("Millions", run, rival="pretrained", table="pretrained", games=4000)


def over_heuristic() -> Frames:
    seed = SEED + 1  # the deals of SEED helped to choose which policies to train again
    for rules, players in product(VARIANTS, range(4, 9)):
        games = 1000 if rules == "Millions" else 4000
        yield gain(rules, "expert", rival="heuristic", table="heuristic", games=games, seed=seed, players=players)


def pretrained_over_heuristic() -> Frames:
    for rules in VARIANTS:
        if rules != "with Walkers":  # `pretrained` has no policy for these
            games = 2000 if rules == "Millions" else 10_000
            yield gain(rules, "pretrained", rival="heuristic", table="heuristic", games=games)


def searches() -> Frames:
    yield gain("classic", SEARCH, rival="expert", table="expert", games=3000)


def other_searches() -> Frames:
    yield gain("Millions", SEARCH, rival="expert", table="expert", games=1000)
    yield gain("classic", "search", rival="heuristic", table="heuristic", games=160)


def mistakes() -> Frames:
    games = 250
    for agent in (*RUNS, "pretrained", "heuristic"):
        counts = count_mistakes(agent, games, SEED)
        yield pl.DataFrame({"agent": agent, "mistake": list(counts), "count": list(counts.values()), "games": games})


def best_responses() -> Frames:
    return _best_responses(budgets=1)


def long_best_responses() -> Frames:
    return _best_responses(budgets=10)


def _best_responses(budgets: int) -> Frames:
    """Against `expert`, with this many times the benchmark's budget of steps."""
    for rules in ("classic", "Millions"):
        game = VARIANTS[rules].game
        steps = budgets * STEPS[game]
        folder = Path("runs", f"best-response-{rules}-{budgets}")
        rows = exploit(game, "expert", folder, steps=steps, games=20_000, seed=SEED, average=True)
        yield labelled(stored_columns(rows), rules=rules, steps=steps)


def million_best_responses() -> Frames:
    """Three seeds against each run, because in Millions the gain depends heavily on the attacker's seed."""
    for run, seed in product(_MILLIONS_RUNS, range(SEED, SEED + 3)):
        folder = Path("runs", f"best-response-Millions-{run.replace(':', '-')}-{seed}")
        rows = exploit("million", run, folder, games=4000, seed=seed, average=True)
        yield labelled(stored_columns(rows), agent=run, seed=seed)


MEASUREMENTS = [
    over_pretrained,
    over_heuristic,
    pretrained_over_heuristic,
    searches,
    other_searches,
    mistakes,
    best_responses,
    million_best_responses,
    long_best_responses,
]


def main(folder: Path, tables: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None) -> None:
    """Measure the tables that FOLDER has no CSV file for. All of them take some hours."""
    write_missing(MEASUREMENTS, folder, tables)


if __name__ == "__main__":
    typer.run(main)
