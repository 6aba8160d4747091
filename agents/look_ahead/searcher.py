"""The search of many decisions at once. Each has its own random numbers, so none depends on the others."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from agents.beliefs import BeliefReader
from agents.determinizing import MAX_ATTEMPTS, fits_of, sampler_of
from agents.look_ahead.built_in import BuiltInEvaluator
from agents.look_ahead.choices import MOST_CANDIDATES, Choice, Tuning
from agents.look_ahead.rollouts import Rollout, Search, finish_round, open_choices, round_starter
from agents.network.players import SeatsPlayer
from agents.own_networks import ModulePlayer
from tabletop.core.engine import Ints
from tabletop.core.ruleset import Ruleset
from tabletop.jit.structs import Structs
from tabletop.play.asking import Decisions
from tabletop.play.lineup import ArrayAgent, BatchAgent, SingleAgent
from tabletop.registry import spec_of

_DECISIONS_AT_ONCE = 64  # bounds the memory
_MOST_WORLDS_A_ROUND = 4
_BUDGET_FOR_EACH_WORLD = 100  # so that one round does not far exceed a small budget


class Evaluator(Protocol):
    """A network at some tables."""

    def forget_games(self, rows: Ints) -> None:
        """Drop what it remembers of the games at these tables."""

    def evaluate(self, waiting: Decisions) -> Structs:
        """An `Evaluation` of each of these real decisions."""

    def play_out(self, search: Search, count: int) -> None:
        """Play the first `count` rollouts until they are over."""


def player_with_value(agent: SingleAgent) -> SeatsPlayer | ModulePlayer | None:
    """The network behind an agent, if it is one that has a value."""
    if isinstance(agent, ArrayAgent) and isinstance(agent.decide, SeatsPlayer):
        return agent.decide
    if isinstance(agent, BatchAgent) and isinstance(agent.bot, ModulePlayer):
        return agent.bot
    return None


@dataclass(frozen=True)
class LookAhead:
    """What a `SearchAgent` searches with.

    Attributes:
        network: An agent for which `player_with_value` finds a network.
        believer: Whose beliefs about roles weight the determinizations. Without one, they are not weighted.
        budget: The most evaluations of the network for one move. The round that exceeds it is the last.
    """

    network: ArrayAgent | BatchAgent
    believer: SingleAgent | None
    budget: int

    def tuning(self, rules: Ruleset) -> Structs:
        """A single `Tuning`."""
        player = player_with_value(self.network)
        assert player is not None
        lowest, highest = rules.return_range
        return Tuning.array(
            budget=self.budget,
            unit=(highest - lowest) / 2,
            is_greedy=player.greedy,
            worlds_a_round=min(math.ceil(self.budget / _BUDGET_FOR_EACH_WORLD), _MOST_WORLDS_A_ROUND),
            **spec_of(rules).search_tuning,
        )

    def seated(self, rules: Ruleset, size: int, series_length: int = 1) -> "Searcher":
        return Searcher(self, rules.public, size, series_length)

    def evaluator(self, rules: Ruleset, size: int) -> Evaluator:
        player = player_with_value(self.network)
        if isinstance(player, SeatsPlayer):
            return BuiltInEvaluator(player, rules, str(self.network.encoder), size)
        from agents.look_ahead.own_modules import ModuleEvaluator  # imports torch

        assert player is not None
        return ModuleEvaluator(player.stepper.module, rules, player.encoder, size)


class Searcher:
    """A search at `size` tables. It reads a true game only through the seat's observation and through resampling."""

    def __init__(self, look_ahead: LookAhead, rules: Ruleset, size: int, series_length: int) -> None:
        self._rules = rules
        self._tuning = look_ahead.tuning(rules)
        self._evaluator = look_ahead.evaluator(rules, size)
        believer = look_ahead.believer
        games_in_series = np.arange(size) % series_length
        self._beliefs = None if believer is None else BeliefReader(believer, rules, games_in_series)
        self.hears_endings = self._beliefs is not None and self._beliefs.hears_endings

    def forget_games(self, rows: Ints) -> None:
        self._evaluator.forget_games(rows)
        if self._beliefs is not None:
            self._beliefs.forget_games(rows)

    def tell_endings(self, states: Structs, seeds: Ints, rows: Ints, seats: Ints) -> None:
        """Pass these endings on to its belief model."""
        assert self._beliefs is not None
        self._beliefs.tell_endings(states, seeds, rows, seats)

    def actions(self, waiting: Decisions) -> Ints:
        choices = self.choices(waiting)
        actions: Ints = choices["actions"][np.arange(len(choices)), choices["leader"]].astype(np.int64)
        return actions

    def choices(self, waiting: Decisions) -> Structs:
        """Search these decisions, and give a settled `Choice` for each."""
        evaluations = self._evaluator.evaluate(waiting)
        fits = self._fits(waiting)
        choices = Choice.array(len(waiting.rows))
        start_round = round_starter(sampler_of(self._rules))
        for start in range(0, len(choices), _DECISIONS_AT_ONCE):
            some = slice(start, start + _DECISIONS_AT_ONCE)
            search = self._new_search(waiting.states, waiting.rows[some], fits[some], choices[some])
            open_choices(search, evaluations[some], waiting.streams)
            while count := start_round(search):
                self._evaluator.play_out(search, count)
                finish_round(search, count)
        return choices

    def _fits(self, waiting: Decisions) -> NDArray[np.float64]:
        if self._beliefs is None:
            return np.ones((len(waiting.rows), self._rules.players, self._rules.dimensions.get("roles", 0)))
        return fits_of(self._beliefs.read(waiting.states, waiting.rows, waiting.seeds))

    def _new_search(self, states: Structs, rows: Ints, fits: NDArray[np.float64], choices: Structs) -> Search:
        worlds = int(self._tuning["worlds_a_round"][0])
        return Search(
            tuning=self._tuning,
            states=states,
            rows=np.ascontiguousarray(rows),
            fits=fits,
            choices=choices,
            worlds=np.empty((len(rows), worlds + 1), states.dtype),
            rollouts=np.empty(len(rows) * worlds * MOST_CANDIDATES, Rollout.DTYPE),
            seeds=np.empty((worlds, MAX_ATTEMPTS), np.int64),
            draws=np.empty((worlds, MAX_ATTEMPTS, 2)),
        )
