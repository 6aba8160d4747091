"""The ways in which a stretch of a game might have gone instead: with other cards, and other moves of our agents."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from agents.games import heuristics_of
from agents.names import ORACLE_PREFIX
from experiments.luck.values import chance_of
from tabletop.core.engine import Ints
from tabletop.core.rng import seed_stream
from tabletop.core.ruleset import Ruleset
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.arena import Arena
from tabletop.play.lineup import Agent, ArrayAgent, CompiledAgent, Lineup

_SHUFFLE_STREAM = 0


class Circumstances(NamedTuple):
    """What decides which of a game's luck can be taken out."""

    agents: Sequence[Agent | None]  # by seat; None is a person, or an agent that is not known
    names: Sequence[str]  # by seat
    was_dealt: bool  # if not, it began at a position

    @property
    def deck_is_secret(self) -> bool:
        """An oracle's moves may depend on the cards to come, and then those are no longer luck."""
        return not any(name.startswith(ORACLE_PREFIX) for name in self.names)


def can_ask_again(agent: Agent | None) -> bool:
    """Whether it is one of our own agents that have no memory. An action constraint is a user's code, so it is not."""
    return isinstance(agent, CompiledAgent | ArrayAgent) and not agent.constraints


class Alternatives:
    """Plays stretches of some games again. Each stops at the first choice of a seat that cannot be asked again.

    A method takes a game's row and a seed for each stretch, and gives the states at which they stop. Those are
    overwritten by the next call.

    Args:
        rules: The rules of the games.
        circumstances: Those of each game.
        size: The most stretches in one call.

    Attributes:
        is_kept: By game and seat, whether its moves are kept as they were made.
    """

    def __init__(self, rules: Ruleset, circumstances: Sequence[Circumstances], size: int) -> None:
        self._rules = rules
        self._was_dealt = np.array([game.was_dealt for game in circumstances])
        self._deck_is_secret = np.array([game.deck_is_secret for game in circumstances])

        seated = {id(agent): agent for game in circumstances for agent in game.agents}
        askable = [agent for agent in seated.values() if agent is not None and can_ask_again(agent)]
        lineup = Lineup(rules, heuristics_of(rules), askable or [CompiledAgent("random")])  # it cannot be empty
        self._arena = Arena(lineup, size)

        # The arena stops at each choice of its caller, so the caller has the kept seats.
        caller = self._arena.tables.caller
        indices = {id(agent): index for index, agent in enumerate(askable)}
        self._seating = np.array([[indices.get(id(agent), caller) for agent in game.agents] for game in circumstances])
        self.is_kept = self._seating == caller

        chance = chance_of(rules)
        self._kernels = _kernels_of(chance.reshuffle, chance.keep_seating)

    def from_start(self, openings: Structs, rows: Ints, seeds: Ints) -> Structs:
        """Deal anew. The roles and the characters stay as they were, so that results can be grouped by them."""
        self._lay_out(openings, rows, seeds)  # that is all for a game from a position, which had no deal
        tables = self._arena.tables
        dealt = np.flatnonzero(self._was_dealt[rows])
        blanks = self._rules.blank.repeat(len(dealt))
        self._kernels.keep_seatings(openings, rows[dealt], blanks)
        self._rules.engine.start_each(tables.states, dealt, blanks, seeds[dealt])
        return self._play(len(rows))

    def from_move(self, states: Structs, rows: Ints, actions: Ints, seeds: Ints) -> Structs:
        """Make the move that was made, and play on."""
        self._lay_out(states, rows, seeds)
        self._arena.tables.actions[: len(rows)] = actions
        return self._play(len(rows))

    def _lay_out(self, states: Structs, rows: Ints, seeds: Ints) -> None:
        tables = self._arena.tables
        tables.copy_games(states, rows, seeds)
        tables.seating[: len(rows)] = self._seating[rows]
        self._kernels.redraw(tables.states, np.flatnonzero(self._deck_is_secret[rows]), seeds)

    def _play(self, count: int) -> Structs:
        self._arena.play(np.arange(count))
        return self._arena.tables.states[:count]


class _Kernels(NamedTuple):
    redraw: Callable[[Structs, Ints, Ints], None]
    keep_seatings: Callable[[Structs, Ints, Structs], None]


@cache
def _kernels_of(reshuffle: Callable[[Any], None], keep_seating: Callable[[Any, Any], None]) -> _Kernels:
    @kernel
    def redraw(states: Structs, rows: Ints, seeds: Ints) -> None:
        """Give these games new luck: another order of the deck, and other random numbers from here on."""
        for row in rows:
            seed_stream(states[row].rng, seeds[row], _SHUFFLE_STREAM)
            reshuffle(states[row])

    @kernel
    def keep_seatings(openings: Structs, rows: Ints, blanks: Structs) -> None:
        for index in range(len(rows)):
            keep_seating(openings[rows[index]], blanks[index])

    return _Kernels(redraw, keep_seatings)
