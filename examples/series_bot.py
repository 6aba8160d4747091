"""A bot that learns its co-players' habits over a series of games of Millions of Dollars.

python examples/series_bot.py

Players who choose the same role knock each other out. Each table here shuns one role, and stays together for a whole
series. The bot is not told which role that is, and learns it from the ends of its games.
"""

from collections import Counter

import polars as pl
import typer

import agents
import experiments

GAME = "million"
ROLES = ("driver", "crook", "snitch")  # the heuristic seldom takes the fourth, the Brute, at any table
DECISIVE = 1e6  # as a role's weight, it outweighs all else in the heuristic's choice

shunners = [agents.heuristic(name=f"never-{role}", **{role: -DECISIVE}) for role in ROLES]
TABLES = agents.mixture(dict.fromkeys(shunners, 1), per="table", name="shunners")


class Avoider:
    """Chooses the role that the others held least in earlier games, and leaves the talking to the heuristic."""

    def __init__(self) -> None:
        self.times_held: Counter[str] = Counter()  # a match makes a new bot for each series
        self.role: str | None = None  # for the present game

    def act(self, turn: agents.Turn) -> str:
        if turn.legal_moves[0].verb != "choose":
            return agents.choose("heuristic", turn.world, seed=int(turn.rng.integers(2**31)))
        if self.role is None:
            shuffled = turn.rng.permutation(ROLES).tolist()  # so that ties, as in the first game, favour no role
            self.role = min(shuffled, key=lambda role: self.times_held[role])
        return f"choose {self.role}"

    def on_game_end(self, end: agents.GameEnd) -> None:
        self.times_held.update(role for seat, role in enumerate(end.roles) if seat != end.seat)
        self.role = None


def rows_of(agent, series: int, length: int, seed: int) -> pl.DataFrame:
    """An agent's row for each game that it plays in seat 0."""
    rows = experiments.match(GAME, table=TABLES, seats={0: agent}, games=series * length, series=length, seed=seed)
    return rows.filter(seat=0)


def main(series: int = 1000, length: int = 4, seed: int = 0) -> pl.DataFrame:
    """Play so many series of `length` games, and print how the bot's win rate changes within a series."""
    rows = rows_of(Avoider, series, length, seed)
    print(experiments.win_rates(rows, by="game_in_series"))

    # The games of a series share their co-players, so they are paired, and each series counts as one sample.
    rises = experiments.paired_differences(rows, "win_share", arm="game_in_series", baseline=0)
    rise = rises.row(-1, named=True)
    interval = f"{rise['low']:+.1%} to {rise['high']:+.1%}"
    print(f"The last game minus the first: {rise['difference']:+.1%} ({interval}), over {rise['games']:,} series")

    # The control: if one role did as well at every table, the bot would have nothing to learn about its co-players.
    fixed = [agents.heuristic(name=f"always-{role}", **{role: DECISIVE}) for role in ROLES]
    control = pl.concat(rows_of(agent, series, length, seed) for agent in fixed)
    print(experiments.win_rates(control, by="agent"))
    return rises


if __name__ == "__main__":
    typer.run(main)
