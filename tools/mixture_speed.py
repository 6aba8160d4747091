"""How fast a mixture of compiled agents plays beside its members: `python -m tools.mixture_speed [--out FILE]`."""

import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import typer

import agents
from experiments.evaluation.matches import match
from tools.tables import Table, report


class Case(NamedTuple):
    """The members of a mixture, with equal shares, and the number of games that is timed for each."""

    game: str
    members: tuple[str, ...]
    games: int


CASES = (
    Case("bang", ("heuristic", "heuristic:raider", "heuristic:loyalist"), 1000),
    Case("bang", ("heuristic", "expert"), 250),
    Case("million", ("heuristic", "heuristic:bluffer", "heuristic:honest"), 1000),
    Case("million", ("heuristic", "expert"), 250),
)
_DRAWS = ("seat", "table")


def decisions_a_second(game: str, tables: Sequence[object], games: int, seed: int) -> float:
    """The speed of a match at each of these tables, by CPU time, which other work on the machine disturbs least."""
    decisions = 0
    started = time.process_time()
    for table in tables:
        rows = match(game, table=table, games=games, seed=seed)
        decisions += int(rows.filter(seat=0)["decisions"].sum())  # each seat's row has its game's total
    return decisions / (time.process_time() - started)


def relative_speeds(case: Case, seed: int) -> dict[str, float]:
    """For each way to draw, the mixture's speed over that of its members, who play as many games apart."""
    alone = decisions_a_second(case.game, case.members, case.games, seed)
    ratios = {}
    for per in _DRAWS:
        mixture = agents.mixture(dict.fromkeys(case.members, 1), per=per)
        ratios[per] = decisions_a_second(case.game, [mixture], case.games * len(case.members), seed) / alone
    return ratios


def main(rounds: int = 9, out: Path | None = None) -> None:
    """Print the median and the range of interleaved rounds. With --out, store the table in that JSON file."""
    rows = []
    for case in CASES:
        relative_speeds(case, seed=rounds)  # compiles
        measured = [relative_speeds(case, seed) for seed in range(rounds)]
        cells = [_median_and_range([ratios[per] for ratios in measured]) for per in _DRAWS]
        rows.append([case.game, ", ".join(case.members), *cells])
    headings = ["game", "members", *(f"drawn for each {per}" for per in _DRAWS)]
    report("A mixture's speed, as a share of its members'", Table(headings, rows), out, text_columns=2)


def _median_and_range(ratios: Sequence[float]) -> str:
    return f"{statistics.median(ratios):.0%} ({min(ratios):.0%} to {max(ratios):.0%})"


if __name__ == "__main__":
    typer.run(main)
