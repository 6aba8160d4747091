"""Who sits where in a batch of self-play: which seats are the learner's, and which opponent has each of the others."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from experiments.selfplay.settings import EXPLOITER, SELF, Settings
from tabletop.core.engine import Ints
from tabletop.play.tables import Tables

_SeatFlags: TypeAlias = NDArray[np.bool_]  # indexed [game, seat]


class _BatchDraws:
    """Random arrays with a row for each of some games.

    Each is drawn for the whole batch, so that a game's seating does not depend on which worker plays it.
    """

    def __init__(self, rng: np.random.Generator, num_games: int, rows: Ints) -> None:
        self._rng = rng
        self._num_games = num_games
        self._rows = rows

    def uniform(self, columns: int) -> NDArray[np.float64]:
        return self._rng.random((self._num_games, columns))[self._rows]

    def index_below(self, count: int) -> Ints:
        return self._rng.integers(count, size=(self._num_games, 1))[self._rows]

    def weighted_index(self, shares: NDArray[np.float64], columns: int) -> Ints:
        return self._rng.choice(len(shares), (self._num_games, columns), p=shares / shares.sum())[self._rows]


def draw_seating(
    settings: Settings, tables: Tables, rows: Ints, rng: np.random.Generator, trains_exploiter: bool
) -> Ints:
    """Seat the learner and its opponents in games that have just been dealt.

    The learner takes every seat of one role, as in an evaluation, and one kind of opponent takes the others. In a
    *mixed* game each seat's opponent is drawn separately, and unless the settings name a role, the learner keeps only
    one of its seats. It also plays every seat whose opponent is "self".

    Args:
        settings: The run's.
        tables: The whole batch.
        rows: The games to seat.
        rng: The source of all the draws.
        trains_exploiter: Whether this is a batch of the exploiter's, in which its target has all the other seats.

    Returns:
        By game and seat, an index into `settings.opponents`, or `tables.caller`.
    """
    players = tables.rules.players
    names = list(settings.opponents)
    shares = np.array(list(settings.opponents.values()))
    draws = _BatchDraws(rng, len(tables), rows)

    one_for_the_game = draws.weighted_index(shares, columns=1)
    opponents = np.repeat(one_for_the_game, players, axis=1)  # [game, seat], as is `is_learner`
    is_learner = _learners_seats(settings.role, tables, rows, draws)
    if trains_exploiter:  # it has the learner's seats, and the frozen main network plays as the opponent "exploiter"
        return np.where(is_learner, tables.caller, names.index(EXPLOITER))

    if settings.mixing:
        is_mixed = draws.uniform(columns=1) < settings.mixing
        opponents = np.where(is_mixed, draws.weighted_index(shares, columns=players), opponents)
        if settings.role is None:
            is_learner = np.where(is_mixed, _one_seat_among(is_learner, draws), is_learner)

    opponent_names = np.array(names)[opponents]
    if settings.exploiter_alone:
        is_learner = _swapped_with_exploiter(is_learner, opponent_names)
    is_self_play = opponent_names == SELF
    return np.where(is_learner | is_self_play, tables.caller, opponents)


def _swapped_with_exploiter(is_learner: _SeatFlags, opponent_names: NDArray[np.str_]) -> _SeatFlags:
    """Where the exploiter is the only opponent, it takes the learner's seats, and the learner all the rest.

    Only the seats are swapped: the main network is still the one that learns.
    """
    faces_only_exploiter = (opponent_names == EXPLOITER).all(axis=1, keepdims=True)
    return np.where(faces_only_exploiter, ~is_learner, is_learner)


def _learners_seats(role: str | int | None, tables: Tables, rows: Ints, draws: _BatchDraws) -> _SeatFlags:
    """The seats of a named role, or a numbered seat. By default a role, or else a seat, is drawn for each game."""
    rules = tables.rules
    seats = np.arange(rules.players)
    roles = rules.roles(tables.states)[rows]
    is_learner: _SeatFlags
    if isinstance(role, str):
        is_learner = roles == rules.role_number(role)
    elif role is not None:
        is_learner = np.tile(seats == role, (len(rows), 1))
    elif rules.role_names:
        dealt_roles = np.unique(roles[0])  # every game of a batch has the same ones
        is_learner = roles == dealt_roles[draws.index_below(len(dealt_roles))]
    else:
        is_learner = seats == draws.index_below(rules.players)
    return is_learner


def _one_seat_among(candidates: _SeatFlags, draws: _BatchDraws) -> _SeatFlags:
    """Keep one of each game's candidate seats, at random."""
    players = candidates.shape[1]
    scores = np.where(candidates, 1 + draws.uniform(columns=players), 0)
    is_highest = np.arange(players) == scores.argmax(axis=1, keepdims=True)
    kept: _SeatFlags = candidates & is_highest
    return kept
