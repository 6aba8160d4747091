"""The PettingZoo AEC environment of any game."""

import copy
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar, cast

import gymnasium
import numpy as np
from pettingzoo import AECEnv

from tabletop.core.layout import Observation
from tabletop.core.rng import deal_seed
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import ResetNeeded, unknown, valid_seed
from tabletop.rendering.modes import RENDER_FPS, RENDER_MODES, Rendering, Viewer, valid_render_mode
from tabletop.sim.encoders import EncoderChoice, make_encoder
from tabletop.sim.game import Game
from tabletop.sim.rewards import RewardChoice, Shaping


class _SetByReset:
    """Stands in for an attribute until `reset` sets it. A `__getattr__` would slow every other attribute down."""

    def __get__(self, env: object, owner: type) -> "_SetByReset":
        if env is None:
            return self
        raise ResetNeeded


class _Winners(list[int]):
    """The list of winners in `info`.

    Tianshou's buffers turn every list into an array, and fail when its length changes. So when Tianshou asks for an
    array, it gets one object that holds the list. To everyone else this is a plain list.
    """

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        calling_module = sys._getframe(1).f_globals.get("__name__", "")
        if not calling_module.startswith("tianshou."):
            return np.array(list(self), dtype)
        holder = np.empty((), object)
        holder[()] = self
        return holder


class _AgentIterable:
    """What `agent_iter` returns. As a generator it takes half the time of PettingZoo's own iterator."""

    def __init__(self, env: "TableEnv", max_iter: int) -> None:
        self._env = env
        self._max_iter = max_iter

    def __iter__(self) -> Iterator[str]:
        env = self._env
        left = self._max_iter
        while env.agents and left > 0:
            left -= 1
            yield env.agent_selection


class FlawedVersionWarning(UserWarning):
    """New work uses a version of a game that is kept only for stored games."""


class TableEnv(AECEnv):  # type: ignore[misc]
    """The PettingZoo AEC environment. Get one from a game's `env` function.

    The agents are `player_0`, `player_1` and so on, by seat. An observation is a dict with `observation` and
    `action_mask`. Eliminated players stay in `agents` until the end, because they can still win, but are never
    selected. The environment makes its own checks, and needs no wrappers.

    A game defines its own as `class raw_env(TableEnv, ruleset=MyRules)`.

    Args:
        render_mode: `None`, "ansi", "human" or "rgb_array".
        encoder: "flat", "memory", "guarded", "history", "oracle", or a `CustomEncoder`.
        reward: A bonus on top of the game's own reward: the name of one of the game's shapings, or a function
            `bonus(before, after)` of a seat's tallies. By default there is none.
        **options: The game's options, such as `players`.

    Attributes:
        game: The `Game` in play, from the first `reset` on.
        rules: The game's `Ruleset`.

    Example:
        >>> env = bang_env.env(players=5)
        >>> env.reset(seed=0)
        >>> for agent in env.agent_iter():
        ...     observation, reward, terminated, truncated, info = env.last()
        ...     if terminated or truncated:
        ...         env.step(None)
        ...     else:
        ...         env.step(env.action_space(agent).sample(observation["action_mask"]))
    """

    ruleset: ClassVar[type[Ruleset]]
    metadata: Json
    game: Game
    agent_selection: str

    def __init_subclass__(cls, ruleset: type[Ruleset] | None = None) -> None:
        if ruleset is not None:
            cls.ruleset = ruleset
            cls.metadata = {
                "name": ruleset.env_id,
                "render_modes": list(RENDER_MODES),
                "render_fps": RENDER_FPS,
                "is_parallelizable": False,
            }

    flaw: ClassVar[str | None] = None
    """For a version that is kept only for stored games: the warning that new work under it gets."""

    @classmethod
    def warn_of_flaw(cls) -> None:
        """Give that warning, if there is one."""
        if cls.flaw is not None:
            warnings.warn(cls.flaw, FlawedVersionWarning, stacklevel=3)

    def __init__(
        self,
        *,
        render_mode: str | None = None,
        encoder: EncoderChoice = "flat",
        reward: RewardChoice = None,
        **options: Any,
    ) -> None:
        super().__init__()
        self.metadata = copy.deepcopy(self.metadata)  # so that changing `render_fps` affects this env alone
        self.render_mode = valid_render_mode(render_mode)
        self._viewer = Viewer()
        self.rules = self.ruleset(**options)
        self.warn_of_flaw()
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self.observation_spaces = {agent: self._observation_space(encoder) for agent in self.possible_agents}
        actions = len(self.rules.actions)
        self.action_spaces: dict[str, Any] = {
            agent: gymnasium.spaces.Discrete(actions) for agent in self.possible_agents
        }
        self.state_space = self.rules.layout("oracle").space()
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._encoder = encoder
        shaping = Shaping(self.rules, reward)
        self._shaping = shaping if shaping else None  # `step` tests for `None`, which is faster
        self._seed = valid_seed(None)
        self._games_dealt = 0

    def observation_space(self, agent: str) -> gymnasium.spaces.Dict:
        """A `Dict` space with `observation` and `action_mask`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """A `Discrete` space, of the same size for every agent."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start a new game.

        Args:
            seed: Starts a series of games. Without one, the next game of the last series is dealt.
            options: With `{"position": position}` the game starts from that position, which is a mapping or the path
                of a JSON file. Other keys are ignored, because PettingZoo's own tests pass some.

        Raises:
            ValueError: If the position is invalid, or does not fit this env's players and spaces.
        """
        series_seed = self._seed if seed is None else valid_seed(seed)
        game_number = self._games_dealt if seed is None else 0
        if not isinstance(options, Mapping | None):
            raise ValueError(f"options must be a mapping, not of type {type(options).__name__}.")
        position = (options or {}).get("position")
        game_seed = deal_seed(series_seed, game_number)
        if position is None:
            self.game = Game.deal(self.rules, game_seed, self._encoder)
        else:
            self.game = self._game_from(position, game_seed)
        self._seed = series_seed
        self._games_dealt = game_number + 1

        self.agents = self.possible_agents[:]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, Json] = {agent: {} for agent in self.agents}
        self._skip_agent_selection = None
        if self._shaping is not None:
            self._tallies = self.rules.tallies(self.game.states)[0]
        self._advance(self.game)

    def step(self, action: Any) -> None:
        """Make the selected agent's decision, and select the next agent.

        Args:
            action: An action's integer or a move's text. It must be `None` for an agent that is terminated or
                truncated, which then leaves `agents`.

        Raises:
            ValueError: If the action is illegal. The game does not change.
        """
        game = self.game
        agent = self.agent_selection
        if not self.agents:
            raise ValueError("The game is over and every agent has left: call reset().")
        if self.terminations[agent] or self.truncations[agent]:  # by the game, or by a wrapper
            self._was_dead_step(action)
            if self.agents and game.current_seat is not None:
                self._select(game.current_seat)
            return
        game.apply(action)
        if self._shaping is not None:
            self._pay_bonus(game, self._shaping)
        seat = game.current_seat
        if seat is None or self.render_mode == "human" or len(self.agents) < len(self.possible_agents):
            self._advance(game)
        else:  # the usual step, for which this is all that `_advance` would do
            self.agent_selection = self.possible_agents[seat]

    def agent_iter(self, max_iter: int = 2**63) -> Iterable[str]:
        """Yield the selected agent before each step, until every agent has left or `max_iter` is reached."""
        return _AgentIterable(self, max_iter)

    def observe(self, agent: str) -> dict[str, Any]:
        """What an agent knows, as `observation` and `action_mask`. The mask is all zeros unless it is to move."""
        game = self.game
        try:
            seat = self._seats[agent]
        except (KeyError, TypeError):
            raise unknown("agent", agent, self.possible_agents) from None
        observation, mask = game.encoder.one(game.states, seat)
        return {"observation": observation, "action_mask": mask}

    def state(self) -> Observation:
        """The global state, for a centralised critic: the `oracle` encoding from seat 0, so that places are seats."""
        observation, _ = make_encoder(self.rules, "oracle").one(self.game.states, 0)
        return cast(Observation, observation)

    def render(self) -> Rendering:
        """Show the whole table, secrets included.

        Returns:
            Text for "ansi", and an RGB array for "rgb_array". "human" shows a window or prints, and returns `None`.
        """
        return self._viewer.render(self.game, self.render_mode, self.metadata["render_fps"])

    def close(self) -> None:
        """Close the window, if there is one."""
        self._viewer.close()

    def _observation_space(self, encoder: EncoderChoice) -> gymnasium.spaces.Dict:
        mask = gymnasium.spaces.Box(0, 1, (len(self.rules.actions),), np.int8)
        return gymnasium.spaces.Dict(observation=make_encoder(self.rules, encoder).space(), action_mask=mask)

    def _game_from(self, position: object, seed: int) -> Game:
        game = Game.from_position(self.ruleset, position, seed, self._encoder, self.rules.options)
        if game.players != self.rules.players:
            raise ValueError(
                f"The position has {game.players} players, but this env was made for {self.rules.players}."
            )
        if game.rules.dimensions != self.rules.dimensions or len(game.rules.actions) != len(self.rules.actions):
            raise ValueError("The position's options change the spaces: make the env with the same options.")
        return game

    def _pay_bonus(self, game: Game, shaping: Shaping) -> None:
        before = self._tallies
        self._tallies = self.rules.tallies(game.states)[0]
        self._cumulative_rewards[self.agent_selection] = 0.0
        bonuses = shaping.bonus(before, self._tallies).tolist()
        self.rewards = {agent: bonuses[self._seats[agent]] for agent in self.agents}
        self._accumulate_rewards()

    def _advance(self, game: Game) -> None:
        """Select the next agent, or end the episode."""
        seat = game.current_seat
        if seat is None:
            self._finish(game)
        else:
            self._select(seat)
        if self.render_mode == "human":
            self.render()

    def _select(self, mover: int) -> None:
        """Select the mover, unless a wrapper has ended some agents early. Those must take their last step first."""
        self._skip_agent_selection = None
        moving_agent = self.possible_agents[mover]
        if moving_agent not in self.agents:  # without its mover, the game cannot continue for anyone
            self.truncations |= {agent: True for agent in self.agents if not self.terminations[agent]}
        ended = (agent for agent in self.agents if self.terminations[agent] or self.truncations[agent])
        self.agent_selection = next(ended, moving_agent)

    def _finish(self, game: Game) -> None:
        info = game.info()
        ended = self.truncations if info["outcome"] == "truncated" else self.terminations
        returns = game.returns
        for agent in self.agents:
            reward = returns[self._seats[agent]]
            self.rewards[agent] += reward
            self._cumulative_rewards[agent] += reward
            self.infos[agent] = info | {"winners": _Winners(info["winners"])}
            ended[agent] = True
        self.agent_selection = self.agents[0]


# Until `reset` sets these on the instance, reading one raises `ResetNeeded`.
for _name in ("game", "agents", "agent_selection", "rewards", "terminations", "truncations", "infos"):
    setattr(TableEnv, _name, _SetByReset())
