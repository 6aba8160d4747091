"""The soak: random games of every game under random options, with the invariants checked after every decision."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from agents.games import rules_of
from experiments.workers import Workers
from tabletop.core.engine import deal_seeds
from tabletop.core.invariants import InvariantChecker, Violation
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import valid_seed, whole_number
from tabletop.jit.structs import Structs
from tabletop.registry import game_names, game_spec, spec_of

MAX_GAMES = 10**12
GAMES_A_PART = 1000  # under one draw of the options


class BrokenInvariant(AssertionError):
    """A fault in the rules. Its message says how to play the game again."""

    def __init__(self, game: str, options: Json, violation: Violation) -> None:
        super().__init__(game, options, violation)
        self.game, self.options, self.violation = game, options, violation

    def __str__(self) -> str:
        invariant, seed, decisions = self.violation
        return (
            f"{self.game} breaks {invariant} after {decisions} decisions. To see it:\n"
            f"    batch = {self.game}_env.batch(1, seed={seed}, **{self.options})\n"
            f"    for _ in range({decisions}): batch.step(batch.sample())"
        )


@dataclass
class Totals:
    games: int = 0
    option_draws: int = 0
    decisions: int = 0
    seconds: float = 0.0  # of the processor, over all workers


def checker_of(rules: Ruleset, start: Structs | None = None) -> InvariantChecker:
    """The invariants of games that are dealt under `rules`, or that go on from the position `start`."""
    spec = spec_of(rules)
    if spec.invariants is None:
        raise spec.lacks("invariants", "The soak")
    return InvariantChecker(rules.engine, spec.invariants, rules.blank if start is None else start, len(rules.actions))


def random_options(game: str, rng: random.Random) -> Json:
    """A game that cannot draw options is soaked under its defaults."""
    draw = game_spec(game).random_options
    return {} if draw is None else draw(rng)


def soak(
    games: int, seed: int = 0, workers: int = 1, advance: Callable[[int], None] | None = None
) -> dict[str, Totals]:
    """Share `games` out among all the games, and give each one's totals. A fault raises `BrokenInvariant`."""
    games, seed, names = (
        whole_number("games", games, 1, MAX_GAMES),
        valid_seed(seed),
        [name for name in game_names() if game_spec(name).invariants],
    )
    size = min(GAMES_A_PART, -(-games // len(names)))
    parts = (
        (names[first // size % len(names)], seed, first, min(first + size, games)) for first in range(0, games, size)
    )
    totals = {name: Totals() for name in names}
    for name, played, decisions, seconds in Workers(workers).map(_play_part, parts):
        total = totals[name]
        total.games += played
        total.option_draws += 1
        total.decisions += decisions
        total.seconds += seconds
        if advance:
            advance(played)
    return totals


def _play_part(game: str, seed: int, first: int, end: int) -> tuple[str, int, int, float]:
    began = time.process_time()
    seeds = deal_seeds(seed, np.arange(first, end, dtype=np.int64))
    options = random_options(game, random.Random(int(seeds[0])))
    decisions, violation = checker_of(rules_of(game, **options)).play(seeds)
    if violation:
        raise BrokenInvariant(game, options, violation)
    return game, len(seeds), decisions, time.process_time() - began
