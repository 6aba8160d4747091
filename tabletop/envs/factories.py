"""The public functions that every game's package has, and its registration with PettingZoo."""

import os
from collections.abc import Mapping
from typing import Any

import pettingzoo
from numpy.typing import DTypeLike

from tabletop.envs.aec import TableEnv
from tabletop.sim.batch import Batch
from tabletop.sim.encoders import EncoderChoice
from tabletop.sim.game import Game


class Factories:
    def __init__(self, raw_env: type[TableEnv]) -> None:
        self._raw_env = raw_env
        self._ruleset = raw_env.ruleset
        pettingzoo.register("aec", self._ruleset.env_id, raw_env)

    def env(self, **options: Any) -> TableEnv:
        """The PettingZoo AEC environment. It takes the game's options, `render_mode`, `encoder` and `reward`."""
        return self._raw_env(**options)

    def new_game(self, seed: int | None = None, *, encoder: EncoderChoice = "flat", **options: Any) -> Game:
        """Deal a game. The same seed and actions give the same game on any machine."""
        return Game.deal(self._ruleset(**options), seed, encoder)

    def from_position(
        self,
        position: Mapping[str, Any] | str | os.PathLike[str],
        seed: int | None = 0,
        *,
        encoder: EncoderChoice = "flat",
    ) -> Game:
        """Start a game from a position, or its JSON file. The seed decides whatever the position leaves open."""
        return Game.from_position(self._ruleset, position, seed, encoder)

    def batch(
        self,
        size: int,
        seed: int | None = None,
        *,
        encoder: EncoderChoice = "flat",
        threads: int = 1,
        dtype: DTypeLike | None = None,
        **options: Any,
    ) -> Batch:
        """Many games, stepped in one call. With `dtype="uint8"` the observations are whole numbers."""
        return Batch(self._ruleset(**options), size, seed, encoder, threads, dtype)
