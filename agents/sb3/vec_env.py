"""Single-seat games as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from tabletop.core.engine import deal_seeds
from tabletop.envs.seat_games import SeatGames
from tabletop.envs.single_seat import refuse_options
from tabletop.inputs.checks import valid_seed

_SETTINGS = ("rules", "encoder", "seat", "game", "role", "opponents", "reward", "on_illegal")


class SeatVecEnv(VecEnv):
    """The `VecEnv` that `agents.vec_env` makes.

    Every array that it returns is fresh: SB3 keeps them, and learns nothing, silently, from a reused buffer.
    A turn limit is a loss and not a time limit, so SB3 does not bootstrap from it.

    Args:
        games: The games, in each of which the learner has one seat.
        seed: Starts a series of games at the first `reset`.
    """

    def __init__(self, games: SeatGames, seed: int | None = None) -> None:
        self.games = games
        self._own_attributes: list[dict[str, Any]] = [{} for _ in range(games.size)]
        self.render_mode = None
        self._next_seed = None if seed is None else valid_seed(seed)
        self._actions: NDArray[Any] | None = None
        self._returns = np.zeros(games.size)
        self._lengths = np.zeros(games.size, np.int64)
        super().__init__(games.size, games.encoder.space(), gymnasium.spaces.Discrete(len(games.rules.actions)))

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Start this seed's series of games at the next `reset`, and give the seed of each env's first game."""
        self._next_seed = valid_seed(seed)
        return list(deal_seeds(self._next_seed, self.games.rows).tolist())

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        for each in options if isinstance(options, list | tuple) else [options]:
            refuse_options(each)

    def reset(self) -> NDArray[Any]:
        self.games.reset(self._next_seed)
        self._next_seed = None
        self._returns[:] = 0
        self._lengths[:] = 0
        return self._observe()

    def replay(self, numbers: NDArray[np.int64], actions: Sequence[Sequence[int]]) -> NDArray[Any]:
        """In place of `reset`, resume games that were in progress, and return their observations.

        Args:
            numbers: For each env, the number of its game in the seed's series.
            actions: For each env, the learner's actions so far.
        """
        self.games.replay(valid_seed(self._next_seed), numbers, actions)
        self._next_seed = None
        self._returns[:] = 0
        self._lengths[:] = [len(made) for made in actions]
        return self._observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = np.array(actions)

    def step_wait(self) -> VecEnvStepReturn:
        actions = self._actions
        if actions is None:
            raise ValueError("There is no step to wait for: call step_async first.")
        self._actions = None
        rewards, done = self.games.step(actions)
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        finished = self.games.rows[done]
        if len(finished):
            self._add_final_infos(infos, finished)
            self._returns[finished] = 0
            self._lengths[finished] = 0
            self.games.deal(finished)
        return self._observe(), rewards.astype(np.float32), done, infos

    def _add_final_infos(self, infos: list[dict[str, Any]], finished: NDArray[np.int64]) -> None:
        observations, _ = self.games.observe(finished)
        results = self.games.results(finished)
        for row, result, observation in zip(finished.tolist(), results, observations, strict=True):
            infos[row] = result | {
                "episode": {"r": float(self._returns[row]), "l": int(self._lengths[row])},
                "terminal_observation": observation,
                "TimeLimit.truncated": False,
            }

    def action_masks(self) -> NDArray[np.bool_]:
        """Return the legal actions, as booleans by env and action."""
        self.games.require_reset()
        return self._masks.astype(bool)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        """Call `action_masks`, or a function that was stored with `set_attr`. The games have no other methods."""
        if method_name == "action_masks" and not args and not kwargs:  # MaskablePPO calls this at every step
            return list(self.action_masks()[list(self._get_indices(indices))])
        attributes = self._attributes_of(indices)
        if method_name == "action_masks" or any(method_name not in own for own in attributes):
            raise AttributeError(f"The method {method_name!r} cannot be called on the individual games of a batch.")
        return [own[method_name](*args, **kwargs) for own in attributes]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [self._attribute(self.games.rows[row], attr_name) for row in self._get_indices(indices)]

    def _attribute(self, row: int, name: str) -> Any:
        if name in self._own_attributes[row]:
            return self._own_attributes[row][name]
        if name == "action_masks":
            return partial(self._mask_of, row)
        if name == "seat":
            return int(self.games.seats[row])
        if name == "game":
            return self.games.game(row)
        if name in ("rules", "encoder"):
            return getattr(self.games, name)
        return getattr(self, name)

    def _mask_of(self, row: int) -> NDArray[np.bool_]:
        return np.asarray(self.action_masks()[row])

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Store an attribute of your own. The games' settings cannot be changed once they are made."""
        if hasattr(self, attr_name) or attr_name in _SETTINGS or attr_name in self.games.rules.options:
            raise AttributeError(f"{attr_name!r} cannot be set on the games of a batch: make a new env.")
        for own in self._attributes_of(indices):
            own[attr_name] = value

    def _attributes_of(self, indices: VecEnvIndices) -> list[dict[str, Any]]:
        return [self._own_attributes[row] for row in self._get_indices(indices)]

    def render(self, mode: str | None = None) -> NoReturn:
        self.get_images()

    def get_images(self) -> NoReturn:
        raise NotImplementedError("A batch cannot render images. Use agents.single_seat_env with a render_mode.")

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""

    def _observe(self) -> NDArray[Any]:
        observations, self._masks = self.games.observe(self.games.rows)
        return observations
