"""Are the pools' players real opponents, and do they differ? `python -m tools.pool_checks SUITE`"""

import sys
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

import agents
from agents.pools.members import TEST, VALIDATION
from experiments.benchmark.suites import Suite, find_suite
from experiments.evaluation.comparisons import compare
from experiments.evaluation.summary import print_table
from tabletop.core.ruleset import Json
from tabletop.sim.batch import Batch

SEED = 300


def strength(suite: Suite, player: str, games: int) -> Json:
    """The player minus `random` at a heuristic table of the usual size, on average over roles or seats."""
    rows = compare(suite.env_id, player, "random", games=games, seed=SEED, average=True, **suite.rules().options)
    return rows.row(-1, named=True)


def agreement(suite: Suite, players: Sequence[str], games: int, steps: int) -> tuple[NDArray[np.float64], int]:
    """How often each two make the same move, and in how many real choices. The players take the games in turn.

    Each is asked twice with other draws, so the diagonal shows how far a player agrees with itself.
    """
    batch, same, asked = Batch(suite.rules(), games, SEED), np.zeros((len(players), len(players))), 0
    for _ in range(steps):
        first, second = (np.array([agents.act(each, batch, seed) for each in players]) for seed in (0, 1))
        is_choice = batch.masks.sum(1) > 1
        same += (first[:, None] == second[None])[:, :, is_choice].sum(2)
        asked += int(is_choice.sum())
        batch.step(first[np.arange(games) % len(players), np.arange(games)])
    return (same + same.T) / (2 * asked), asked


def agreement_of_pools(suite: Suite, games: int) -> tuple[list[str], NDArray[np.float64], int]:
    """The players of both pools and `heuristic`, with their `agreement`."""
    players = [*suite.tables(TEST), *suite.tables(VALIDATION), "heuristic"]
    return players, *agreement(suite, players, games // 4, 300)


def main(suite: Suite, games: int = 2000) -> None:
    players, shares, asked = agreement_of_pools(suite, games)
    rows = []
    for number, player in enumerate(players):
        row = strength(suite, player, games)
        gain = f"{100 * row['difference']:+.1f} ({100 * row['low']:.1f} to {100 * row['high']:.1f})"
        rows.append(
            [f"{number + 1} {player}", f"{row['first_rate']:.1%}", gain, *(f"{100 * x:.0f}" for x in shares[number])]
        )
    title = f"{suite.name}: wins on {games:,} deals, and the percentage of {asked:,} choices on which two agree"
    print_table(title, ["player", "wins", "minus random", *map(str, range(1, len(players) + 1))], rows, 1)


if __name__ == "__main__":
    main(find_suite(sys.argv[1]))
