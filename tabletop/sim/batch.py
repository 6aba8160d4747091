"""Many games, stepped in one call."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tabletop.core.engine import Ints, deal_seeds, first_illegal, sample_actions
from tabletop.core.rng import Rng, seed_stream
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.checks import valid_seed, whole_number
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs, from_bytes
from tabletop.jit.threads import MAX_THREADS, in_slices
from tabletop.sim.encoders import EncoderChoice, make_encoder
from tabletop.sim.game import Game, game_at

MAX_GAMES = 1_000_000
_SAMPLING_STREAM = 1


@kernel
def _seed_samplers(rngs: Structs, seeds: Ints) -> None:
    for row in range(len(rngs)):
        seed_stream(rngs[row], seeds[row], _SAMPLING_STREAM)


def checked_actions(rules: Ruleset, states: Structs, rows: Ints, actions: ArrayLike) -> Ints:
    """One legal action for each of these games, or a `ValueError`."""
    try:
        given = np.asarray(actions)
    except ValueError:
        raise ValueError(f"Expected one action a game, in shape {rows.shape}, but got uneven lists.") from None
    if given.shape != rows.shape:
        raise ValueError(f"Expected one action a game, in shape {rows.shape}, but got shape {given.shape}.")
    if given.dtype.kind not in "iu":
        raise ValueError(f"Actions must be integers, not {given.dtype}.")
    checked = np.require(given, np.int64, ["C", "A", "W"])
    index = first_illegal(states, rows, checked)
    if index >= 0:
        row = int(rows[index])
        raise ValueError(f"Game {row}: {game_at(rules, states, row).refusal(int(given[index]))}")
    return checked


class Batch:
    """`size` games side by side. Row `i` plays games `i`, `i + size`, ... of the seed's series.

    `observations`, `masks` and `seats` are those of each game's mover. They, and the arrays that `step` returns, are
    reused: copy what you keep.
    """

    def __init__(
        self,
        rules: Ruleset,
        size: int,
        seed: int | None = None,
        encoder: EncoderChoice = "flat",
        threads: int = 1,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.rules = rules
        self.size = whole_number("size", size, 1, MAX_GAMES)
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)
        self.encoder = make_encoder(rules, encoder, dtype)
        self.states = np.zeros(self.size, rules.state_type.DTYPE)
        self.final_states = np.zeros(self.size, rules.state_type.DTYPE)
        self.observations, self.masks = self.encoder.buffers(self.size)
        self._encoder_choice = encoder
        self._seed = valid_seed(seed)
        self._rows = np.arange(self.size, dtype=np.int64)
        self._numbers = self._rows.copy()
        self._rewards = np.zeros((self.size, rules.players), np.float32)
        self._done = np.zeros(self.size, np.bool_)
        self._samplers = Rng.array(self.size)
        _seed_samplers(self._samplers, self.seeds)
        rules.engine.start_many(self.states, self._rows, rules.blank, self.seeds)
        self.seats: Ints = self.states["mover"].astype(np.int64)
        self._observe()

    def __len__(self) -> int:
        return self.size

    @property
    def seeds(self) -> Ints:
        """The seed with which `new_game` deals each game now in play."""
        return deal_seeds(self._seed, self._numbers)

    @property
    def scale(self) -> NDArray[np.float32]:
        """`observations * scale` is exactly what a batch of floats holds."""
        return (
            np.ones(self.observations.shape[1:], np.float32)
            if self.encoder.scale is None
            else self.encoder.scale.copy()
        )

    def step(self, actions: ArrayLike) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Make one action in every game, and give `rewards[game, seat]` and `done[game]`.

        A finished game starts again by itself. If any action is illegal, no game changes.
        """
        checked = checked_actions(self.rules, self.states, self._rows, actions)

        def work(part: slice) -> None:
            self.rules.engine.step_batch(
                self.states[part],
                checked[part],
                self.rules.blank,
                self._seed,
                self._numbers[part],
                self.size,
                self.final_states[part],
                self._rewards[part],
                self._done[part],
                self.seats[part],
                self.encoder.spans,
                self.observations[part] if len(self.encoder.spans) else _UNUSED,
                self.masks[part],
            )

        in_slices(work, self.size, self.threads)
        if not len(self.encoder.spans):
            self._observe()
        return self._rewards, self._done

    def sample(self) -> Ints:
        """A uniformly random legal action for each game. It draws nothing from the games' own streams."""
        actions = np.empty(self.size, np.int64)
        sample_actions(self.states, self._samplers, actions)
        return actions

    def game(self, row: int) -> Game:
        """A copy of one game in play."""
        return game_at(self.rules, self.states, whole_number("row", row, 0, self.size - 1), self._encoder_choice)

    def final_game(self, row: int) -> Game:
        """A copy of the game that the last step finished in this row."""
        if not self._done[whole_number("row", row, 0, self.size - 1)]:
            raise ValueError(f"The last step did not finish game {row}.")
        return game_at(self.rules, self.final_states, row, self._encoder_choice)

    def _observe(self) -> None:
        self.encoder.fill(self.states, self._rows, self.seats, self.observations, self.masks)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {name: getattr(self, name).tobytes() for name in ("states", "final_states")}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        dtype = fields["rules"].state_type.DTYPE
        vars(self).update(fields, **{name: from_bytes(fields[name], dtype) for name in ("states", "final_states")})


_UNUSED = np.empty((0, 0), np.float32)
