"""The loops of pgx and EnvPool, which step many games in one call as our batch does. Each is imported when it is used.

Both hand their work to threads of their own. These and the caller are held to one core, where the system allows it.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from experiments.speed.loops import Burst

_STEPS = 10  # in a burst


def pgx_loop(game: str, games: int) -> Burst:
    """Random legal moves in pgx on the CPU, as its documentation has it: `jit` and `vmap` around `auto_reset`.

    One compiled call draws the actions, steps the games, and gives their observations and masks.
    """
    with _on_one_core():
        import jax

        jax.config.update("jax_platforms", "cpu")
        import pgx
        from pgx.experimental import act_randomly, auto_reset

        env = pgx.make(game)
        step_all = jax.vmap(auto_reset(env.step, env.init))
        key, deal_key = jax.random.split(jax.random.PRNGKey(0))
        state = jax.jit(jax.vmap(env.init))(jax.random.split(deal_key, games))

    def step_randomly(state: Any, key: Any) -> tuple[Any, Any]:
        next_key, action_key, step_key = jax.random.split(key, 3)
        actions = act_randomly(action_key, state.legal_action_mask)
        return step_all(state, actions, jax.random.split(step_key, games)), next_key

    compiled_step = jax.jit(step_randomly, donate_argnums=0)

    @_on_one_core()
    def burst() -> int:
        nonlocal state, key
        for _ in range(_STEPS):
            state, key = compiled_step(state, key)
        jax.block_until_ready(state)
        return _STEPS * games

    return burst


def envpool_loop(game: str, games: int) -> Burst:
    """Random legal moves in EnvPool's synchronous mode, with one thread.

    After a game ends, its next step deals a new one and ignores the action. That is no decision, and is not counted.
    """
    import envpool

    with _on_one_core():
        pool = envpool.make_gymnasium(game, num_envs=games, num_threads=1, seed=0)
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
"""By the peer's package. Each takes the name of a game, and the number of games at once."""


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
