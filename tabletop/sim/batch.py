"""Many games, stepped in one call."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tabletop.core.engine import Ints, deal_seeds, first_illegal, sample_actions
from tabletop.core.rng import RANDOM_PLAY_STREAM, Rng, seed_stream
from tabletop.core.ruleset import Ruleset
from tabletop.core.state import NO_SEAT
from tabletop.inputs.checks import valid_seed, whole_number
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs, from_bytes
from tabletop.jit.threads import MAX_THREADS, in_slices
from tabletop.sim.encoders import EncoderChoice, make_encoder
from tabletop.sim.game import Game, game_at
from tabletop.sim.starts import Positions

MAX_GAMES = 1_000_000

_MOST_DEALS_WITHOUT_A_MOVE = 1000  # in a row
_STRUCT_ARRAYS = ("states", "final_states")
_NO_OBSERVATIONS = np.empty((0, 0), np.float32)  # for the compiled loop, when a custom encoder observes


@kernel
def _seed_samplers(rngs: Structs, seeds: Ints) -> None:
    for row in range(len(rngs)):
        seed_stream(rngs[row], seeds[row], RANDOM_PLAY_STREAM)


def checked_actions(rules: Ruleset, states: Structs, rows: Ints, actions: ArrayLike) -> Ints:
    """Check that there is one legal action for each of these games.

    Args:
        rules: The games' rules.
        states: An array of games.
        rows: The indices in `states` of the games that are to move.
        actions: An integer for each of `rows`.

    Returns:
        The actions as an `int64` array that kernels can read.

    Raises:
        ValueError: If their shape or type is wrong, or one of them is illegal.
    """
    try:
        given = np.asarray(actions)
    except ValueError:
        raise ValueError(f"Expected one action for each game, in shape {rows.shape}, but got uneven lists.") from None
    if given.shape != rows.shape:
        raise ValueError(f"Expected one action for each game, in shape {rows.shape}, but got shape {given.shape}.")
    if given.dtype.kind not in "iu":
        raise ValueError(f"Actions must be integers, not {given.dtype}.")
    checked = given.astype(np.int64)  # a copy, so it is contiguous, aligned and writable
    index = first_illegal(states, rows, checked)
    if index >= 0:
        row = int(rows[index])
        refusal = game_at(rules, states, row).refusal(int(given[index]))
        raise ValueError(f"Game {row}: {refusal}")
    return checked


class Batch:
    """Many games side by side, stepped in one compiled call. Get one from a game's `batch` function.

    Row `i` plays games `i`, `i + size`, ... of the seed's series. Results never depend on the number of threads.

    Args:
        rules: The rules of every game.
        size: The number of games.
        seed: The seed of the sequence of games. By default it is random.
        encoder: The name of a built-in encoder, or a `CustomEncoder`.
        threads: The number of threads that share a step.
        dtype: The observations' type: `float32` by default, or `uint8` for compact ones.
        positions: Game `k` starts from position `k` modulo their number. By default the games are dealt.

    Attributes:
        observations: What each game's current player sees, indexed by game.
        masks: The current players' action masks, indexed `[game, action]`.
        seats: The seat that is to move in each game.
        states: The games' structs, with all their secrets.

    These arrays, and those that `step` returns, are overwritten by the next step. Copy what you keep.

    Example:
        >>> batch = bang_env.batch(1024, seed=0, players=5)
        >>> rewards, done = batch.step(batch.sample())
        >>> rewards.shape
        (1024, 5)
    """

    def __init__(
        self,
        rules: Ruleset,
        size: int,
        seed: int | None = None,
        encoder: EncoderChoice = "flat",
        threads: int = 1,
        dtype: DTypeLike | None = None,
        positions: Positions | None = None,
    ) -> None:
        self.rules = rules
        self.size = whole_number("size", size, 1, MAX_GAMES)
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)
        self.encoder = make_encoder(rules, encoder, dtype)
        self.states = np.zeros(self.size, rules.state_type.DTYPE)
        self.final_states = np.zeros(self.size, rules.state_type.DTYPE)
        self.observations, self.masks = self.encoder.buffers(self.size)
        self._encoder_choice = encoder
        self._positions = positions
        self._seed = valid_seed(seed)
        self._rows = np.arange(self.size, dtype=np.int64)
        self._numbers = self._rows.copy()  # each game's number in the seed's series
        self._rewards = np.zeros((self.size, rules.players), np.float32)
        self._done = np.zeros(self.size, np.bool_)
        self._samplers = Rng.array(self.size)
        _seed_samplers(self._samplers, self.seeds)
        if positions is None:
            rules.engine.start_many(self.states, self._rows, rules.blank, self.seeds)
        else:
            self._start_from(positions, self._rows)
        self.seats: Ints = self.states["mover"].astype(np.int64)
        self._observe()

    def __len__(self) -> int:
        return self.size

    @property
    def seeds(self) -> Ints:
        """The seed with which `new_game` deals each game now in play."""
        return deal_seeds(self._seed, self._numbers)

    @property
    def roles(self) -> NDArray[np.int8]:
        """The true roles `[game, seat]`, as indices into `role_names`, in a new array. They are secrets.

        Where a role is chosen each round, it is this round's, and -1 until the seat has chosen.
        """
        return self.rules.current_roles(self.states).copy()

    @property
    def role_names(self) -> list[str]:
        """The names of the numbers in `roles`."""
        return self.rules.all_role_names

    @property
    def positions(self) -> Ints | None:
        """The index of the position from which each game in play started, or `None` if the games are dealt."""
        return None if self._positions is None else self._positions.indices(self._numbers)

    @property
    def scale(self) -> NDArray[np.float32]:
        """The factors that turn compact observations into floats. `observations * scale` equals the default exactly."""
        if self.encoder.scale is None:
            return np.ones(self.observations.shape[1:], np.float32)
        return self.encoder.scale.copy()

    def step(self, actions: ArrayLike) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Make one action in every game. A game that ends is replaced by a new one at once.

        Args:
            actions: An integer for each game.

        Returns:
            `rewards[game, seat]`, which is zero until a game ends, and `done[game]`.

        Raises:
            ValueError: If any action is illegal. No game changes then.
        """
        checked = checked_actions(self.rules, self.states, self._rows, actions)
        is_compiled = self.encoder.is_compiled

        def step_part(part: slice) -> None:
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
                self.observations[part] if is_compiled else _NO_OBSERVATIONS,
                self.masks[part],
            )

        in_slices(step_part, self.size, self.threads)
        if self._positions is not None and self._done.any():
            self._restart_finished(self._positions)
        if not is_compiled:
            self._observe()
        return self._rewards, self._done

    def observe(self, encoder: EncoderChoice, dtype: DTypeLike | None = None) -> NDArray[Any]:
        """What each game's current player sees through another encoder, such as "oracle" for a critic. It is a new
        array.

        Args:
            encoder: The name of a built-in encoder, or a `CustomEncoder`.
            dtype: `float32` by default, or `uint8` for compact observations.
        """
        movers = self.states["mover"].astype(np.int64)
        observations, _ = make_encoder(self.rules, encoder, dtype).many(self.states, self._rows, movers)
        return observations

    def sample(self) -> Ints:
        """A uniformly random legal action for each game. It draws nothing from the games' own streams."""
        actions = np.empty(self.size, np.int64)
        sample_actions(self.states, self._samplers, actions)
        return actions

    def game(self, row: int) -> Game:
        """A copy of the game in play in this row. It has only its last 128 events."""
        return game_at(self.rules, self.states, self._checked_row(row), self._encoder_choice)

    def final_game(self, row: int) -> Game:
        """A copy of the game that the last step finished in this row. It has only its last 128 events.

        Raises:
            ValueError: If the last step did not finish a game in this row.
        """
        row = self._checked_row(row)
        if not self._done[row]:
            raise ValueError(f"The last step did not finish game {row}.")
        return game_at(self.rules, self.final_states, row, self._encoder_choice)

    def _checked_row(self, row: int) -> int:
        return whole_number("row", row, 0, self.size - 1)

    def _restart_finished(self, positions: Positions) -> None:
        """Replace the games that the compiled step has just dealt, since it knows nothing of positions."""
        rows = np.flatnonzero(self._done)
        self._start_from(positions, rows)
        self.seats[rows] = self.states["mover"][rows]
        if self.encoder.is_compiled:
            self.observations[rows], self.masks[rows] = self.encoder.many(self.states, rows, self.seats[rows])

    def _start_from(self, positions: Positions, rows: Ints) -> None:
        """Start these rows' games. One that ends before anybody moves, by a Dynamite say, gives way to the next."""
        for _ in range(_MOST_DEALS_WITHOUT_A_MOVE):
            numbers = self._numbers[rows]
            seeds = deal_seeds(self._seed, numbers)
            self.rules.engine.start_each(self.states, rows, positions.states(numbers, seeds), seeds)
            is_over = self.states["mover"][rows] == NO_SEAT
            if not is_over.any():
                return
            rows = rows[is_over]
            self._numbers[rows] += self.size
        index = positions.indices(int(numbers[is_over][0]))
        raise ValueError(f"Position {index} ends before anybody has a move to make, so a batch cannot play it.")

    def _observe(self) -> None:
        self.encoder.fill(self.states, self._rows, self.seats, self.observations, self.masks)

    def __getstate__(self) -> dict[str, Any]:
        """Structs are pickled as bytes, and get their dtype back from the rules."""
        fields = self.__dict__.copy()
        for name in _STRUCT_ARRAYS:
            fields[name] = fields[name].tobytes()
        return fields

    def __setstate__(self, fields: dict[str, Any]) -> None:
        self.__dict__.update(fields)
        for name in _STRUCT_ARRAYS:
            setattr(self, name, from_bytes(fields[name], self.rules.state_type.DTYPE))
