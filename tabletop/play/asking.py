"""Asking an agent for its actions, and checking its answers."""

import reprlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints, first_illegal, random_action
from tabletop.core.rng import Rng, uniform
from tabletop.inputs.users_code import users_code
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.concurrency import awaited
from tabletop.play.lineup import Agent, ArrayAgent, BatchAgent, Bot, CompiledAgent, Fallback, Lineup, PythonAgent
from tabletop.play.turn import Turn
from tabletop.play.turns import Slots, Turns
from tabletop.sim.encoders import make_encoder
from tabletop.sim.game import Game, game_at

_SEEDS_NAMED = 8


def draw_uniforms(streams: Structs, rows: Ints, seats: Ints) -> NDArray[np.float64]:
    draws = np.empty(len(rows))
    _fill_draws(streams, rows, seats, draws)
    return draws


@kernel
def _fill_draws(streams: Structs, rows: Ints, seats: Ints, draws: NDArray[np.float64]) -> None:
    for index in range(len(rows)):
        draws[index] = uniform(streams[rows[index], seats[index]])


@cache
def _chooser(choose: Callable[[Any, Any, Any, Rng], int]) -> Callable[..., None]:
    @kernel
    def choose_many(
        states: Structs, rows: Ints, weights: Structs, scratches: Structs, streams: Structs, actions: Ints
    ) -> None:
        """With no weights, at random."""
        for index in range(len(rows)):
            state = states[rows[index]]
            rng = streams[rows[index], state.mover]
            actions[index] = choose(state, weights[0], scratches[0], rng) if len(weights) else random_action(state, rng)

    return choose_many


def in_games(deals: Ints) -> str:
    seeds = [str(deal) for deal in deals.tolist() if deal >= 0]
    if len(seeds) < 2:
        return "".join(f", in the game with seed {seed}," for seed in seeds)
    more = f" and {len(seeds) - _SEEDS_NAMED:,} more" if len(seeds) > _SEEDS_NAMED else ""
    return f", asked about the games with seeds {', '.join(seeds[:_SEEDS_NAMED])}{more},"


def as_array(values: Any) -> NDArray[Any]:
    """A user's array, list or tensor."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
    return np.asarray(values)


class Asker:
    """One agent at some tables, with what it keeps for each seat of each game."""

    def __init__(self, agent: Agent, lineup: Lineup, size: int) -> None:
        self.agent, self._rules, self._heuristics = agent, lineup.rules, lineup.heuristics
        self.is_new = np.ones((size, lineup.rules.players), np.bool_)  # the seats that `ask` has not asked yet
        self._slots = Slots(agent.bot, *self.is_new.shape) if isinstance(agent, BatchAgent) else None
        self._bots: dict[int, dict[int, Bot]] = {}

    def forget(self, rows: Ints) -> None:
        """New games begin at these tables."""
        self.is_new[rows] = True
        for row in rows.tolist() if self._bots else ():
            self._bots.pop(row, None)

    def ask(self, states: Structs, rows: Ints, seats: Ints, streams: Structs, deals: Ints) -> Ints:
        """The movers' actions in these games, from any agent but a Python bot.

        `streams` is by table and seat, and `deals` has each table's seed, or a negative number if it is not known.
        """
        agent, actions = self.agent, np.empty_like(rows)
        if isinstance(agent, CompiledAgent):
            heuristics = self._heuristics
            weights = heuristics.weights_type.array(0) if agent.weights is None else agent.weights
            _chooser(heuristics.choose)(states, rows, weights, heuristics.scratch_type.array(), streams, actions)
            return actions
        encoder = make_encoder(self._rules, agent.encoder)
        if isinstance(agent, ArrayAgent):
            draws = draw_uniforms(streams, rows, seats)
            return self._checked(agent.decide(*encoder.many(states, rows, seats), draws), states, rows)
        assert isinstance(agent, BatchAgent)
        assert self._slots is not None
        slots = self._slots.numbers[rows, seats]
        order = slots.argsort()  # in the tables' order, a row would be the same game from call to call
        rows, seats = rows[order], seats[order]
        draws = draw_uniforms(streams, rows, seats)
        is_first, self.is_new[rows, seats] = self.is_new[rows, seats], False
        turns = Turns(encoder, *encoder.many(states, rows, seats), seats, slots[order], is_first, draws)
        answer = users_code(
            lambda: f"The agent {agent.name}{in_games(deals[rows])}", lambda: agent.bot.act_batch(turns)
        )
        actions[order] = self._checked(answer, states, rows)
        return actions

    def _checked(self, answer: Any, states: Structs, rows: Ints) -> Ints:
        who = f"The agent {self.agent.name}"
        try:
            given = as_array(answer)
        except (ValueError, RuntimeError):
            raise ValueError(f"{who} must give one action a row, and gave {reprlib.repr(answer)}.") from None
        if given.shape != rows.shape:
            found = "None" if answer is None else f"shape {given.shape}"
            raise ValueError(f"{who} must give one action a row, in shape {rows.shape}, and gave {found}.")
        if given.dtype.kind not in "iu":
            found = "NaN" if given.dtype.kind == "f" and np.isnan(given).any() else str(given.dtype)
            raise ValueError(f"{who} must give integers as its actions, and gave {found}.")
        actions = np.require(given, np.int64, ["C", "A", "W"])
        if (index := first_illegal(states, rows, actions)) >= 0:
            refusal = game_at(self._rules, states, int(rows[index])).refusal(int(given[index]))
            raise ValueError(f"{who} chose an illegal action. {refusal}")
        return actions

    def ask_bot(
        self,
        game: Game,
        turn: Turn,
        row: int,
        deal: int | None,
        meanwhile: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> tuple[int, bool]:
        """A Python bot's action, and whether it is a `Fallback`. `deal` is the game's seed."""
        agent, seat, bots = self.agent, turn.seat, self._bots.setdefault(row, {})
        assert isinstance(agent, PythonAgent)
        who = f"The agent {agent.name}, in seat {seat}{'' if deal is None else f' of the game with seed {deal}'},"
        if seat not in bots:
            bots[seat] = users_code(who, agent.make)
        with nullcontext() if agent.is_built_in else meanwhile():
            choice = users_code(who, lambda: awaited(bots[seat].act(turn)))
        try:
            return game.legal_action(choice), isinstance(choice, Fallback)
        except ValueError as error:
            raise ValueError(f"{who} answered wrongly. {error}") from None
