"""The loops of pgx and EnvPool, which step many games in one call as our batch does. Each is imported when it is used.

Both hand their work to threads of their own. These and the caller are held to one core, where the system allows it.
"""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from experiments.speed.loops import Burst
from experiments.speed.rows import BatchedPeer

_STEPS = 10  # in a burst

_PgxStep = Callable[[Any, Any, Any], tuple[Any, Any]]
"""From the states, actions and random keys, to the next states and the number of decisions that were made."""


def pgx_loop(peer: BatchedPeer) -> Burst:
    """Random legal moves in pgx on the CPU, with `jit` and `vmap`.

    One compiled call draws the actions, steps the games, and gives their observations and masks.
    """
    with _on_one_core():
        import jax

        jax.config.update("jax_platforms", "cpu")
        import pgx
        from pgx.experimental import act_randomly

        env = pgx.make(peer.game)
        key, deal_key = jax.random.split(jax.random.PRNGKey(0))
        state = jax.jit(jax.vmap(env.init))(jax.random.split(deal_key, peer.size))

    step_all = _documented_step(env) if peer.dealt_share is None else _tuned_step(env, peer.dealt_share)

    def step_randomly(state: Any, key: Any, decisions: Any) -> tuple[Any, Any, Any]:
        next_key, action_key, step_key = jax.random.split(key, 3)
        actions = act_randomly(action_key, state.legal_action_mask)
        state, new_decisions = step_all(state, actions, jax.random.split(step_key, peer.size))
        return state, next_key, decisions + new_decisions

    compiled_step = jax.jit(step_randomly, donate_argnums=0)

    @_on_one_core()
    def burst() -> int:
        nonlocal state, key
        decisions = np.int32(0)
        for _ in range(_STEPS):
            state, key, decisions = compiled_step(state, key, decisions)
        jax.block_until_ready(state)
        return int(decisions)

    return burst


def _documented_step(env: Any) -> _PgxStep:
    """As pgx's documentation has it. Under `vmap`, its `auto_reset` deals every game at every step, used or not."""
    import jax
    from pgx.experimental import auto_reset

    step_all = jax.vmap(auto_reset(env.step, env.init))
    return lambda state, actions, keys: (step_all(state, actions, keys), len(actions))


def _tuned_step(env: Any, dealt_share: float) -> _PgxStep:
    """Deal only finished games. JAX needs fixed shapes, so any beyond this share of the batch wait a step."""
    import jax

    def step_all(state: Any, actions: Any, keys: Any) -> tuple[Any, Any]:
        games = len(actions)
        most_dealt = math.ceil(dealt_share * games)
        decisions = games - state.terminated.sum()  # a game that waits makes no decision
        state = jax.vmap(env.step)(state, actions, keys)
        (finished,) = jax.numpy.nonzero(state.terminated, size=most_dealt, fill_value=games)
        dealt = jax.vmap(env.init)(keys[:most_dealt])
        return jax.tree.map(lambda old, new: old.at[finished].set(new, mode="drop"), state, dealt), decisions

    return step_all


def envpool_loop(peer: BatchedPeer) -> Burst:
    """Random legal moves in EnvPool's synchronous mode, with one thread.

    After a game ends, its next step deals a new one and ignores the action. That is no decision, and is not counted.
    """
    import envpool

    with _on_one_core():
        pool = envpool.make_gymnasium(peer.game, num_envs=peer.size, num_threads=1, seed=0)
    _, info = pool.reset()
    rng = np.random.default_rng(0)

    @_on_one_core()
    def burst() -> int:
        nonlocal info
        decisions = 0
        for _ in range(_STEPS):
            masks = info["legal_action_mask"]
            scores = masks * (1 + rng.random(masks.shape, np.float32))  # above zero for the legal actions alone
            *_, info = pool.step(scores.argmax(axis=1).astype(np.int32))
            decisions += int(np.count_nonzero(info["elapsed_step"]))
        return decisions

    return burst


LOOPS = {"pgx": pgx_loop, "envpool": envpool_loop}
"""By the peer's package."""


@contextmanager
def _on_one_core() -> Iterator[None]:
    """A thread that starts meanwhile keeps to that core. Threads that wake each other across cores waste CPU time."""
    if not (hasattr(os, "sched_getaffinity") and hasattr(os, "sched_setaffinity")):  # only Linux has them
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
