"""What agents are told when a game is over."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabletop.core.engine import Ints
from tabletop.core.ruleset import Json
from tabletop.jit.structs import Structs
from tabletop.play.turns import Slots
from tabletop.sim.encoders import Encoder


@dataclass(frozen=True)
class GameEnd:
    """How a game ended for one seat. A bot's `on_game_end` is given this.

    Attributes:
        seat: The bot's seat.
        reward: The game's own reward for it.
        won: Whether it is among the winners.
        outcome: How the game ended, such as "law".
        winners: The seats that won.
        roles: The name of every seat's true role, or None for one that has none. Where roles change, it is the last.
        view: What the seat knew at the end.
        events: All that it saw and heard, up to the end.
        game_in_series: The game's number within its series, from 0.
    """

    seat: int
    reward: float
    won: bool
    outcome: str
    winners: list[int]
    roles: list[str | None]
    view: Json = field(repr=False)
    events: list[Json] = field(repr=False)
    game_in_series: int


@dataclass(frozen=True)
class GameEnds:
    """How games ended for many seats, with one row for each. A batched agent's `on_games_end` is given this.

    Attributes:
        slots: Each seat's slot, as in `Turns`. A seat that never had a choice has one too.
        seats: The seat's number in its game.
        rewards: The game's own reward for it.
        won: Whether it is among the winners.
        roles: By row and seat, the true role as an index, or -1 for none.
        observations: What it knew at the end, through the agent's encoder.
        games_in_series: The game's number within its series, from 0.
    """

    slots: Ints
    seats: Ints
    rewards: NDArray[np.float64]
    won: NDArray[np.bool_]
    roles: NDArray[np.int8]
    observations: NDArray[Any]
    games_in_series: Ints

    def __len__(self) -> int:
        return len(self.slots)


def game_ends(encoder: Encoder, slots: Slots, states: Structs, rows: Ints, seats: Ints) -> GameEnds:
    """How the games at these tables ended for these seats. As in `Turns`, they come in the order of their slots."""
    order = slots.numbers[rows, seats].argsort()
    rows = rows[order]
    seats = seats[order]
    observations, _ = encoder.many(states, rows, seats)
    return GameEnds(
        slots=slots.numbers[rows, seats],
        seats=seats,
        rewards=states["returns"][rows, seats],
        won=states["win_shares"][rows, seats] > encoder.rules.losing_share,
        roles=encoder.rules.current_roles(states)[rows],
        observations=observations,
        games_in_series=slots.games_in_series[rows],
    )
