"""A Renegade's fate, as expressions over a match's rows."""

import polars as pl

WON = pl.col("win_share")
ELIMINATED = pl.col("eliminated_turn").is_not_null()
TURNS_IN_PLAY = pl.col("eliminated_turn").fill_null(pl.col("turns"))


def early_turns(rounds: int) -> pl.Expr:
    """The length of the early game in turns, which is `rounds` turns for each player."""
    return rounds * pl.col("players")


def survived_early(rounds: int) -> pl.Expr:
    """Whether the player was still alive after the early game.

    This is known for every game, so nothing is censored. It is decided before most games end, so it is not the win.
    """
    return (pl.col("eliminated_turn") > early_turns(rounds)).fill_null(True)
