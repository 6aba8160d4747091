"""Single-seat games as a Gymnasium vector environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from tabletop.core.engine import Ints
from tabletop.core.ruleset import Json
from tabletop.envs.seat_games import SeatGames
from tabletop.envs.single_seat import refuse_options
from tabletop.inputs.checks import MAX_SEED, ResetNeeded, look_up, one_of, whole_number
from tabletop.rendering.modes import RENDER_FPS, Rendering, Viewer

Flags = NDArray[np.bool_]
_RENDER_MODES = ("ansi", "rgb_array", "ansi_list", "rgb_array_list")


def _autoreset_mode(given: AutoresetMode | str) -> AutoresetMode:
    if isinstance(given, AutoresetMode):
        return given
    by_name = {mode.name.lower(): mode for mode in AutoresetMode}
    by_value = {mode.value.lower(): mode for mode in AutoresetMode}
    return look_up("mode", given, by_name | by_value)


def _render_mode(given: str | None) -> str | None:
    if given == "human":
        raise ValueError("A vector environment renders as ansi or rgb_array, and has no window.")
    return None if given is None else one_of("render_mode", given, _RENDER_MODES)


def _step_limit(given: int | None) -> int | None:
    if given is None or given == -1:  # `gymnasium.make` takes either for no limit
        return None
    return whole_number("max_episode_steps", given, 1, MAX_SEED)


class SeatVectorEnv(VectorEnv[Any, Any, Any]):
    """Every array that it returns is fresh. Reaching a turn limit is a loss, and so `terminated`.

    An episode is `truncated` only by `max_episode_steps`, which acts as Gymnasium's `TimeLimit` does.
    """

    def __init__(
        self,
        games: SeatGames,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        self.games = games
        self.num_envs = games.size
        self._mode = _autoreset_mode(autoreset_mode)
        self.render_mode = _render_mode(render_mode)
        self.max_episode_steps = _step_limit(max_episode_steps)
        self.metadata = {"render_modes": list(_RENDER_MODES), "render_fps": RENDER_FPS, "autoreset_mode": self._mode}
        self.single_observation_space = games.encoder.space()
        self.single_action_space = gymnasium.spaces.Discrete(len(games.rules.actions))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.outcomes = games.rules.outcomes
        self._ended = np.zeros(self.num_envs, np.bool_)  # by the last step, and not yet dealt again
        self._lengths = np.zeros(self.num_envs, np.int64)  # of the episodes so far
        self._frames: dict[int, list[Rendering]] = {}  # by game, since its deal or the last `render`
        self._keeps_frames = self.render_mode is not None and self.render_mode.endswith("_list")

    def reset(self, *, seed: int | None = None, options: Json | None = None) -> tuple[NDArray[Any], Json]:
        """A seed starts its series of games. `options["reset_mask"]` deals some of the games alone."""
        refuse_options(options, allowed=["reset_mask"])
        chosen = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_)))
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, not {chosen.dtype} in {chosen.shape}.")
        if chosen.all():
            self.games.reset(seed)
        elif seed is None:
            self.games.require_reset()
            self.games.deal(np.flatnonzero(chosen))
        else:
            raise ValueError("A seed resets every game, so it cannot be combined with a reset_mask.")
        super().reset(seed=None if seed is None else int(seed))
        self._ended[chosen] = False
        self._start_episodes(np.flatnonzero(chosen))
        self._keep_frames(np.flatnonzero(chosen))
        return self._observe({})

    def step(self, actions: Any) -> tuple[NDArray[Any], NDArray[np.float64], Flags, Flags, Json]:
        if self._mode == AutoresetMode.DISABLED and self._ended.any():
            raise ResetNeeded(f"Game {self._ended.argmax()} is over: call reset() with a reset_mask.")
        has_limit = self.max_episode_steps is not None
        rewards, done = self.games.step(actions, skipped=self._ended if has_limit else None)
        truncated = self._count_step()
        waiting = self.games.rows[self._ended]  # their actions were ignored
        if len(waiting):
            rewards[waiting] = 0.0
            done[waiting] = False
            truncated[waiting] = False
            self._deal(waiting)
        finished = self.games.rows[done]
        info = self._results(finished, done) if len(finished) else {}
        ended = done | truncated
        if self._mode != AutoresetMode.SAME_STEP:
            self._ended = ended
        elif ended.any():
            info = self._final_info(info, ended)
            self._deal(np.flatnonzero(ended))
        self._keep_frames(self.games.rows)
        observations, info = self._observe(info)
        return observations, rewards, done, truncated, info

    def action_masks(self) -> Flags:
        self.games.require_reset()
        return self._masks.astype(bool)

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        if self._keeps_frames:
            self.games.require_reset()
            return tuple(self._frames.pop(row, []) for row in range(self.num_envs))
        return tuple(self._frame(row) for row in range(self.num_envs))

    def _count_step(self) -> Flags:
        """Return which episodes have reached the step limit."""
        if self.max_episode_steps is None:
            return np.zeros(self.num_envs, np.bool_)
        self._lengths += 1
        return self._lengths >= self.max_episode_steps

    def _frame(self, row: int) -> Rendering:
        mode = str(self.render_mode).removesuffix("_list")
        return Viewer().render(self.games.game(row), mode, RENDER_FPS)

    def _keep_frames(self, rows: Ints) -> None:
        if self._keeps_frames:
            for row in rows.tolist():
                self._frames.setdefault(row, []).append(self._frame(row))

    def _deal(self, rows: Ints) -> None:
        self.games.deal(rows)
        self._start_episodes(rows)

    def _start_episodes(self, rows: Ints) -> None:
        self._lengths[rows] = 0
        if self._keeps_frames:
            for row in rows.tolist():
                self._frames.pop(row, None)

    def _results(self, finished: Ints, done: Flags) -> Json:
        """In Gymnasium's form: an array for each key, and under `_key` which of its entries are valid."""
        columns = self.games.result_columns(finished)
        del columns["outcome"]  # the stock wrappers cannot make a tensor of text
        columns["outcome_index"] = self.games.tables.states["outcome"][finished].astype(np.int64)
        info = {}
        for name, values in columns.items():
            info[name] = np.zeros(self.num_envs, values.dtype)
            info[name][finished] = values
            info[f"_{name}"] = done.copy()
        return info

    def _final_info(self, results: Json, ended: Flags) -> Json:
        """Where a game is dealt again in the same step, its last observation and its results go into `info`."""
        rows = np.flatnonzero(ended)
        final_observations = np.full(self.num_envs, None, object)
        observations, _ = self.games.observe(rows)
        for row, observation in zip(rows, observations, strict=True):
            final_observations[row] = observation
        return {
            "final_obs": final_observations,
            "_final_obs": ended.copy(),
            "final_info": results,
            "_final_info": ended.copy(),
        }

    def _observe(self, info: Json) -> tuple[NDArray[Any], Json]:
        observations, self._masks = self.games.observe(self.games.rows)
        masks = {"action_mask": self._masks.copy(), "_action_mask": np.ones(self.num_envs, np.bool_)}
        return observations, info | masks
