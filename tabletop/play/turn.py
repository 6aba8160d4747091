"""What a bot is given when it must decide."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tabletop.core.engine import Mask
from tabletop.core.moves import Move
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import MAX_SEED
from tabletop.play.endings import GameEnd
from tabletop.play.remarks import Call, Speech, one_line, with_talk
from tabletop.sim.game import Game


def one_way_seed(*numbers: int) -> int:
    """A seed for users' code. The engine's own streams can be run backwards to the deal's seed, and a hash cannot."""
    text = " ".join(map(str, numbers))
    digest = hashlib.sha256(text.encode()).digest()
    return int.from_bytes(digest[:8]) & MAX_SEED


class Turn:
    """One seat's knowledge at one decision. Each part is computed when it is first read.

    It is built on a resampled game, so the true state is not in it. The one exception is the `oracle` encoder.

    Attributes:
        seat: The seat that is to move.
        rng: A random generator for this seat in this game. If a bot uses no other, a match is reproducible from its
            seed.
        earlier_games: In a series, how each earlier game ended for this seat. In its first game there are none.
        world: A complete game that is consistent with everything that the seat knows.
    """

    def __init__(
        self, game: Game, rng: np.random.Generator, talk: Sequence[Speech] = (), earlier_games: Sequence[GameEnd] = ()
    ) -> None:
        if game.current_seat is None:
            raise ValueError("The game is over, so it is nobody's turn.")
        self.seat = game.current_seat
        self.rng = rng
        self.earlier_games = tuple(earlier_games)
        self.words: str | None = None
        self.calls: list[Call] = []  # of a model, for the transcript
        self.stored_calls: Iterator[Call] | None = None  # to answer for a model, while a saved game is played again
        self._talk = tuple(talk)
        # Most bots read these two at every decision, and Python 3.11's `cached_property` takes a slow lock.
        self._view: Json | None = None
        self._legal_moves: list[Move] | None = None
        self.world = game.clone() if game.encoder.name == "oracle" else game.resample(self.seat, 0)

    @property
    def view(self) -> Json:
        """What the seat knows, as a dict that JSON can hold."""
        if self._view is None:
            self._view = self.world.view(self.seat)
        return self._view

    @cached_property
    def observation(self) -> Any:
        """What the seat knows, as encoded by the bot's encoder."""
        return self.world.observe(self.seat)

    @cached_property
    def mask(self) -> Mask:
        """One for each legal action, and zero for the others."""
        return self.world.action_mask(self.seat)

    @property
    def legal_moves(self) -> list[Move]:
        """The legal moves as text, each with its parts as attributes."""
        if self._legal_moves is None:
            self._legal_moves = self.world.legal_moves()
        return self._legal_moves

    @cached_property
    def legal_actions(self) -> list[int]:
        """The legal moves as integers."""
        return self.world.legal_actions()

    @cached_property
    def events(self) -> list[Json]:
        """The public events so far, with the private details that this seat saw, and what players have said."""
        return self.events_since(0)

    @property
    def event_count(self) -> int:
        """How many events the game has had. Talk does not count."""
        return self.world.event_count

    def events_since(self, start: int) -> list[Json]:
        """The events since `event_count` was `start`. Unlike `events`, this does not get slower as a game grows."""
        return with_talk(self.world.events(self.seat, start), start, self._talk)

    def say(self, words: str) -> None:
        """Speak to the table with this move. Python bots find it in their events."""
        self.words = one_line(str(words)) or None

    def resample(self, seed: int | None = None, *, beliefs: ArrayLike | None = None) -> Game:
        """A complete game that is consistent with everything that this seat knows.

        Args:
            seed: The seed of the new deal. By default it is drawn from `rng`.
            beliefs: Probabilities `[place, role]` for the hidden roles to follow, as in `Game.resample`.
        """
        if seed is None:
            seed = int(self.rng.integers(MAX_SEED))
        return self.world.resample(self.seat, seed, beliefs=beliefs)
