"""Who sits where in a batch of self-play: which seats are the learner's, and which opponent has each of the others."""

import numpy as np
from numpy.typing import NDArray

from experiments.selfplay.opponents import EXPLOITER, SELF
from experiments.selfplay.robust import SHARE_OF_DEVIANTS
from experiments.selfplay.settings import ROBUST, Settings
from tabletop.core.engine import Ints
from tabletop.core.ruleset import Ruleset
from tabletop.play.places import NO_PLACE, Roles, SeatFlags, assign_seats
from tabletop.play.tables import Tables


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
    one of its seats. It also plays every seat whose opponent is "self". The fixed agents always keep their seats.

    Args:
        settings: The run's.
        tables: The whole batch.
        rows: The games to seat.
        rng: The source of all the draws.
        trains_exploiter: Whether this is a batch of the exploiter's, in which its target has all the other seats.

    Returns:
        By game and seat, an index into `settings.co_players`, or `tables.caller`.
    """
    roles = tables.rules.roles(tables.states)[rows]
    holders = assign_seats(settings.places(tables.rules), roles, tables.seeds[rows])
    learners_index = len(settings.seats)  # it comes after those of the fixed agents
    is_learner = None if settings.role is None else holders == learners_index
    draws = _BatchDraws(rng, len(tables), rows)
    seating = _learner_and_opponents(settings, tables, roles, is_learner, draws, trains_exploiter)

    is_fixed = (holders != NO_PLACE) & (holders != learners_index)
    return np.where(is_fixed, len(settings.opponents) + holders, seating)


def _learner_and_opponents(
    settings: Settings,
    tables: Tables,
    roles: Roles,
    is_learner: SeatFlags | None,
    draws: _BatchDraws,
    trains_exploiter: bool,
) -> Ints:
    """The seating as it would be without fixed agents. If `is_learner` is None, the learner's seats are drawn."""
    players = tables.rules.players
    names = list(settings.opponents)
    shares = np.array(list(settings.opponents.values()))

    one_for_the_game = draws.weighted_index(shares, columns=1)
    opponents = np.repeat(one_for_the_game, players, axis=1)  # [game, seat], as is `is_learner`
    if is_learner is None:
        is_learner = _draw_learners_seats(tables.rules, roles, draws)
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
    if settings.objective == ROBUST:
        has_deviant = draws.uniform(columns=1) < SHARE_OF_DEVIANTS
        is_learner = np.where(has_deviant, ~is_learner, is_learner)
    is_self_play = opponent_names == SELF
    return np.where(is_learner | is_self_play, tables.caller, opponents)


def _swapped_with_exploiter(is_learner: SeatFlags, opponent_names: NDArray[np.str_]) -> SeatFlags:
    """Where the exploiter is the only opponent, it takes the learner's seats, and the learner all the rest.

    Only the seats are swapped: the main network is still the one that learns.
    """
    faces_only_exploiter = (opponent_names == EXPLOITER).all(axis=1, keepdims=True)
    return np.where(faces_only_exploiter, ~is_learner, is_learner)


def _draw_learners_seats(rules: Ruleset, roles: Roles, draws: _BatchDraws) -> SeatFlags:
    """For each game, the seats of a random role, or a random seat where roles do not last."""
    if not rules.role_names:
        return np.asarray(np.arange(rules.players) == draws.index_below(rules.players))
    dealt_roles = np.unique(roles[0])  # every game of a batch has the same ones
    return np.asarray(roles == dealt_roles[draws.index_below(len(dealt_roles))])


def _one_seat_among(candidates: SeatFlags, draws: _BatchDraws) -> SeatFlags:
    """Keep one of each game's candidate seats, at random."""
    players = candidates.shape[1]
    scores = np.where(candidates, 1 + draws.uniform(columns=players), 0)
    is_highest = np.arange(players) == scores.argmax(axis=1, keepdims=True)
    kept: SeatFlags = candidates & is_highest
    return kept
