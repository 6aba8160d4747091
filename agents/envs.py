"""The single-seat environments, by the game's name."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from agents.extras import require
from agents.games import rules_of
from agents.names import make_lineup
from tabletop.envs.single_seat import SeatGames, SingleSeatEnv
from tabletop.play.lineup import Lineup
from tabletop.sim.encoders import EncoderChoice
from tabletop.sim.rewards import RewardChoice

if TYPE_CHECKING:
    from agents.sb3.vec_env import SeatVecEnv


def single_seat_env(
    game: str,
    role: str | int | None = None,
    opponents: Any = "heuristic",
    *,
    encoder: EncoderChoice = "flat",
    reward: RewardChoice = None,
    on_illegal: str = "raise",
    render_mode: str | None = None,
    **options: Any,
) -> SingleSeatEnv:
    """A Gymnasium environment in which the learner has one seat.

    role: the learner's role, or its seat's number; by default a random seat in each game.
    opponents: an agent, or a mapping from roles or seats to agents. The key "table" (`heuristic`) fills the rest.
    on_illegal: "raise", or "random" to make a random legal move instead.
    """
    return SingleSeatEnv(
        SeatGames(_lineup(game, opponents, options), 1, role, encoder, reward), on_illegal, render_mode
    )


def vec_env(
    game: str,
    size: int,
    role: str | int | None = None,
    opponents: Any = "heuristic",
    *,
    seed: int | None = None,
    encoder: EncoderChoice = "flat",
    reward: RewardChoice = None,
    **options: Any,
) -> "SeatVecEnv":
    """`size` single-seat games as one SB3 `VecEnv`, stepped together in the engine."""
    require("train", "agents.vec_env")
    from agents.sb3.vec_env import SeatVecEnv  # imports torch

    return SeatVecEnv(SeatGames(_lineup(game, opponents, options), size, role, encoder, reward), seed)


def _lineup(game: str, opponents: Any, options: Mapping[str, Any]) -> Lineup:
    for name, advice in {"table": "opponents=", "seats": "opponents=", "seed": "reset(seed=)"}.items():
        if name in options:
            raise ValueError(f"A single-seat environment has no argument {name!r}: use {advice}.")
    seats = dict(opponents) if isinstance(opponents, Mapping) else {"table": opponents}
    table = seats.pop("table", "heuristic")
    return make_lineup(rules_of(game, **options), table, seats)
