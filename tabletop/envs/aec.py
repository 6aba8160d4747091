"""The PettingZoo AEC environment of any game."""

import copy
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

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
    """A list to all but Tianshou, whose buffers make an array of any list, and need its length never to change."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if not sys._getframe(1).f_globals.get("__name__", "").startswith("tianshou."):
            return np.array(list(self), dtype)
        whole = np.empty((), object)
        whole[()] = self
        return whole


class _Selections:
    """PettingZoo's iterable of agents as a generator, which takes half the time."""

    def __init__(self, env: "TableEnv", most: int) -> None:
        self._env, self._most = env, most

    def __iter__(self) -> Iterator[str]:
        env, left = self._env, self._most
        while env.agents and left > 0:
            left -= 1
            yield env.agent_selection


class TableEnv(AECEnv):  # type: ignore[misc]
    """A game's `raw_env` subclasses this and names its rules. It makes its own checks, and needs no wrappers.

    Eliminated players stay in `agents`, unselected, until the end: they can still win.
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

    def __init__(
        self,
        *,
        render_mode: str | None = None,
        encoder: EncoderChoice = "flat",
        reward: RewardChoice = None,
        **options: Any,
    ) -> None:
        super().__init__()
        self.metadata = copy.deepcopy(self.metadata)
        self.render_mode = valid_render_mode(render_mode)
        self._viewer = Viewer()
        self.rules = self.ruleset(**options)
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self.observation_spaces = {agent: self._observation_space(encoder) for agent in self.possible_agents}
        actions = len(self.rules.actions)
        self.action_spaces: dict[str, Any] = {
            agent: gymnasium.spaces.Discrete(actions) for agent in self.possible_agents
        }
        self.state_space = self.rules.layout("oracle").space()
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._encoder = encoder
        self._shaping = Shaping(self.rules, reward) or None
        self._seed = valid_seed(None)
        self._games_dealt = 0

    def observation_space(self, agent: str) -> gymnasium.spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Deal, or start from `options["position"]`. Without a seed, the last seed's series of games goes on."""
        series, number = (self._seed, self._games_dealt) if seed is None else (valid_seed(seed), 0)
        if not isinstance(options, Mapping | None):
            raise ValueError(f"options must be a mapping, not of type {type(options).__name__}.")
        position = (options or {}).get("position")  # PettingZoo's own tests pass other keys, so those are ignored
        if position is None:
            self.game = Game.deal(self.rules, deal_seed(series, number), self._encoder)
        else:
            self.game = self._game_from(position, deal_seed(series, number))
        self._seed, self._games_dealt = series, number + 1
        self.agents = self.possible_agents[:]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, Json] = {agent: {} for agent in self.agents}
        self._skip_agent_selection = None
        if self._shaping:
            self._tallies = self.rules.tallies(self.game.states)[0]
        self._hand_over(self.game)

    def step(self, action: Any) -> None:
        game, agent = self.game, self.agent_selection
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
            self._hand_over(game)
        else:
            self.agent_selection = self.possible_agents[seat]

    def agent_iter(self, max_iter: int = 2**63) -> Iterable[str]:
        return _Selections(self, max_iter)

    def observe(self, agent: str) -> dict[str, Any]:
        game = self.game
        try:
            seat = self._seats[agent]
        except (KeyError, TypeError):
            raise unknown("agent", agent, self.possible_agents) from None
        observation, mask = game.encoder.one(game.states, seat)
        return {"observation": observation, "action_mask": mask}

    def state(self) -> Observation:
        """The `oracle` encoding from seat 0, so that places are seats."""
        state: Observation = make_encoder(self.rules, "oracle").one(self.game.states, 0)[0]
        return state

    def render(self) -> Rendering:
        return self._viewer.render(self.game, self.render_mode, self.metadata["render_fps"])

    def close(self) -> None:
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
        before, self._tallies = self._tallies, self.rules.tallies(game.states)[0]
        self._cumulative_rewards[self.agent_selection] = 0.0
        bonuses = shaping.bonus(before, self._tallies).tolist()
        self.rewards = {agent: bonuses[self._seats[agent]] for agent in self.agents}
        self._accumulate_rewards()

    def _hand_over(self, game: Game) -> None:
        seat = game.current_seat
        if seat is None:
            self._finish(game)
        else:
            self._select(seat)
        if self.render_mode == "human":
            self.render()

    def _select(self, mover: int) -> None:
        """A wrapper may have ended some agents early. Without its mover the game cannot go on for anyone."""
        self._skip_agent_selection = None
        if self.possible_agents[mover] not in self.agents:
            self.truncations |= {agent: True for agent in self.agents if not self.terminations[agent]}
        ended = (agent for agent in self.agents if self.terminations[agent] or self.truncations[agent])
        self.agent_selection = next(ended, self.possible_agents[mover])

    def _finish(self, game: Game) -> None:
        info = game.info()
        ended = self.truncations if info["outcome"] == "truncated" else self.terminations
        returns = game.returns
        for agent in self.agents:
            self.rewards[agent] += returns[self._seats[agent]]
            self._cumulative_rewards[agent] += returns[self._seats[agent]]
            self.infos[agent] = info | {"winners": _Winners(info["winners"])}
            ended[agent] = True
        self.agent_selection = self.agents[0]


for _name in ("game", "agents", "agent_selection", "rewards", "terminations", "truncations", "infos"):
    setattr(TableEnv, _name, _SetByReset())
