"""Forbidding moves. They are struck from the state's legal ones, so every kind of agent takes them for illegal."""

import reprlib
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints
from tabletop.core.rng import Rng, seed_stream, uniform
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.users_code import users_code
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.asking import as_array, in_games
from tabletop.play.lineup import Ban
from tabletop.play.turn import one_way_seed
from tabletop.play.turns import Slots, Turns
from tabletop.sim.encoders import make_encoder

Flags = NDArray[np.bool_]


@kernel
def _strike_out(states: Structs, rows: Ints, allowed: Flags, is_lifted: Flags) -> None:
    for index in range(len(rows)):
        state, kept = states[rows[index]], 0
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
    """They are apart from the agent's own, so a ban that forbids nothing changes nothing."""
    for index in range(len(rows)):
        seed_stream(rngs[0], keys[rows[index]], states[rows[index]].log.count)
        draws[index] = uniform(rngs[0])


class Bans:
    """One agent's bans at some tables. Where one leaves no move, it is lifted for that decision."""

    def __init__(self, bans: Sequence[Ban], agent: str, rules: Ruleset, size: int) -> None:
        self._agent, self._rules, self._keys = agent, rules, np.zeros(size, np.int64)
        self._bans = [
            (ban.allow, make_encoder(rules, ban.encoder), Slots(ban.allow, size, rules.players)) for ban in bans
        ]
        self._is_new = np.ones((size, rules.players), np.bool_)

    def forget(self, rows: Ints, deals: Ints) -> None:
        """Games with these seeds begin at these tables."""
        self._is_new[rows], self._keys[rows] = True, [one_way_seed(deal, -1) for deal in deals.tolist()]

    def narrow(self, states: Structs, rows: Ints, deals: Ints, seed: int = 0) -> Ints:
        """Strike the movers' forbidden moves out, and give the games in which a ban was lifted."""
        seats = states["mover"][rows].astype(np.int64)
        order = self._bans[0][2].numbers[rows, seats].argsort()  # as for a batched agent
        rows, seats, is_lifted, draws = rows[order], seats[order], np.zeros(len(rows), np.bool_), np.empty(len(rows))
        is_first, self._is_new[rows, seats] = self._is_new[rows, seats], False
        _fill_draws(states, rows, self._keys ^ seed, Rng.array(), draws)
        for allow, encoder, slots in self._bans:
            seen = encoder.many(states, rows, seats)
            turns = Turns(encoder, *seen, seats.copy(), slots.numbers[rows, seats], is_first.copy(), draws.copy())
            answer = users_code(lambda: f"The ban on {self._agent}{in_games(deals[rows])}", partial(allow, turns))
            _strike_out(states, rows, self._checked(answer, len(rows)), is_lifted)
        return rows[is_lifted]

    def _checked(self, answer: object, rows: int) -> Flags:
        shape, who = (rows, len(self._rules.actions)), f"allow, for {self._agent},"
        try:
            given = as_array(answer)
        except (ValueError, RuntimeError):
            raise ValueError(f"{who} must give an array in shape {shape}, and gave {reprlib.repr(answer)}.") from None
        if given.shape != shape:
            found = "None" if answer is None else f"shape {given.shape}"
            raise ValueError(f"{who} must give booleans [row, action] in shape {shape}, and gave {found}.")
        if given.dtype.kind != "b" and not (given.dtype.kind in "iuf" and ((given == 0) | (given == 1)).all()):
            raise ValueError(f"{who} must give booleans, or zeros and ones, and gave other values of {given.dtype}.")
        return np.require(given, np.bool_, ["C", "A", "W"])
