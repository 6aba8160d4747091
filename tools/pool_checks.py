"""Are the pools' players real opponents, and do they differ? `python -m tools.pool_checks SUITE`"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import typer
from numpy.typing import NDArray

import agents
from agents.pools.members import TEST, VALIDATION
from experiments.benchmark.suites import Suite, find_suite
from experiments.evaluation.comparisons import compare
from tabletop.core.ruleset import Json
from tabletop.sim.batch import Batch
from tools.tables import Table, report

SEED = 300


class Agreement(NamedTuple):
    shares: NDArray[np.float64]  # [player, player]: the share of choices on which the two make the same move
    choices: int  # how many decisions with more than one legal move they were asked about


def pool_players(suite: Suite) -> list[str]:
    """The players of both pools, and `heuristic`."""
    return [*suite.tables(TEST), *suite.tables(VALIDATION), "heuristic"]


def strength(suite: Suite, player: str, games: int) -> Json:
    """The player's gain over `random` among heuristics, on average over the roles or seats: a row of `compare`."""
    rows = compare(suite.env_id, player, "random", games=games, seed=SEED, average=True, **suite.rules().options)
    return rows.row(-1, named=True)


def agreement(suite: Suite, players: Sequence[str], games: int = 500, steps: int = 300) -> Agreement:
    """How often each two players make the same move.

    Each is asked twice, with different seeds, so the diagonal shows how often a player agrees with itself.

    Args:
        suite: Gives the rules.
        players: Their names.
        games: The size of the batch. Its games are shared out among the players, whose moves advance them.
        steps: For how many decisions the batch is played.
    """
    batch = Batch(suite.rules(), games, SEED)
    game_numbers = np.arange(games)
    player_of_game = game_numbers % len(players)
    same_moves = np.zeros((len(players), len(players)))
    choices = 0
    for _ in range(steps):
        first = np.array([agents.act(player, batch, 0) for player in players])  # [player, game]
        second = np.array([agents.act(player, batch, 1) for player in players])
        is_choice = batch.masks.sum(axis=1) > 1
        is_same = first[:, None] == second[None]  # [player, player, game]
        same_moves += is_same[:, :, is_choice].sum(axis=2)
        choices += int(is_choice.sum())
        batch.step(first[player_of_game, game_numbers])
    return Agreement((same_moves + same_moves.T) / (2 * choices), choices)


def main(suite: str, games: int = 2000) -> None:
    """Print each pool player's strength on so many deals, and how often every two agree."""
    chosen = find_suite(suite)
    players = pool_players(chosen)
    shares, choices = agreement(chosen, players)
    numbers = [str(number) for number in range(1, len(players) + 1)]

    rows = []
    for number, player, own_shares in zip(numbers, players, shares, strict=True):
        row = strength(chosen, player, games)
        gain = f"{100 * row['difference']:+.1f} ({100 * row['low']:.1f} to {100 * row['high']:.1f})"
        percentages = [f"{100 * share:.0f}" for share in own_shares]
        rows.append([f"{number} {player}", f"{row['first_rate']:.1%}", gain, *percentages])
    title = f"{chosen.name}: wins on {games:,} deals, and the percentage of {choices:,} choices on which two agree"
    report(title, Table(["player", "wins", "minus random", *numbers], rows))


if __name__ == "__main__":
    typer.run(main)
