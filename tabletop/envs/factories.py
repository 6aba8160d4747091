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
from tabletop.sim.starts import Positions


class Factories:
    """A game's `env`, `new_game`, `from_position` and `batch`. Making this also registers the env with PettingZoo.

    Args:
        raw_env: The game's environment class.
    """

    def __init__(self, raw_env: type[TableEnv]) -> None:
        self._raw_env = raw_env
        self._ruleset = raw_env.ruleset
        pettingzoo.register("aec", self._ruleset.env_id, raw_env)

    def env(self, **options: Any) -> TableEnv:
        """Make the PettingZoo AEC environment.

        Args:
            **options: The game's options, such as `players`, and `TableEnv`'s `render_mode`, `encoder` and `reward`.

        Raises:
            ValueError: If an option is unknown or invalid.

        Example:
            >>> env = bang_env.env(players=5, encoder="memory")
            >>> env.reset(seed=0)
            >>> observation, reward, terminated, truncated, info = env.last()
        """
        return self._raw_env(**options)

    def new_game(self, seed: int | None = None, *, encoder: EncoderChoice = "flat", **options: Any) -> Game:
        """Deal a game.

        Args:
            seed: The same seed and actions give the same game on any machine. By default it is random.
            encoder: What `Game.observe` uses: "flat", "memory", "guarded", "history", "oracle", or a `CustomEncoder`.
            **options: The game's options, such as `players`.

        Raises:
            ValueError: If an option is unknown or invalid.

        Example:
            >>> game = million_env.new_game(seed=0, players=4)
            >>> game.legal_moves()
            ['choose brute', 'choose driver', 'choose crook']
            >>> game.apply("choose driver")
        """
        self._raw_env.warn_of_flaw()
        return Game.deal(self._ruleset(**options), seed, encoder)

    def from_position(
        self,
        position: Mapping[str, Any] | str | os.PathLike[str],
        seed: int | None = 0,
        *,
        encoder: EncoderChoice = "flat",
    ) -> Game:
        """Start a game from a position.

        Args:
            position: A mapping in the form that `Game.snapshot` returns, or the path of a JSON file with one. It holds
                its own options. Each game's page in the docs says which keys may be left out.
            seed: The seed of whatever the position leaves open. With `None` it is random.
            encoder: What `Game.observe` uses: "flat", "memory", "guarded", "history", "oracle", or a `CustomEncoder`.

        Raises:
            ValueError: If the position is malformed or impossible.

        Example:
            >>> game = million_env.from_position({"round": 8, "players": [{"cash": 19}, {}, {}, {}]})
            >>> game.view(0)["players"][0]["cash"]
            19
        """
        self._raw_env.warn_of_flaw()
        return Game.from_position(self._ruleset, position, seed, encoder)

    def batch(
        self,
        size: int,
        seed: int | None = None,
        *,
        encoder: EncoderChoice = "flat",
        threads: int = 1,
        dtype: DTypeLike | None = None,
        positions: object = None,
        **options: Any,
    ) -> Batch:
        """Deal many games, which are stepped in one call.

        Args:
            size: The number of games.
            seed: The seed of the sequence of games. By default it is random.
            encoder: "flat", "memory", "guarded", "history", "oracle", or a `CustomEncoder`.
            threads: The number of threads that share a step. Results do not depend on it.
            dtype: The observations' type. With "uint8" they are compact: whole numbers, which `Batch.scale` turns
                into the default `float32`.
            positions: A position, the path of one, or a list of either. Game `k` starts from position `k` modulo
                their number, as in a match. They must share their size and options, which take precedence.
            **options: The game's options, such as `players`.

        Raises:
            ValueError: If an argument, an option or a position is invalid.

        Example:
            >>> batch = bang_env.batch(1024, seed=0, players=5)
            >>> rewards, done = batch.step(batch.sample())
        """
        self._raw_env.warn_of_flaw()
        if positions is None:
            return Batch(self._ruleset(**options), size, seed, encoder, threads, dtype)
        starts = Positions(self._ruleset, positions, options)
        return Batch(starts.rules, size, seed, encoder, threads, dtype, starts)
