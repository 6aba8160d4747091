"""Survival curves of BANG! seats. A seat that is alive when its game ends is censored at that turn."""

from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from experiments.analysis.frames import Columns, Frame, column_names, deal_columns, finished_rows, require_columns
from experiments.analysis.rates import Z, effective_trials, wilson

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]

_FEW_GAMES = 15  # at risk, or with an elimination so far: under this, the log-log interval is too narrow


class _Seats(NamedTuple):
    """Arrays with an entry for each seat of each game."""

    was_eliminated: NDArray[np.bool_]
    last_turn: Ints  # in which the seat was eliminated, or else its game ended
    game: Ints  # counted from 0


def survival_curves(rows: Frame, by: Columns = ()) -> pl.DataFrame:
    """The Kaplan-Meier probability that a seat is not yet eliminated, at each turn.

    That estimate assumes that the end of a game says nothing about a survivor's prospects, which in BANG! is false. So
    it comes with two curves that assume nothing, and lie on either side of it.

    Args:
        rows: A match's rows, with `eliminated_turn` and `turns`.
        by: The columns to group by. Each group has a curve of its own.

    Returns:
        A row for each group and `turn`, with the following columns.

        - `value`, `low`, `high`: the estimate and its 95% interval.
        - `at_risk`: the number of seats that began the turn alive.
        - `not_eliminated`: the upper bound, which counts a censored seat as alive for ever.
        - `in_play`: the lower bound, which counts a censored seat as gone at once.
        - `games`: the number of games in the group.

    Example:
        >>> experiments.survival_curves(experiments.match("bang"), by="role")
    """
    rows = finished_rows(rows)
    group_columns = column_names(rows, by)
    require_columns(rows, "eliminated_turn", "turns")
    if rows.is_empty():
        raise ValueError("There are no rows to make a survival curve of.")
    if not group_columns:
        return _curve(rows)
    curves: list[pl.DataFrame] = []
    for group in rows.partition_by(group_columns):
        key = group.select(group_columns).head(1)
        curves.append(key.join(_curve(group), how="cross", maintain_order="right"))
    return pl.concat(curves).sort(*group_columns, "turn")


def _curve(rows: pl.DataFrame) -> pl.DataFrame:
    seats = _Seats(
        was_eliminated=rows["eliminated_turn"].is_not_null().to_numpy(),
        last_turn=rows["eliminated_turn"].fill_null(rows["turns"]).to_numpy(),
        game=rows.select(pl.struct(deal_columns(rows)).rank("dense") - 1).to_series().to_numpy(),
    )
    # These arrays have an entry for each turn.
    leaving = np.bincount(seats.last_turn)  # eliminated or censored
    eliminated = np.bincount(seats.last_turn, weights=seats.was_eliminated).astype(np.float64)
    at_risk = leaving[::-1].cumsum()[::-1]
    survival = np.cumprod(1 - eliminated / at_risk)
    low, high = _interval(seats, survival, _standard_errors_of_log(seats, eliminated, at_risk))
    return pl.DataFrame(
        {
            "turn": np.arange(len(survival)),
            "value": survival,
            "low": low,
            "high": high,
            "at_risk": at_risk,
            "not_eliminated": 1 - eliminated.cumsum() / len(rows),
            "in_play": 1 - leaving.cumsum() / len(rows),
            "games": np.full(len(survival), int(seats.game.max()) + 1),
        }
    )


def _standard_errors_of_log(seats: _Seats, eliminated: Floats, at_risk: Ints) -> Floats:
    """The standard error of the curve's logarithm at each turn."""
    # SciPy uses Greenwood's formula, which is for independent subjects, and two seats of one game are not. So each
    # seat's influence is summed within its game first. With one seat a game, the two agree exactly.
    weight = 1 / np.maximum(at_risk - eliminated, 1)
    expected = np.cumsum(weight * eliminated / at_risk)
    standard_errors = np.empty(len(at_risk))
    # A seat's influence depends only on its fate: its last turn, and whether it was censored or eliminated then.
    turns = np.arange(len(at_risk))
    fates = seats.last_turn + len(turns) * seats.was_eliminated.astype(np.int64)
    games = seats.game.astype(np.int64)
    for turn in turns:
        if_censored = -expected[np.minimum(turns, turn)]
        if_eliminated = np.where(turns <= turn, weight, 0.0) + if_censored
        seat_influence = np.concatenate([if_censored, if_eliminated]).take(fates)
        game_influence = np.bincount(games, weights=seat_influence)
        standard_errors[turn] = np.sqrt((game_influence**2).sum())
    return standard_errors


def _interval(seats: _Seats, survival: Floats, standard_errors: Floats) -> tuple[Floats, Floats]:
    """The 95% interval at each turn. It is the log-log one, except where that rests on too few games."""
    with np.errstate(divide="ignore", invalid="ignore"):
        power = np.exp(Z * standard_errors / np.abs(np.log(survival)))
    low = survival**power
    high = survival ** (1 / power)

    turns = len(survival)
    games = int(seats.game.max()) + 1
    at_risk = _games_at_risk(seats, games)
    with_a_loss = _games_with_a_loss(seats, games, turns)
    for turn, value in enumerate(survival.tolist()):
        games_at_risk = int(at_risk[turn])
        if value in (0, 1):
            low[turn], high[turn] = wilson(value, games_at_risk)
            if turn > 0 and value == 0:
                high[turn] *= high[turn - 1]  # Wilson's bound is for those who reached this turn
        elif min(games_at_risk, with_a_loss[turn]) < _FEW_GAMES:
            # The curve is flat between eliminations, so its variance allows for one more among the games that are left.
            variance = value**2 * (standard_errors[turn] ** 2 + 1 / games_at_risk**2)
            low[turn], high[turn] = wilson(value, effective_trials(value, variance, games))
    return low, high


def _games_at_risk(seats: _Seats, games: int) -> Ints:
    """For each turn, the number of games with a seat that began it alive."""
    last_turn = np.zeros(games, np.int64)
    np.maximum.at(last_turn, seats.game, seats.last_turn.astype(np.int64))
    return np.bincount(last_turn)[::-1].cumsum()[::-1]


def _games_with_a_loss(seats: _Seats, games: int, turns: int) -> Ints:
    """For each turn, the number of games in which a seat was eliminated by its end."""
    first_loss = np.full(games, turns)
    np.minimum.at(first_loss, seats.game, np.where(seats.was_eliminated, seats.last_turn, turns).astype(np.int64))
    return np.bincount(first_loss, minlength=turns)[:turns].cumsum()
