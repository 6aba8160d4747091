"""The Gymnasium environment of one seat. The other seats move inside `step`."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from tabletop.core.ruleset import Json, Ruleset
from tabletop.envs.seat_games import NOTHING_TO_DO, SeatGames
from tabletop.inputs.checks import ResetNeeded, flag, look_up
from tabletop.rendering.modes import RENDER_FPS, RENDER_MODES, Viewer, valid_render_mode
from tabletop.sim.encoders import Encoder
from tabletop.sim.game import Game


def refuse_options(options: object, allowed: Sequence[str] = ()) -> None:
    """Refuse the options of `reset` that would have no effect, so that none passes unnoticed."""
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
        self.games = games
        self.metadata = copy.deepcopy(self.metadata)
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
        return self.games.game(0)

    @property
    def rules(self) -> Ruleset:
        return self.games.rules

    @property
    def encoder(self) -> Encoder:
        return self.games.encoder

    @property
    def seat(self) -> int:
        """The learner's seat in the present game."""
        return int(self.games.seats[0])

    def reset(self, *, seed: int | None = None, options: Json | None = None) -> tuple[Any, Json]:
        """Deal the next game, or with a seed the first of its series, and play up to the learner's first choice."""
        if options and "position" in options:  # other keys are let through, since tools pass their own
            refuse_options({"position": options["position"]})
        self.games.reset(seed)
        super().reset(seed=None if seed is None else int(seed))
        self._finished = False
        return self._observe(), self._info({})

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Json]:
        """Make the learner's move, and play up to its next choice or the end."""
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
        """True for each legal action, as sb3-contrib expects."""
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
        observation, self._mask = self.games.observe_first()
        return observation
