"""Single-seat games as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from tabletop.envs.single_seat import SeatGames
from tabletop.inputs.checks import valid_seed


class SeatVecEnv(VecEnv):
    """Every array that it returns is fresh: SB3 keeps them, and learns nothing, silently, from a reused buffer.

    A turn limit is a loss and not a time limit, so SB3 does not bootstrap from it.
    """

    def __init__(self, games: SeatGames, seed: int | None = None) -> None:
        self.games = games
        self.render_mode = None
        self._next_seed = None if seed is None else valid_seed(seed)
        self._returns = np.zeros(games.size)
        self._lengths = np.zeros(games.size, np.int64)
        super().__init__(games.size, games.encoder.space(), gymnasium.spaces.Discrete(len(games.rules.actions)))

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Start this seed's series of games at the next `reset`."""
        self._next_seed = valid_seed(seed)
        return [self._next_seed] * self.num_envs

    def reset(self) -> NDArray[Any]:
        self.games.reset(self._next_seed)
        self._next_seed = None
        self._returns[:], self._lengths[:] = 0, 0
        return self._observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        rewards, done = self.games.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        finished = self.games.rows[done]
        if len(finished):
            last_observations, _ = self.games.observe(finished)
            for row, info, last in zip(finished.tolist(), self.games.results(finished), last_observations, strict=True):
                episode = {"r": float(self._returns[row]), "l": int(self._lengths[row])}
                infos[row] = info | {"episode": episode, "terminal_observation": last, "TimeLimit.truncated": False}
            self._returns[finished], self._lengths[finished] = 0, 0
            self.games.deal(finished)
        return self._observe(), rewards.astype(np.float32), done, infos

    def action_masks(self) -> NDArray[np.bool_]:
        self.games.require_reset()
        return self._masks.astype(bool)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"The games of a batch have no method {method_name!r}.")
        return list(self.action_masks()[list(self._get_indices(indices))])

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""

    def _observe(self) -> NDArray[Any]:
        observations, self._masks = self.games.observe(self.games.rows)
        return observations
