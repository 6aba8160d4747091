"""Games as one seat plays them: an episode is that seat's decisions, and the other seats move inside `step`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tabletop.core.engine import Ints, Mask, deal_seeds
from tabletop.core.ruleset import Json
from tabletop.core.state import NO_SEAT
from tabletop.inputs.checks import ResetNeeded, valid_seed, whole_number
from tabletop.jit.structs import Structs
from tabletop.play.arena import Arena
from tabletop.play.engine_loop import NO_ACTION
from tabletop.play.lineup import ActionConstraint, Lineup
from tabletop.play.places import PlaceChoice, draw_seats, learners_place
from tabletop.sim.batch import MAX_GAMES, checked_actions
from tabletop.sim.encoders import EncoderChoice, make_encoder
from tabletop.sim.game import Game, game_at
from tabletop.sim.rewards import RewardChoice, Shaping

NOTHING_TO_DO = 0
"""The one legal action in a game that ended before the learner had a choice."""
_SEAT_STREAM = 2


class SeatGames:
    """Many games with a learner in one seat of each. The single-seat environments are built on this.

    A game that ends before the learner has a choice is an episode of one step, with one legal action. Dropping it
    would bias every win rate. Its first observation is of the deal, because the end of a game shows secrets.

    Attributes:
        rows: The number of every table.
        seats: The learner's seat at each.
        numbers: The number of each game in the seed's series. Table `i` plays games `i`, `i + size` and so on.
    """

    def __init__(
        self,
        lineup: Lineup,
        size: int,
        role: PlaceChoice | None,
        encoder: EncoderChoice,
        reward: RewardChoice,
        dtype: DTypeLike | None = None,
        constraints: Sequence[ActionConstraint] = (),
    ) -> None:
        self.rules = lineup.rules
        self.size = whole_number("The number of games", size, 1, MAX_GAMES)
        self.encoder = make_encoder(self.rules, encoder, dtype)
        self.arena = Arena(lineup, self.size, callers_constraints=constraints)
        self.tables = self.arena.tables
        self.rows = np.arange(self.size, dtype=np.int64)
        self.seats = np.zeros(self.size, np.int64)
        self.numbers = self.rows - self.size  # `deal` adds the size

        self._place = None if role is None else learners_place(self.rules, role, lineup.by_place)
        self._shaping = Shaping(self.rules, reward)
        self._tallies = np.zeros(self.size, self.rules.tallies_type.DTYPE)  # the learner's, at its last step
        self._shows_deal = np.zeros(self.size, np.bool_)  # the game is over, and the learner has yet to step in it
        self._mask_at_the_end = np.zeros(len(self.rules.actions), np.int8)
        self._mask_at_the_end[NOTHING_TO_DO] = 1
        self._seed = valid_seed(None)
        self._has_been_reset = False

    def reset(self, seed: int | None) -> None:
        """Deal every game. Without a seed, the last seed's series continues."""
        if seed is not None:
            self._seed = valid_seed(seed)
            self.numbers = self.rows - self.size
        self.deal(self.rows)
        self._has_been_reset = True

    def replay(self, seed: int, numbers: Ints, actions: Sequence[Sequence[int]]) -> None:
        """Deal these games of a seed's series, and make the learner's first actions in each again."""
        self._seed = valid_seed(seed)
        self.numbers = numbers - self.size
        self.reset(seed=None)
        lengths = np.array([len(own) for own in actions])
        for step in range(lengths.max()):
            rows = self.rows[lengths > step]
            self._make_actions(rows, [actions[row][step] for row in rows.tolist()])
        self._tallies[lengths > 0] = self._learners_tallies()[lengths > 0]

    def deal(self, rows: Ints) -> None:
        """Start the next game at each of these tables, and play it up to the learner's first choice."""
        self.numbers[rows] += self.size
        seeds = deal_seeds(self._seed, self.numbers[rows])
        self.arena.deal(rows, seeds)
        self._seat_learner(rows, seeds)
        if self._shaping:
            self._tallies[rows] = self._learners_tallies()[rows]
        self.arena.play(rows)
        self._shows_deal[rows] = self.tables.states["mover"][rows] == NO_SEAT

    def step(
        self, actions: ArrayLike, skipped: NDArray[np.bool_] | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Make the learner's actions and play on. Give rewards and which games are over; those are not dealt again.

        Args:
            actions: One for each game. That of a game which is over is ignored.
            skipped: Marks other games whose actions are ignored.
        """
        self.require_reset()
        given = np.asarray(actions)
        if given.shape != self.rows.shape:
            raise ValueError(
                f"Expected one action for each game, in shape {self.rows.shape}, but got shape {given.shape}."
            )
        states = self.tables.states
        is_playing = states["mover"] != NO_SEAT
        if skipped is not None:
            is_playing &= ~skipped
        playing = self.rows[is_playing]
        self.tables.actions[:] = NO_ACTION
        self._make_actions(playing, given[playing])
        self._shows_deal.fill(False)

        rewards: NDArray[np.float64] = states["returns"][self.rows, self.seats]
        if self._shaping:
            tallies = self._learners_tallies()
            rewards += self._shaping.bonus(self._tallies, tallies)
            self._tallies = tallies
        return rewards, states["mover"] == NO_SEAT

    def observe(self, rows: Ints) -> tuple[NDArray[Any], Mask]:
        """The learner's observations and masks in these games."""
        states = self.tables.states
        if np.count_nonzero(self._shows_deal):  # quicker than `any`
            with self._back_at_the_deal():
                observations, masks = self.encoder.many(states, rows, self.seats[rows])
        else:
            observations, masks = self.encoder.many(states, rows, self.seats[rows])
        is_over = states["mover"][rows] == NO_SEAT
        masks[is_over] = self._mask_at_the_end
        return observations, masks

    def observe_first(self) -> tuple[Any, Mask]:
        """The same for the first game alone. Here a custom encoder's observation need not be an array."""
        seat = int(self.seats[0])
        if self._shows_deal[0]:
            with self._back_at_the_deal():
                observation, _ = self.encoder.one(self.tables.states, seat)
            return observation, self._mask_at_the_end.copy()
        observation, mask = self.encoder.one(self.tables.states, seat)
        if not mask.any():
            mask[NOTHING_TO_DO] = 1
        return observation, mask

    def game(self, row: int) -> Game:
        """A copy of the game at a table, with all that is hidden."""
        self.require_reset()
        return game_at(self.rules, self.tables.states, row)

    def result_columns(self, rows: Ints) -> dict[str, NDArray[Any]]:
        """The final `info` of these finished games."""
        seats = self.seats[rows]
        shares = self.tables.states["win_shares"][rows, seats]
        won = shares > self.rules.losing_share
        outcome_names = np.array(self.rules.outcomes, object)
        return {
            "outcome": outcome_names[self.tables.states["outcome"][rows]],
            "won": won,
            "win_share": shares,
            "is_success": won.copy(),
            "seat": seats,
            "seed": self.tables.seeds[rows],
        }

    def results(self, rows: Ints) -> list[Json]:
        """The same, with a dict for each game."""
        columns = {name: values.tolist() for name, values in self.result_columns(rows).items()}
        return [{name: values[index] for name, values in columns.items()} for index in range(len(rows))]

    def require_reset(self) -> None:
        if not self._has_been_reset:
            raise ResetNeeded

    @contextmanager
    def _back_at_the_deal(self) -> Iterator[None]:
        """During the block, the games in which the learner had no choice are as they were dealt."""
        states = self.tables.states
        rows = self.rows[self._shows_deal]
        endings = states[rows]
        self.rules.engine.start_many(states, rows, self.rules.blank, self.tables.seeds[rows])
        try:
            yield
        finally:
            states[rows] = endings

    def _make_actions(self, rows: Ints, actions: ArrayLike) -> None:
        self.tables.actions[rows] = checked_actions(self.rules, self.tables.states, rows, actions)
        self.arena.play(rows)

    def _seat_learner(self, rows: Ints, seeds: Ints) -> None:
        roles = self.rules.roles(self.tables.states)[rows]
        may_take = np.ones(roles.shape, np.bool_) if self._place is None else self._place.candidates(roles)
        self.seats[rows] = draw_seats(may_take, seeds, _SEAT_STREAM)
        self.tables.seat_caller(rows, self.seats[rows])

    def _learners_tallies(self) -> Structs:
        tallies: Structs = self.rules.tallies(self.tables.states)[self.rows, self.seats]
        return tallies
