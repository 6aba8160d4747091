"""The agents at a table. Ours take microseconds. A user's may take minutes, or raise, so those think in threads."""

import asyncio
import random
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import agents
from agents.expert import usual_opponent
from agents.lineups import make_lineup, policy_hashes
from experiments.serve import limits
from tabletop.core.moves import Move
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.terminal import notice
from tabletop.play.lineup import Agent, ArrayAgent, BatchAgent, CompiledAgent, Lineup, Networks, SingleAgent
from tabletop.play.mixing import Cast
from tabletop.play.people import HUMAN
from tabletop.play.tables import fused_networks
from tabletop.sim.game import Game

Result = TypeVar("Result")

_TIMES_KEPT = 50
_FIRST_GUESS = 0.5  # seconds that a slow agent thinks, until one has been timed
_stand_in = lru_cache(maxsize=64)(usual_opponent)


class Opponents:
    """A lineup that any number of games share.

    Attributes:
        lineup: The agents, and who sits where.
        policies: The hash of each learned agent's policy.
        are_quick: Whether all are ours and take no noticeable time.
    """

    def __init__(self, rules: Ruleset, table: str, seats: Mapping[str, str]) -> None:
        self.lineup = _with_shared_weights(make_lineup(rules, table, seats))
        self.policies = policy_hashes(self.lineup)
        players = self.lineup.single_agents()
        for player in players:
            if player.name.partition(":")[0] == HUMAN:
                raise ValueError(
                    f"Records would mistake the agent {player.name} for a person. Name it ./{player.name}."
                )
        self.are_quick = all(map(is_quick, players))
        # A batched agent is one object for all games, and does not expect two calls at once.
        has_shared_object = any(isinstance(player, BatchAgent) for player in players)
        self._one_at_a_time = threading.Lock() if has_shared_object else nullcontext()
        self._thinking_times: deque[float] = deque(maxlen=_TIMES_KEPT)

    async def in_thread(self, work: Callable[[], Result]) -> Result:
        """Run an agent's code without holding up any other game.

        Raises:
            TimeoutError: If it takes too long. Its thread cannot be stopped, but does not keep the server from exiting.
        """
        result: Future[Result] = Future()
        result.set_running_or_notify_cancel()

        def run() -> None:
            try:
                with self._one_at_a_time:
                    result.set_result(work())
            except BaseException as error:
                result.set_exception(RuntimeError("".join(traceback.format_exception(error))))

        threading.Thread(target=run, daemon=True).start()
        return await asyncio.wait_for(asyncio.wrap_future(result), limits.THINKING_SECONDS)

    async def think(self, choose: Callable[[], Result]) -> Result:
        """`in_thread` for a real choice, whose time is noted."""
        started = time.monotonic()
        choice = await self.in_thread(choose)
        self._thinking_times.append(time.monotonic() - started)
        return choice

    async def seem_to_think(self) -> None:
        """Wait as long as one of the latest real choices took. An instant `pass` would show a hand with no answer."""
        await asyncio.sleep(random.choice(self._thinking_times or [_FIRST_GUESS]))


def is_quick(agent: Agent) -> bool:
    """Whether it may decide in the server's own thread."""
    return isinstance(agent, CompiledAgent | ArrayAgent) and not agent.constraints and not agent.source.runs_users_code


def _with_shared_weights(lineup: Lineup) -> Lineup:
    """Pack the networks for the engine once. Otherwise each game would have its own copy of their weights."""
    networks = fused_networks(lineup.rules, Cast(lineup.agents).agents)
    if networks is None:
        return lineup

    def fuse(rules: Ruleset, agents: Mapping[int, ArrayAgent]) -> Networks:
        return networks

    def sharing(agent: SingleAgent) -> SingleAgent:
        return replace(agent, fuse=fuse) if isinstance(agent, ArrayAgent) and agent.fuse else agent

    return lineup.with_single_agents(sharing)


def stand_ins_move(game: Game, seed: int) -> Move:
    """What a shipped agent would do, from the mover's knowledge alone: for a hint, or in place of somebody else."""
    return _move_of(_stand_in(game.rules), game, seed)


def coachs_move(game: Game, seed: int) -> Move:
    """A hint in a guided game. `expert` was not trained under those simplified rules, and wastes shots in them."""
    return _move_of("heuristic", game, seed)


def _move_of(agent: str, game: Game, seed: int) -> Move:
    assert game.current_seat is not None
    return agents.choose(agent, game.resample(game.current_seat, seed), seed)


def report_fault(game_id: int, error: Exception) -> None:
    """Tell whoever runs the server. The players are told nothing, since an agent's error may quote its secrets."""
    too_slow = f"It took more than {limits.THINKING_SECONDS:g} seconds to move."
    cause = too_slow if isinstance(error, TimeoutError) else str(error)
    notice(f"Note: an agent failed in game {game_id}.")
    for line in cause.splitlines():
        notice(f"  {line}")
