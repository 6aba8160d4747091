"""The soak: random games of every game under random options, with the invariants checked after every decision."""

import itertools
import math
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agents.games import rules_of
from experiments.workers import Workers
from tabletop.core.engine import deal_seeds
from tabletop.core.invariants import InvariantChecker, Violation
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import valid_seed, whole_number
from tabletop.jit.structs import Structs
from tabletop.registry import game_spec, spec_of, working_games
from tabletop.sim.batch import Batch

MAX_GAMES = 10**12
GAMES_PER_PART = 1000  # all the games of a part share one draw of the options


class BrokenInvariant(AssertionError):
    """A fault in the rules. Its message is a program that plays the game again."""

    def __init__(self, game: str, options: Json, violation: Violation) -> None:
        super().__init__(game, options, violation)  # so that it can be pickled in a worker
        self.game = game
        self.options = options
        self.violation = violation

    def __str__(self) -> str:
        invariant, seed, decisions = self.violation
        return (
            f"{self.game} breaks {invariant} after {decisions} decisions. To see it:\n"
            f"    from {rules_of.__module__} import rules_of\n"
            f"    from {Batch.__module__} import Batch\n"
            f"    batch = Batch(rules_of({self.game!r}, **{self.options}), 1, seed={seed})\n"
            f"    for _ in range({decisions}): batch.step(batch.sample())"
        )


@dataclass
class Totals:
    """How much of one game the soak has played."""

    games: int = 0
    option_draws: int = 0
    decisions: int = 0
    cpu_seconds: float = 0.0  # over all workers


class _PlayedPart(NamedTuple):
    game: str
    games: int
    decisions: int
    cpu_seconds: float


def soak(
    games: int, seed: int = 0, workers: int = 1, advance: Callable[[int], None] | None = None
) -> dict[str, Totals]:
    """Play random games of every registered game that has invariants.

    Args:
        games: How many to play in all.
        seed: Decides the options, the deals and the moves.
        workers: The number of processes.
        advance: Called with the number of games in each finished part, for a progress bar.

    Returns:
        The totals by the game's name.

    Raises:
        BrokenInvariant: At the first fault.
    """
    games = whole_number("games", games, 1, MAX_GAMES)
    seed = valid_seed(seed)
    names = [name for name in working_games() if game_spec(name).invariants]
    jobs = ((name, numbers, seed) for name, numbers in _parts(names, games))

    totals = {name: Totals() for name in names}
    for part in Workers(workers).map(_play_part, jobs):
        total = totals[part.game]
        total.games += part.games
        total.option_draws += 1
        total.decisions += part.decisions
        total.cpu_seconds += part.cpu_seconds
        if advance:
            advance(part.games)
    return totals


def checker_of(rules: Ruleset, start: Structs | None = None) -> InvariantChecker:
    """The checker of a game's invariants.

    Args:
        rules: The game and its options.
        start: The position that the checked games begin from. By default they are dealt.
    """
    spec = spec_of(rules)
    if spec.invariants is None:
        raise spec.lacks("invariants", "The soak")
    if start is None:
        start = rules.blank
    return InvariantChecker(rules.engine, spec.invariants, start, len(rules.actions))


def random_options(game: str, rng: random.Random) -> Json:
    """Draw a valid set of options. A game that has no way to draw them keeps its defaults."""
    draw = game_spec(game).random_options
    return {} if draw is None else draw(rng)


def _parts(names: list[str], games: int) -> Iterator[tuple[str, range]]:
    """Cut the game numbers into parts, and give the parts to the named games in turn."""
    size = min(GAMES_PER_PART, math.ceil(games / len(names)))
    for name, first in zip(itertools.cycle(names), range(0, games, size)):
        yield name, range(first, min(first + size, games))


def _play_part(game: str, numbers: range, seed: int) -> _PlayedPart:
    started = time.process_time()
    seeds = deal_seeds(seed, np.array(numbers, np.int64))
    options = random_options(game, random.Random(int(seeds[0])))
    decisions, violation = checker_of(rules_of(game, **options)).play(seeds)
    if violation:
        raise BrokenInvariant(game, options, violation)
    return _PlayedPart(game, len(seeds), decisions, time.process_time() - started)
