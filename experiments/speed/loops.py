"""The loops that are timed. Each maker sets up once, and gives a function that does a short burst of work."""

import itertools
import random
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from threadpoolctl import ThreadpoolController

import agents
from agents.network.arithmetic import masked_softmax, sample
from agents.network.files import save_policy
from experiments.evaluation.matches import match
from tabletop.core.engine import deal_seeds
from tabletop.core.rng import Rng
from tabletop.core.ruleset import Ruleset
from tabletop.jit.threads import in_slices
from tabletop.play.turn import Turn
from tabletop.sim.batch import Batch
from tabletop.sim.game import Game

Burst: TypeAlias = Callable[[], int | Callable[[], int]]
"""Gives the number of decisions that it made, or a function that counts them once the clock has stopped."""

BATCH = 1024
VEC_ENV = 256


def aec_loop(env: Any) -> Burst:
    """The usual PettingZoo loop, for us and the peer alike. Seeded once, since reseeding slows the peer."""
    env.reset(seed=0)
    rng = random.Random(0)

    def burst() -> int:
        decisions = 0
        for _ in range(20):
            env.reset()
            for _ in env.agent_iter():
                observation, _, terminated, truncated, _ = env.last()
                if terminated or truncated:
                    env.step(None)
                else:
                    legal = observation["action_mask"].nonzero()[0]
                    env.step(int(legal[int(rng.random() * len(legal))]))
                    decisions += 1
        return decisions

    return burst


def batch_loop(rules: Ruleset, dtype: str = "float32") -> Burst:
    batch = Batch(rules, BATCH, seed=0, dtype=dtype)

    def burst() -> int:
        for _ in range(50):
            batch.step(batch.sample())
        return 50 * BATCH

    return burst


def playout_loop(rules: Ruleset, threads: int = 1) -> Burst:
    """Whole random games inside the engine, deals included."""
    seeds, games = itertools.count(), 3000 * threads

    def burst() -> int:
        deals, counts = deal_seeds(next(seeds), np.arange(games, dtype=np.int64)), []

        def work(part: slice) -> None:
            rngs = Rng.array(32)[16:]  # padded, or the threads' streams could share a line of the cache
            counts.append(rules.engine.playouts(rules.state_type.array(), rules.blank, rngs, deals[part]))

        in_slices(work, games, threads, slices_a_thread=20)
        return sum(counts)

    return burst


def match_loop(rules: Ruleset, table: Any = "heuristic", games: int = 2000) -> Burst:
    """From the agents' names to the frame of results."""
    seeds = itertools.count()

    def burst() -> int:
        rows = match(rules.env_id, table=table, games=games, seed=next(seeds), **rules.options)
        return int(rows["decisions"].sum()) // rules.players

    return burst


def vec_env_loop(rules: Ruleset) -> Burst:
    """A random learner against heuristics, through the calls that MaskablePPO makes."""
    env = agents.vec_env(rules.env_id, VEC_ENV, seed=0, **rules.options)
    env.reset()
    rng = np.random.default_rng(0)

    def burst() -> int:
        for _ in range(20):
            masks = np.stack(env.env_method("action_masks"))
            env.step((masks * (1 + rng.random(masks.shape, np.float32))).argmax(axis=1))
        return 20 * VEC_ENV

    return burst


class MovesBot:
    """The cheapest Python bot."""

    def act(self, turn: Turn) -> str:
        return turn.legal_moves[int(turn.rng.random() * len(turn.legal_moves))]


class ViewBot(MovesBot):
    """One that also reads its view."""

    def act(self, turn: Turn) -> str:
        assert turn.view["seat"] == turn.seat
        return super().act(turn)


def bot_loop(rules: Ruleset, bot: type[MovesBot]) -> Burst:
    """Counts the calls of `act`, in games that the bot plays in every seat."""
    seeds = itertools.count()

    class Counted(bot):  # type: ignore[misc, valid-type]
        calls = 0

        def act(self, turn: Turn) -> Any:
            Counted.calls += 1
            return bot.act(self, turn)

    def burst() -> int:
        Counted.calls = 0
        match(rules.env_id, table=Counted, games=5, seed=next(seeds), **rules.options)
        return Counted.calls

    return burst


def linear_model_loops(rules: Ruleset) -> dict[str, Burst]:
    """Games with one linear model in every seat, by each way to bring it."""
    weight = np.random.default_rng(0).normal(0, 0.1, (rules.layout().size, len(rules.actions))).astype(np.float32)
    folder, blas = tempfile.TemporaryDirectory(), ThreadpoolController().select(user_api="blas")
    file = save_policy(Path(folder.name), [(weight.T, np.zeros_like(weight[0]))], "relu", rules, "flat", False)

    class OneAtATime:
        def act(self, turn: Turn) -> int:
            probs = masked_softmax(turn.observation[None] @ weight, turn.mask[None])
            return int(sample(probs, turn.rng.random(1))[0])

    def games_of(table: Any, games: int) -> Burst:
        seeds = itertools.count()

        def burst(kept: object = folder) -> int:
            with blas.limit(limits=1):  # these are one-core rows, and BLAS's helpers would spin between calls
                match(rules.env_id, table=table, games=games, seed=next(seeds), **rules.options)
            return games

        return burst

    batched = agents.batched(lambda observations, masks: observations @ weight)
    return {
        "act(turn)": games_of(OneAtATime, 10),
        "batched": games_of(batched, 1024),
        "policy file": games_of(file, 1024),
    }


def copy_loop(rules: Ruleset, copy: Callable[[Game], Game]) -> Burst:
    """Copies of a game that is forty decisions old."""
    game = Game.deal(rules, seed=0)
    for number in range(40):
        game.apply(agents.choose("heuristic", game, number))

    def burst() -> int:
        for _ in range(2000):
            copy(game)
        return 2000

    return burst
