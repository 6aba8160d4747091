"""A game under some options, and the helpers with which tests look at its games."""

import hashlib
import json
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from tabletop.core.ruleset import Json, Ruleset
from tabletop.envs.aec import TableEnv
from tabletop.registry import GameSpec, game_spec
from tabletop.sim.batch import Batch
from tabletop.sim.encoders import EncoderChoice
from tabletop.sim.game import Game

_PLAYTHROUGH_SEED = 7


@dataclass(frozen=True)
class Variant:
    """One registered game under one set of options.

    Attributes:
        game: A game's name, or an env id.
        options: The game's own options.
    """

    game: str
    options: Json = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The options, in a form that suits a test's id or a file's name."""
        words = []
        for key, value in self.options.items():
            if value is True:
                words.append(key)
            elif value is not False:
                words.append(f"{key}_{value}")
        return "-".join(words) or "default"

    @property
    def spec(self) -> GameSpec:
        return game_spec(self.game)

    def rules(self) -> Ruleset:
        return self.spec.ruleset(**self.options)

    def new_game(self, seed: int, encoder: EncoderChoice = "flat") -> Game:
        return Game.deal(self.rules(), seed, encoder)

    def env(self, **more: object) -> TableEnv:
        """The AEC environment, with any more arguments, such as `render_mode`."""
        arguments: Json = {**self.options, **more}
        return self.spec.env(**arguments)

    def batch(self, size: int, seed: int, encoder: EncoderChoice = "flat") -> Batch:
        return Batch(self.rules(), size, seed, encoder)

    def moments(self, seeds: Iterable[int], every: int = 1, encoder: EncoderChoice = "flat") -> Iterator[Game]:
        """Play a random game for each seed. Yield it at about one decision in `every`, and at its end."""
        for seed in seeds:
            game = self.new_game(seed, encoder)
            rng = random.Random(seed)
            while not game.is_over:
                if rng.random() * every < 1:
                    yield game
                game.apply(rng.choice(game.legal_actions()))
            yield game


def playthrough(variant: Variant) -> str:
    """One seeded game as text: each move, with a digest of what its mover knew, and the table at both ends.

    Store it, and a test that compares with it notices any change of a rule or an encoding.
    """
    game = variant.new_game(_PLAYTHROUGH_SEED, encoder="history")
    rng = random.Random(_PLAYTHROUGH_SEED)
    lines = [game.render()]
    while game.current_seat is not None:
        seat = game.current_seat
        known = game.observe(seat).tobytes() + json.dumps([game.view(seat), game.legal_actions()]).encode()
        moves = game.legal_moves()
        move = moves[int(rng.random() * len(moves))]  # only `random()` is the same in every version of Python
        lines.append(f"{hashlib.sha256(known).hexdigest()[:6]} {seat}: {move}")
        game.apply(move)
    return "\n".join([*lines, "", game.render(), json.dumps(game.tallies(0)), ""])


def knowledge(game: Game, seat: int) -> Json:
    """All that a seat can learn about a game, by every route."""
    return {
        "flat": game.with_encoder("flat").observe(seat).tolist(),
        "history": game.with_encoder("history").observe(seat).tolist(),
        "memory": game.with_encoder("memory").observe(seat).tolist(),
        "guarded": game.with_encoder("guarded").observe(seat).tolist(),
        "view": game.view(seat),
        "mask": game.action_mask(seat).tolist(),
        "info": game.info(),
        "events": game.events(seat),
        "mover": game.current_seat,
    }


def assert_no_leak(game: Game, seat: int, seed: int, know: Callable[[Game, int], object] = knowledge) -> None:
    """Assert that dealing a seat's unknowns again changes nothing that `know` gives for that seat."""
    assert know(game.resample(seat, seed), seat) == know(game, seat)
