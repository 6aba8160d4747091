"""The single-seat environments, by the game's name, and their registration with Gymnasium."""

import contextlib
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import gymnasium
from gymnasium.vector import AutoresetMode
from numpy.typing import DTypeLike

from agents.caveats import deal_with_learner, outside_training, warn_of_flaw, warn_outside_training
from agents.extras import require
from agents.games import rules_of
from agents.held_out import warn_of_test_pool
from agents.lineups import make_lineup
from agents.restricting import constraints_from
from tabletop.envs.seat_games import SeatGames
from tabletop.envs.single_seat import SingleSeatEnv
from tabletop.envs.vector import SeatVectorEnv
from tabletop.play.lineup import Lineup
from tabletop.play.places import PlaceChoice
from tabletop.registry import env_ids
from tabletop.sim.encoders import EncoderChoice
from tabletop.sim.rewards import RewardChoice

if TYPE_CHECKING:
    from agents.sb3.vec_env import SeatVecEnv

_ARGUMENTS_OF_A_MATCH = {"table": "opponents=", "seats": "opponents=", "seed": "reset(seed=)"}  # and what to use


def single_seat_env(
    game: str,
    role: PlaceChoice | None = None,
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

    Args:
        game: A game's name, or an env id.
        role: The learner's role, side or seat number. If that covers several seats, the learner takes one at random. By
            default it takes any seat.
        opponents: An agent, or a mapping like a match's `seats`. In a mapping, the key "table" fills the
            other seats, with `heuristic` by default.
        encoder: A built-in encoder's name, or your own pair of a function and a space.
        reward: A shaping reward to add to the game's own: a name, or a function of the tallies.
        on_illegal: "raise", or "random" to make a random legal move instead.
        render_mode: "ansi", "rgb_array" or "human".
        mask_in_info: Put the mask in every `info["action_mask"]`, as `gymnasium.make` does.
        dtype: "uint8" for compact observations.
        allow: An action constraint on the learner, as for `restrict`. The masks leave the forbidden moves out.
        **options: The game's own options, such as `players`.

    Example:
        >>> env = agents.single_seat_env("bang", role="renegade", players=5)
        >>> observation, info = env.reset(seed=0)
    """
    lineup = _lineup(game, role, opponents, options)
    games = SeatGames(lineup, 1, role, encoder, reward, dtype, constraints_from(allow))
    return SingleSeatEnv(games, on_illegal, render_mode, mask_in_info)


def vector_env(
    game: str,
    num_envs: int = 1,
    role: PlaceChoice | None = None,
    opponents: Any = "heuristic",
    *,
    encoder: EncoderChoice = "flat",
    reward: RewardChoice = None,
    dtype: DTypeLike | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    allow: Any = None,
    **options: Any,
) -> SeatVectorEnv:
    """Many single-seat games as one Gymnasium `VectorEnv`. This is what `gymnasium.make_vec` gives.

    Args:
        num_envs: The number of games.
        autoreset_mode: When a finished game is dealt again, as Gymnasium defines it.
        render_mode: "ansi" or "rgb_array". With "_list" added, `render` gives each game's frames since the last call.
        max_episode_steps: Truncate an episode after this many of the learner's steps.

    The other arguments are those of `single_seat_env`.
    """
    lineup = _lineup(game, role, opponents, options)
    games = SeatGames(lineup, num_envs, role, encoder, reward, dtype, constraints_from(allow))
    return SeatVectorEnv(games, autoreset_mode, render_mode, max_episode_steps)


def vec_env(
    game: str,
    size: int,
    role: PlaceChoice | None = None,
    opponents: Any = "heuristic",
    *,
    seed: int | None = None,
    encoder: EncoderChoice = "flat",
    reward: RewardChoice = None,
    allow: Any = None,
    **options: Any,
) -> "SeatVecEnv":
    """Many single-seat games as one Stable-Baselines3 `VecEnv`, stepped together in the engine.

    Args:
        size: The number of games.
        seed: The seed of the sequence of deals.

    The other arguments are those of `single_seat_env`.
    """
    require("train", "agents.vec_env")
    from agents.sb3.vec_env import SeatVecEnv  # imports torch

    lineup = _lineup(game, role, opponents, options)
    games = SeatGames(lineup, size, role, encoder, reward, constraints=constraints_from(allow))
    return SeatVecEnv(games, seed)


def _lineup(game: str, role: PlaceChoice | None, opponents: Any, options: Mapping[str, Any]) -> Lineup:
    for name, advice in _ARGUMENTS_OF_A_MATCH.items():
        if name in options:
            raise ValueError(f"A single-seat environment has no argument {name!r}: use {advice}.")
    rules = rules_of(game, **options)
    seats = dict(opponents) if isinstance(opponents, Mapping) else {"table": opponents}
    table = seats.pop("table", "heuristic")
    warn_of_test_pool([table, *seats.values()], rules)
    warn_of_flaw(rules)
    lineup = make_lineup(rules, table, seats)
    warn_outside_training(outside_training(lineup, table, seats, partial(deal_with_learner, role)))
    return lineup


def _registered_env(game: str, mask_in_info: bool = True, **arguments: Any) -> SingleSeatEnv:
    return single_seat_env(game, mask_in_info=mask_in_info, **arguments)


# `gymnasium.make` looks for the render modes on the entry point, and adds their `_list` forms.
_registered_env.metadata = SingleSeatEnv.metadata  # type: ignore[attr-defined]

for _env_id in env_ids():
    with contextlib.suppress(gymnasium.error.Error):  # a malformed id is reported when its game is asked for
        gymnasium.register(
            _env_id,
            entry_point=f"{__name__}:_registered_env",
            vector_entry_point=f"{__name__}:vector_env",
            kwargs={"game": _env_id},
        )
