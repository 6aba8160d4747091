"""Games as one seat plays them: an episode is that seat's decisions, and the other seats move inside `step`."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tabletop.core.engine import Ints, Mask, deal_seeds
from tabletop.core.rng import Rng, below, seed_stream
from tabletop.core.ruleset import Json, Ruleset
from tabletop.core.state import NO_SEAT
from tabletop.inputs.checks import ResetNeeded, flag, look_up, valid_seed, whole_number
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.arena import NO_ACTION, Arena
from tabletop.play.lineup import Ban, Lineup
from tabletop.rendering.modes import RENDER_FPS, RENDER_MODES, Viewer, valid_render_mode
from tabletop.sim.batch import MAX_GAMES, checked_actions
from tabletop.sim.encoders import Encoder, EncoderChoice, make_encoder
from tabletop.sim.game import Game, game_at
from tabletop.sim.rewards import RewardChoice, Shaping

_SEAT_STREAM = 2
_ANY_ROLE = -1
NOTHING_TO_DO = 0
"""The one legal action in a game that ended before the learner had a choice."""


@kernel
def _choose_seats(candidates: NDArray[np.bool_], seeds: Ints, rngs: Structs, seats: Ints) -> None:
    for index in range(len(seeds)):
        seed_stream(rngs[0], seeds[index], _SEAT_STREAM)
        found = 0
        for seat in range(candidates.shape[1]):
            found += int(candidates[index, seat])
            if candidates[index, seat] and below(rngs[0], found) == 0:
                seats[index] = seat


class SeatGames:
    """Many games with a learner in one seat of each. The single-seat environments are built on this.

    A game that ends before the learner has a choice is an episode of one step, with one legal action. Dropping it
    would bias every win rate.
    """

    def __init__(
        self,
        lineup: Lineup,
        size: int,
        role: str | int | None,
        encoder: EncoderChoice,
        reward: RewardChoice,
        dtype: DTypeLike | None = None,
        bans: Sequence[Ban] = (),
    ) -> None:
        self.rules = rules = lineup.rules
        self.size = whole_number("The number of games", size, 1, MAX_GAMES)
        self.encoder = make_encoder(rules, encoder, dtype)
        self.arena = Arena(lineup, self.size, learners_bans=bans)
        self.seats = np.zeros(self.size, np.int64)
        self.rows = np.arange(self.size, dtype=np.int64)
        self._role = rules.role_number(role) if isinstance(role, str) else _ANY_ROLE
        self._seat = None if role is None or isinstance(role, str) else whole_number("seat", role, 0, rules.players - 1)
        self._shaping = Shaping(rules, reward)
        self._tallies = np.zeros(self.size, rules.tallies_type.DTYPE)
        self.numbers = self.rows - self.size  # of the games in play, in the seed's series
        self._seed = valid_seed(None)
        self._started = False

    def reset(self, seed: int | None) -> None:
        """Deal every game. Without a seed, the last seed's series goes on."""
        if seed is not None:
            self._seed, self.numbers = valid_seed(seed), self.rows - self.size
        self.deal(self.rows)
        self._started = True

    def replay(self, seed: int, numbers: Ints, actions: Sequence[Sequence[int]]) -> None:
        """Deal these games of a seed's series, and make each one's first actions again."""
        self._seed, self.numbers, self._started = valid_seed(seed), numbers - self.size, True
        self.deal(self.rows)
        for step in range(max(map(len, actions))):
            rows = self.rows[[len(made) > step for made in actions]]
            made = [actions[row][step] for row in rows.tolist()]
            self.arena.actions[rows] = checked_actions(self.rules, self.arena.states, rows, made)
            self.arena.play(rows)
        is_begun = [bool(made) for made in actions]
        self._tallies[is_begun] = self._learners_tallies()[is_begun]

    def deal(self, rows: Ints) -> None:
        self.numbers[rows] += self.size
        seeds = deal_seeds(self._seed, self.numbers[rows])
        self.arena.deal(rows, seeds)
        seats = np.full(len(rows), self._seat or 0, np.int64)
        if self._seat is None:
            candidates = (self.rules.roles(self.arena.states)[rows] == self._role) | (self._role == _ANY_ROLE)
            _choose_seats(candidates, seeds, Rng.array(), seats)
        self.seats[rows] = seats
        self.arena.seating[rows, seats] = self.arena.learner
        if self._shaping:
            self._tallies[rows] = self._learners_tallies()[rows]
        self.arena.play(rows)

    def step(self, actions: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Make the learner's actions and play on. Give rewards and which games are over; those are not dealt again."""
        self.require_reset()
        states, given = self.arena.states, np.asarray(actions)
        if given.shape != self.rows.shape:
            raise ValueError(f"Expected one action a game, in shape {self.rows.shape}, but got shape {given.shape}.")
        playing = self.rows[states["mover"] != NO_SEAT]
        self.arena.actions[:] = NO_ACTION
        self.arena.actions[playing] = checked_actions(self.rules, states, playing, given[playing])
        self.arena.play(playing)
        rewards: NDArray[np.float64] = states["returns"][self.rows, self.seats]
        if self._shaping:
            before, self._tallies = self._tallies, self._learners_tallies()
            rewards += self._shaping.bonus(before, self._tallies)
        return rewards, states["mover"] == NO_SEAT

    def observe(self, rows: Ints) -> tuple[NDArray[Any], Mask]:
        observations, masks = self.encoder.many(self.arena.states, rows, self.seats[rows])
        masks[self.arena.states["mover"][rows] == NO_SEAT, NOTHING_TO_DO] = 1
        return observations, masks

    def result_columns(self, rows: Ints) -> dict[str, NDArray[Any]]:
        """The final `info` of these finished games."""
        states, seats = self.arena.states, self.seats[rows]
        shares, outcomes = states["win_shares"][rows, seats], np.array(self.rules.outcomes, object)
        results = {"outcome": outcomes[states["outcome"][rows]], "won": shares > 0, "win_share": shares}
        return results | {"is_success": shares > 0, "seat": seats, "seed": self.arena.seeds[rows]}

    def results(self, rows: Ints) -> list[Json]:
        """The same, with a dict for each game."""
        columns = {name: values.tolist() for name, values in self.result_columns(rows).items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def require_reset(self) -> None:
        if not self._started:
            raise ResetNeeded

    def _learners_tallies(self) -> Structs:
        tallies: Structs = self.rules.tallies(self.arena.states)[self.rows, self.seats]
        return tallies


def refuse_options(options: object, allowed: Sequence[str] = ()) -> None:
    """An option of `reset` that had no effect would pass unnoticed."""
    if not isinstance(options, Mapping | None):
        raise ValueError(f"options must be a mapping, not of type {type(options).__name__}.")
    for key in options or ():
        if key == "position":
            raise ValueError("The single-seat environment cannot start from a position: use the AEC environment.")
        if key not in allowed:
            raise ValueError(f"A single-seat environment's reset has no option {key!r}.")


class SingleSeatEnv(gymnasium.Env[Any, np.int64]):
    """The Gymnasium environment of one seat. Reaching a turn limit is a loss, and so `terminated`, not `truncated`.

    `on_illegal` is "raise", or "random" to make a random legal move instead, for tools that ignore masks.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012  (Gymnasium declares it so)

    def __init__(
        self, games: SeatGames, on_illegal: str = "raise", render_mode: str | None = None, mask_in_info: bool = False
    ) -> None:
        self.games, self.metadata = games, copy.deepcopy(self.metadata)
        self.mask_in_info = flag("mask_in_info", mask_in_info)
        self.on_illegal = look_up("on_illegal choice", on_illegal, {"raise": "raise", "random": "random"})
        self.render_mode = valid_render_mode(render_mode)
        self._viewer = Viewer()
        self.observation_space = games.encoder.space()
        self.action_space = gymnasium.spaces.Discrete(len(games.rules.actions))
        self._finished = False

    @property
    def game(self) -> Game:
        """A copy of the game in play, with all that is hidden."""
        self.games.require_reset()
        return game_at(self.games.rules, self.games.arena.states, 0)

    @property
    def rules(self) -> Ruleset:
        return self.games.rules

    @property
    def encoder(self) -> Encoder:
        return self.games.encoder

    @property
    def seat(self) -> int:
        return int(self.games.seats[0])

    def reset(self, *, seed: int | None = None, options: Json | None = None) -> tuple[Any, Json]:
        refuse_options({"position": None} if options and "position" in options else None)  # tools pass other keys
        self.games.reset(seed)
        super().reset(seed=None if seed is None else int(seed))
        self._finished = False
        return self._observe(), self._info({})

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Json]:
        game = self.game
        if self._finished:
            raise ResetNeeded("The game is over: call reset().")
        try:
            legal = NOTHING_TO_DO if game.is_over else game.legal_action(action)
        except ValueError:
            if self.on_illegal == "raise":
                raise
            legal = int(self.np_random.choice(game.legal_actions()))
        rewards, done = self.games.step([legal])
        self._finished = bool(done[0])
        info = self.games.results(self.games.rows)[0] if self._finished else {}
        return self._observe(), float(rewards[0]), self._finished, False, self._info(info)

    def action_masks(self) -> NDArray[np.bool_]:
        self.games.require_reset()
        return self._mask.astype(bool)

    def render(self) -> Any:
        return self._viewer.render(self.game, self.render_mode, self.metadata["render_fps"])

    def close(self) -> None:
        self._viewer.close()

    def _info(self, info: Json) -> Json:
        return info | {"action_mask": self._mask.copy()} if self.mask_in_info else info

    def _observe(self) -> Any:
        if self.render_mode == "human":
            self.render()
        observation, self._mask = self.games.encoder.one(self.games.arena.states, self.seat)
        if not self._mask.any():
            self._mask[NOTHING_TO_DO] = 1
        return observation
