"""Our timed loops. Each function here sets one up, and returns a `Burst` that does a short stretch of its work."""

import atexit
import itertools
import random
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from pettingzoo import AECEnv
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
"""Returns its count, usually of decisions. If counting is slow, it returns a function to call after the timing."""


def aec_loop(env: AECEnv) -> Burst:
    """The usual PettingZoo loop, for our games and the peer alike. It seeds once, since reseeding slows the peer."""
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
    """Random moves in a batch of games, with observations of this `dtype`."""
    games = 1024
    steps = 50
    batch = Batch(rules, games, seed=0, dtype=dtype)

    def burst() -> int:
        for _ in range(steps):
            batch.step(batch.sample())
        return steps * games

    return burst


def playout_loop(rules: Ruleset, threads: int = 1) -> Burst:
    """Whole random games inside the engine, deals included."""
    games = 3000 * threads
    seeds = itertools.count()

    def burst() -> int:
        deals = deal_seeds(next(seeds), np.arange(games, dtype=np.int64))
        decisions = []

        def play(part: slice) -> None:
            rngs = Rng.array(32)[16:]  # padded, or the threads' generators could share a cache line
            decisions.append(rules.engine.playouts(rules.state_type.array(), rules.blank, rngs, deals[part]))

        in_slices(play, games, threads, slices_a_thread=20)
        return sum(decisions)

    return burst


def match_loop(rules: Ruleset, agent: str, games: int) -> Burst:
    """Whole matches with one agent in every seat, from its name to the frame of results."""
    seeds = itertools.count()

    def burst() -> int:
        rows = match(rules.env_id, table=agent, games=games, seed=next(seeds), **rules.options)
        return int(rows["decisions"].sum()) // rules.players  # each seat's row has its game's total

    return burst


def search_loop(rules: Ruleset, games: int) -> Burst:
    """Whole matches with `expert:search` in one seat at a table of `expert`. It counts games."""
    seeds = itertools.count()

    def burst() -> int:
        match(rules.env_id, table="expert", seats={0: "expert:search"}, games=games, seed=next(seeds), **rules.options)
        return games

    return burst


def vec_env_loop(rules: Ruleset) -> Burst:
    """A random learner against heuristics, through the calls that MaskablePPO makes."""
    games = 256
    steps = 20
    env = agents.vec_env(rules.env_id, games, seed=0, **rules.options)
    env.reset()
    rng = np.random.default_rng(0)

    def burst() -> int:
        for _ in range(steps):
            masks = np.stack(env.env_method("action_masks"))
            scores = masks * (1 + rng.random(masks.shape, np.float32))  # above zero for the legal actions alone
            env.step(scores.argmax(axis=1))
        return steps * games

    return burst


def bot_loop(rules: Ruleset, reads_view: bool) -> Burst:
    """The cheapest Python bot in every seat, which may also read its view. It counts the calls of `act`."""
    seeds = itertools.count()

    class RandomBot:
        calls = 0

        def act(self, turn: Turn) -> str:
            RandomBot.calls += 1
            if reads_view:
                assert turn.view["seat"] == turn.seat
            return turn.legal_moves[int(turn.rng.random() * len(turn.legal_moves))]

    def burst() -> int:
        RandomBot.calls = 0
        match(rules.env_id, table=RandomBot, games=5, seed=next(seeds), **rules.options)
        return RandomBot.calls

    return burst


def linear_model_loops(rules: Ruleset) -> dict[str, Burst]:
    """One linear model in every seat: as a bot, as a batched agent and as a policy file. These count games."""
    shape = (rules.layout().size, len(rules.actions))
    weight = np.random.default_rng(0).normal(0, 0.1, shape).astype(np.float32)
    bias = np.zeros_like(weight[0])

    class LinearBot:
        def act(self, turn: Turn) -> int:
            probs = masked_softmax(turn.observation[None] @ weight, turn.mask[None])
            return int(sample(probs, turn.rng.random(1))[0])

    batched = agents.batched(lambda observations, masks: observations @ weight)

    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)  # every match reads the file again
    policy_file = save_policy(Path(folder), [(weight.T, bias)], "relu", rules, "flat", False)

    return {
        "act(turn)": _games_loop(rules, LinearBot, games=10),
        "batched": _games_loop(rules, batched, games=1024),
        "policy file": _games_loop(rules, policy_file, games=1024),
    }


def _games_loop(rules: Ruleset, agent: object, games: int) -> Burst:
    blas = ThreadpoolController().select(user_api="blas")
    seeds = itertools.count()

    def burst() -> int:
        with blas.limit(limits=1):  # these rows are for one core, and BLAS's other threads would spin between calls
            match(rules.env_id, table=agent, games=games, seed=next(seeds), **rules.options)
        return games

    return burst


def copy_loop(rules: Ruleset, copy: Callable[[Game], Game]) -> Burst:
    """Copies of a game that is forty decisions old."""
    copies = 2000
    game = Game.deal(rules, seed=0)
    for decision in range(40):
        game.apply(agents.choose("heuristic", game, decision))

    def burst() -> int:
        for _ in range(copies):
            copy(game)
        return copies

    return burst
