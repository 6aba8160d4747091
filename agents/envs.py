"""The single-seat environments, by the game's name, and their registration with Gymnasium."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import gymnasium
from gymnasium.vector import AutoresetMode
from numpy.typing import DTypeLike

from agents.extras import require
from agents.games import rules_of
from agents.names import make_lineup, warn_of_test_pool
from agents.restricting import bans_of
from tabletop.envs.single_seat import SeatGames, SingleSeatEnv
from tabletop.envs.vector import SeatVectorEnv
from tabletop.play.lineup import Lineup
from tabletop.registry import env_ids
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
    mask_in_info: bool = False,
    dtype: DTypeLike | None = None,
    allow: Any = None,
    **options: Any,
) -> SingleSeatEnv:
    """A Gymnasium environment in which the learner has one seat.

    role: the learner's role, or its seat's number; by default a random seat in each game.
    opponents: an agent, or a mapping from roles or seats to agents. The key "table" (`heuristic`) fills the rest.
    on_illegal: "raise", or "random" to make a random legal move instead.
    mask_in_info: put the mask in every `info["action_mask"]`, as `gymnasium.make` does.
    allow: a ban on the learner, as for `restrict`. Its masks leave the forbidden moves out.
    """
    games = SeatGames(_lineup(game, opponents, options), 1, role, encoder, reward, dtype, bans_of(allow))
    return SingleSeatEnv(games, on_illegal, render_mode, mask_in_info)


def vector_env(
    game: str,
    num_envs: int = 1,
    role: str | int | None = None,
    opponents: Any = "heuristic",
    *,
    encoder: EncoderChoice = "flat",
    reward: RewardChoice = None,
    dtype: DTypeLike | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = None,
    allow: Any = None,
    **options: Any,
) -> SeatVectorEnv:
    """`num_envs` single-seat games as one Gymnasium `VectorEnv`. This is what `gymnasium.make_vec` gives."""
    games = SeatGames(_lineup(game, opponents, options), num_envs, role, encoder, reward, dtype, bans_of(allow))
    return SeatVectorEnv(games, autoreset_mode, render_mode)


def vec_env(
    game: str,
    size: int,
    role: str | int | None = None,
    opponents: Any = "heuristic",
    *,
    seed: int | None = None,
    encoder: EncoderChoice = "flat",
    reward: RewardChoice = None,
    allow: Any = None,
    **options: Any,
) -> "SeatVecEnv":
    """`size` single-seat games as one SB3 `VecEnv`, stepped together in the engine."""
    require("train", "agents.vec_env")
    from agents.sb3.vec_env import SeatVecEnv  # imports torch

    return SeatVecEnv(
        SeatGames(_lineup(game, opponents, options), size, role, encoder, reward, bans=bans_of(allow)), seed
    )


def _lineup(game: str, opponents: Any, options: Mapping[str, Any]) -> Lineup:
    for name, advice in {"table": "opponents=", "seats": "opponents=", "seed": "reset(seed=)"}.items():
        if name in options:
            raise ValueError(f"A single-seat environment has no argument {name!r}: use {advice}.")
    seats = dict(opponents) if isinstance(opponents, Mapping) else {"table": opponents}
    table, rules = seats.pop("table", "heuristic"), rules_of(game, **options)
    warn_of_test_pool([table, *seats.values()], rules)
    return make_lineup(rules, table, seats)


def _registered_env(game: str, mask_in_info: bool = True, **arguments: Any) -> SingleSeatEnv:
    return single_seat_env(game, mask_in_info=mask_in_info, **arguments)


for _id in env_ids():
    gymnasium.register(
        _id, f"{__name__}:_registered_env", vector_entry_point=f"{__name__}:vector_env", kwargs={"game": _id}
    )
