"""How strong the shipped agents are: `python -m tools.strength docs/results/agents [TABLE...]`

Each table is a CSV file, and one that is there already is left alone. No training used these deals.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import polars as pl

from agents.expert import RUNS, SEARCH
from experiments.analysis.rates import rates
from experiments.evaluation.comparisons import compare
from experiments.evaluation.matches import match
from experiments.frame_files import write_csv
from experiments.selfplay.best_response import STEPS, exploit
from tools.mistakes import count_mistakes

SEED = 500
SIDES = ("law", "outlaws", "renegade")
GAMES: dict[str, tuple[str, dict[str, Any]]] = {
    "classic": ("bang", {}),
    **{
        name: ("bang", {"edition": "walking_dead", "expansion": expansion, "walkers": walkers})
        for name, (walkers, expansion) in zip(
            ("Walking Dead", "with expansion", "with Walkers", "with both"),
            product((False, True), repeat=2),
            strict=True,
        )
    },
    "Millions": ("million", {}),
}
_CLASSIC_ROLES = {"leader": "sheriff", "survivor": "deputy", "savior": "outlaw", "loner": "renegade"}
Frames = Iterator[pl.DataFrame]


def labelled(frame: pl.DataFrame, **labels: Any) -> pl.DataFrame:
    return frame.select(*(pl.lit(value).alias(name) for name, value in labels.items()), pl.all())


def _gains(rows: pl.DataFrame, **labels: Any) -> pl.DataFrame:
    role = pl.first().cast(pl.String).replace(_CLASSIC_ROLES).alias("role")
    figures = "first_rate", "second_rate", "difference", "low", "high", "games", "truncation_rate"
    return labelled(rows.select(role, *figures), **labels)


def gain(rules: str, agent: Any, rival: str, table: str, games: int, seed: int = SEED, **more: Any) -> pl.DataFrame:
    game, options = GAMES[rules]
    rows = compare(
        game,
        agent,
        rival,
        table=table,
        games=games,
        seed=seed,
        average=True,
        workers=joblib.cpu_count(),
        **options,
        **more,
    )
    return _gains(rows, rules=rules, agent=str(agent), rival=rival, table=table, **more)


def shares(agent: Any, games: int, seed: int = SEED) -> pl.DataFrame:
    """Of each side, at the agent's own table of classic BANG!."""
    rows = match("bang", table=agent, games=games, seed=seed, workers=joblib.cpu_count()).filter(seat=0)
    return pl.concat(labelled(rates(rows, pl.col("outcome") == side), side=side) for side in SIDES)


def over_pretrained() -> Frames:
    for run in RUNS:
        yield gain("classic", run, "pretrained", "pretrained", 20_000)
        yield gain("Millions", run, "pretrained", "pretrained", 4000)


def over_heuristic() -> Frames:
    for rules, players in product(GAMES, range(4, 9)):
        games = 1000 if rules == "Millions" else 4000
        # The deals of `SEED` showed which files to train again.
        yield gain(rules, "expert", "heuristic", "heuristic", games, SEED + 1, players=players)


def pretrained_over_heuristic() -> Frames:
    for rules in [name for name in GAMES if name != "with Walkers"]:
        yield gain(rules, "pretrained", "heuristic", "heuristic", 2000 if rules == "Millions" else 10_000)


def searches() -> Frames:
    yield gain("classic", SEARCH, "expert", "expert", 3000)


def other_searches() -> Frames:
    yield gain("Millions", SEARCH, "expert", "expert", 1000)
    yield gain("classic", "search", "heuristic", "heuristic", 160)


def mistakes() -> Frames:
    for agent in (*RUNS, "pretrained", "heuristic"):
        counts = count_mistakes(agent, 250, SEED)
        yield pl.DataFrame({"agent": agent, "mistake": list(counts), "count": list(counts.values()), "games": 250})


def _best_responses(times: int, *names: str) -> Frames:
    for rules in names:
        game, folder = GAMES[rules][0], Path("runs", f"best-response-{rules}-{times}")
        rows = exploit(game, "expert", folder, steps=times * STEPS[game], games=20_000, seed=SEED, average=True)
        yield _gains(rows, rules=rules, steps=times * STEPS[game])


def million_best_responses() -> Frames:
    """The gain there depends much on the attacker's own seed."""
    for run, seed in product(RUNS, range(SEED, SEED + 3)):
        folder = Path("runs", f"best-response-Millions-{run.replace(':', '-')}-{seed}")
        yield _gains(exploit("million", run, folder, games=4000, seed=seed, average=True), agent=run, seed=seed)


def best_responses() -> Frames:
    return _best_responses(1, "classic", "Millions")


def long_best_responses() -> Frames:
    return _best_responses(10, "classic", "Millions")


def write_missing(tables: Sequence[Callable[[], Frames]], folder: Path, *names: str) -> None:
    for table in tables:
        if table.__name__ in (names or [table.__name__]) and not (file := folder / f"{table.__name__}.csv").exists():
            write_csv(file, pl.concat(table(), how="vertical_relaxed").with_columns(pl.selectors.float().round(5)))
            print(f"Wrote {file}.")


TABLES = [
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


if __name__ == "__main__":
    write_missing(TABLES, Path(sys.argv[1]), *sys.argv[2:])
