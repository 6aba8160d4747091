"""Beliefs about roles, from one of our agents or from a user's model: any object with a method `beliefs(turns)`."""

import inspect
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.bots import Maker, check_hook, encoder_of, instance_of, source_of
from agents.insight import by_seat, role_beliefs
from agents.specs import AgentSpec
from tabletop.core.engine import Ints
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.users_code import users_code
from tabletop.jit.structs import Structs
from tabletop.play.asking import naming_games
from tabletop.play.constraints import public_draws
from tabletop.play.endings import game_ends
from tabletop.play.lineup import Agent, BatchAgent, MixedAgent, SearchAgent, SingleAgent, has_method
from tabletop.play.turn import one_way_seed
from tabletop.play.turns import Slots, Turns
from tabletop.sim.encoders import make_encoder
from tabletop.sim.game import Game
from tabletop.sim.role_draws import checked_beliefs, role_count

_BELIEFS_KEY = -2  # keeps a model's random numbers apart from those of every seat and constraint


class BeliefModel(BatchAgent):
    """A user's model in the form of an agent, so that it is loaded and identified like one. It makes no move."""


def belief_model(model: Any, name: str, rules: Ruleset, file: Path | None = None) -> BeliefModel:
    """Load a user's model. A class is instantiated once.

    Raises:
        ValueError: If the game has no roles, or the model has a bot's hook, or asks to see more than a seat knows.
    """
    role_count(rules)
    instance = instance_of(model, name) if inspect.isclass(model) else model
    encoder = encoder_of(instance, name)
    if make_encoder(rules, encoder).name == "oracle":
        raise ValueError(f"The belief model {name} is shown only what a seat knows, so its encoder cannot be oracle.")
    if not has_method(instance, "act"):  # otherwise its `on_game_end` serves it as a bot
        check_hook(instance, name, "beliefs")
    return BeliefModel(name, encoder, Maker(model, file), instance, source=source_of(instance))


def believer_of(spec: AgentSpec, rules: Ruleset) -> SingleAgent:
    """Build whoever is asked about roles. A search or an action constraint believes what the agent behind it does.

    Raises:
        ValueError: If the agent has no beliefs.
    """
    if spec.beliefs is not None:
        return believer_of(spec.beliefs, rules)
    if spec.inner is not None:
        return believer_of(spec.inner, rules)
    agent = spec.build()
    if isinstance(agent, SearchAgent) and agent.search.believer is not None:  # a user's file made it
        agent = agent.search.believer
    if isinstance(agent, MixedAgent) or not has_beliefs(agent, rules):
        raise ValueError(
            f"{agent.name} has no beliefs about roles. Use a heuristic, a network trained by self-play, or an object "
            "with a method beliefs(turns)."
        )
    return agent


def has_beliefs(agent: Agent, rules: Ruleset) -> bool:
    """Whether an agent can say what it believes about the roles."""
    if isinstance(agent, BeliefModel):
        return True
    return role_beliefs(agent, rules, Game.deal(rules, 0).states, np.zeros(1, np.int64)) is not None


class BeliefReader:
    """Asks an agent that has beliefs, or a model, about games at some tables. Ask about a game in its order.

    `games_in_series` has the number of each table's game within its series, as for `Slots`. Ask about the games of a
    series one after another.

    Attributes:
        hears_endings: Whether it is a model with `on_games_end`.
    """

    def __init__(self, believer: Agent, rules: Ruleset, games_in_series: Ints) -> None:
        self._believer = believer
        self._rules = rules
        # By table and seat: not yet asked in this game.
        self._is_new = np.ones((len(games_in_series), rules.players), np.bool_)
        self.hears_endings = isinstance(believer, BeliefModel) and has_method(believer.bot, "on_games_end")
        if isinstance(believer, BeliefModel):
            self._encoder = make_encoder(rules.public, believer.encoder)
            self._slots = Slots(believer.bot, games_in_series, rules.players)

    def forget_games(self, rows: Ints) -> None:
        """New games begin at these tables."""
        self._is_new[rows] = True

    def read(self, states: Structs, rows: Ints, seeds: Ints) -> NDArray[np.float64]:
        """Return the movers' probabilities `[game, seat, role]`.

        Args:
            states: Those of all the tables.
            rows: The games to ask about. None may be over.
            seeds: Those of all the tables, from which a model's random numbers are hashed.
        """
        if isinstance(self._believer, BeliefModel):
            return self._ask_model(self._believer, states, rows, seeds)
        probs = role_beliefs(self._believer, self._rules, states, rows)
        assert probs is not None
        return probs

    def tell_endings(self, states: Structs, seeds: Ints, rows: Ints, seats: Ints) -> None:
        """Call the model's `on_games_end` about these seats of finished games."""
        assert isinstance(self._believer, BeliefModel)
        bot: Any = self._believer.bot
        who = f"The belief model {self._believer.name}"
        ends = game_ends(self._encoder, self._slots, states, rows, seats)
        users_code(lambda: f"{who}{naming_games(seeds[rows])}", lambda: bot.on_games_end(ends))

    def _ask_model(self, model: BeliefModel, states: Structs, rows: Ints, seeds: Ints) -> NDArray[np.float64]:
        # As for a batched agent, the decisions come in the order of their slots.
        movers = states["mover"][rows].astype(np.int64)
        order = self._slots.numbers[rows, movers].argsort()
        turns = self._turns(states, rows[order], movers[order], seeds)

        bot: Any = model.bot
        who = f"The belief model {model.name}"
        answer = users_code(lambda: f"{who}{naming_games(seeds[rows])}", lambda: bot.beliefs(turns))
        by_place = np.empty((len(rows), self._rules.players, role_count(self._rules)))
        by_place[order] = checked_beliefs(answer, by_place.shape, f"The beliefs of {model.name}")
        return by_seat(by_place, movers)

    def _turns(self, states: Structs, rows: Ints, seats: Ints, seeds: Ints) -> Turns:
        is_first = self._is_new[rows, seats]
        self._is_new[rows, seats] = False
        keys = np.array([one_way_seed(seed, _BELIEFS_KEY) for seed in seeds[rows].tolist()], np.int64)
        observations, masks = self._encoder.many(states, rows, seats)
        slots = self._slots.numbers[rows, seats]
        draws = public_draws(states, rows, keys)
        games_in_series = self._slots.games_in_series[rows]
        return Turns(self._encoder, observations, masks, seats, slots, is_first, draws, games_in_series)
