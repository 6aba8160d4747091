"""Action constraints. A forbidden move is removed from the state's legal ones, so every kind of agent obeys."""

import reprlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tabletop.core.engine import Ints
from tabletop.core.rng import Rng, seed_stream, uniform
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.arrays import as_array
from tabletop.inputs.users_code import users_code
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.asking import naming_games
from tabletop.play.lineup import ActionConstraint
from tabletop.play.turn import one_way_seed
from tabletop.play.turns import Slots, Turns
from tabletop.sim.encoders import Encoder, make_encoder

Flags = NDArray[np.bool_]
_NO_SEAT_KEY = -1  # keeps the constraints' random numbers apart from every seat's


class _Constraint(NamedTuple):
    allow: Callable[[Turns], ArrayLike]
    encoder: Encoder
    slots: Slots


class SeatedConstraints:
    """One agent's action constraints at `size` tables. One that would leave no move is lifted for that decision."""

    def __init__(
        self,
        constraints: Sequence[ActionConstraint],
        agent_name: str,
        rules: Ruleset,
        size: int,
        series_length: int = 1,
    ) -> None:
        self._agent_name = agent_name
        self._action_count = len(rules.actions)
        games_in_series = np.arange(size) % series_length
        self._constraints = [
            _Constraint(allow, make_encoder(rules, encoder), Slots(allow, games_in_series, rules.players))
            for allow, encoder in constraints
        ]
        self._is_new = np.ones((size, rules.players), np.bool_)
        self._keys = np.zeros(size, np.int64)  # seed each game's `turns.draws`

    def start_games(self, rows: Ints, seeds: Ints) -> None:
        """Games with these seeds begin at these tables."""
        self._is_new[rows] = True
        self._keys[rows] = [one_way_seed(seed, _NO_SEAT_KEY) for seed in seeds.tolist()]

    def apply(self, states: Structs, rows: Ints, seeds: Ints, salt: int = 0) -> Ints:
        """Remove the movers' forbidden moves in these games, and give the games where a constraint was lifted.

        Args:
            states: Those of all the tables.
            rows: The tables at which this agent is to move.
            seeds: Those of all the tables, for the message of an error.
            salt: Changes the random numbers that the constraints are given.
        """
        # As for a batched agent, the decisions come in the order of their slots.
        seats = states["mover"][rows].astype(np.int64)
        order = self._constraints[0].slots.numbers[rows, seats].argsort()
        rows = rows[order]
        seats = seats[order]

        is_first = self._is_new[rows, seats]
        self._is_new[rows, seats] = False
        draws = public_draws(states, rows, self._keys[rows] ^ salt)

        def who() -> str:
            return f"The action constraint on {self._agent_name}{naming_games(seeds[rows])}"

        is_lifted = np.zeros(len(rows), np.bool_)
        for allow, encoder, slots in self._constraints:
            observations, masks = encoder.many(states, rows, seats)
            own_slots = slots.numbers[rows, seats]
            games_in_series = slots.games_in_series[rows]
            turns = Turns(
                encoder, observations, masks, seats.copy(), own_slots, is_first.copy(), draws.copy(), games_in_series
            )
            answer = users_code(who, partial(allow, turns))
            _remove_forbidden(states, rows, self._checked(answer, len(rows)), is_lifted)
        return rows[is_lifted]

    def _checked(self, answer: object, row_count: int) -> Flags:
        who = f"allow, for {self._agent_name},"
        shape = (row_count, self._action_count)
        try:
            given = as_array(answer)
        except (ValueError, RuntimeError):
            raise ValueError(f"{who} must give an array in shape {shape}, and gave {reprlib.repr(answer)}.") from None
        if given.shape != shape:
            found = "None" if answer is None else f"shape {given.shape}"
            raise ValueError(f"{who} must give booleans [row, action] in shape {shape}, and gave {found}.")
        if given.dtype.kind != "b" and not _is_zeros_and_ones(given):
            raise ValueError(f"{who} must give booleans, or zeros and ones, and gave other values of {given.dtype}.")
        return np.require(given, np.bool_, ["C_CONTIGUOUS", "ALIGNED", "WRITEABLE"])


def public_draws(states: Structs, rows: Ints, keys: Ints) -> NDArray[np.float64]:
    """A uniform random number for each of these games, from its key and its number of events, which is public.

    These are apart from the agent's own draws, so a constraint that forbids nothing changes nothing.
    """
    draws = np.empty(len(rows))
    _fill_draws(states, rows, keys, Rng.array(), draws)
    return draws


def _is_zeros_and_ones(values: NDArray[np.generic]) -> bool:
    return values.dtype.kind in "iuf" and bool(((values == 0) | (values == 1)).all())


@kernel
def _remove_forbidden(states: Structs, rows: Ints, allowed: Flags, is_lifted: Flags) -> None:
    for index in range(len(rows)):
        state = states[rows[index]]
        kept = 0
        for place in range(state.legal_count):
            if allowed[index, state.legal[place]]:
                state.legal[kept] = state.legal[place]
                kept += 1
        if kept:
            state.legal_count = kept
        else:
            is_lifted[index] = True


@kernel
def _fill_draws(states: Structs, rows: Ints, keys: Ints, rngs: Structs, draws: NDArray[np.float64]) -> None:
    for index in range(len(rows)):
        seed_stream(rngs[0], keys[index], states[rows[index]].log.count)
        draws[index] = uniform(rngs[0])
