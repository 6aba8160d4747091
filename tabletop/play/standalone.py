"""Asking an agent what it would do in games that somebody else runs: a user's loop, or a learner that it teaches."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from tabletop.core.engine import Ints
from tabletop.core.rng import Rng, seed_stream
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.asking import Decisions, SeatedPythonAgent, VectorisedAgent, seated
from tabletop.play.constraints import SeatedConstraints
from tabletop.play.lineup import Lineup, MixedAgent, PythonAgent, SingleAgent
from tabletop.play.mixing import Cast
from tabletop.play.turn import Turn, one_way_seed
from tabletop.sim.encoders import EncoderChoice
from tabletop.sim.game import Game

GameCopier: TypeAlias = Callable[[int, EncoderChoice], Game]
"""Gives a copy of the game at a table, which observes through an encoder."""

_NO_GAME_YET = -2


class StandaloneAgent:
    """The first agent of a lineup, which can be asked about `size` games. Asking changes none of them.

    Its random numbers depend on the caller's seed, the game's seed and the decision, and on nothing else. A mixture
    draws its members when it is first asked about a game.
    """

    def __init__(self, lineup: Lineup, size: int) -> None:
        self.agent = lineup.agents[0]
        self._cast = Cast([self.agent])
        self._players = {
            index: _StandalonePlayer(agent, lineup, size)
            for index, agent in enumerate(self._cast.agents)
            if not isinstance(agent, MixedAgent)
        }
        self._seating = np.zeros((size, lineup.rules.players), np.int64)
        self._seated_for_seeds = np.full(size, _NO_GAME_YET, np.int64)

    def actions(self, states: Structs, rows: Ints, game_seeds: Ints, seed: int, copy_game: GameCopier) -> Ints:
        """The agent's action for the mover of each of these games.

        Args:
            states: Those of all the games.
            rows: The games to ask about.
            game_seeds: Those of all the games. A changed one tells that a new game has begun.
            seed: Decides the agent's random numbers.
            copy_game: Only a Python bot needs it.
        """
        if not self._cast.has_mixtures:
            return self._players[0].actions(states, rows, game_seeds, seed, copy_game)
        self._draw_members(rows, game_seeds, seed)
        players_to_move = self._seating[rows, states["mover"][rows]]
        actions = np.empty_like(rows)
        for index in np.unique(players_to_move).tolist():
            is_own = players_to_move == index
            actions[is_own] = self._players[index].actions(states, rows[is_own], game_seeds, seed, copy_game)
        return actions

    @property
    def fallbacks(self) -> int:
        """How many of its answers so far were a `Fallback`."""
        return sum(player.fallbacks for player in self._players.values())

    def _draw_members(self, rows: Ints, game_seeds: Ints, seed: int) -> None:
        new = rows[game_seeds[rows] != self._seated_for_seeds[rows]]
        seeds = np.array([one_way_seed(game_seed, seed) for game_seed in game_seeds[new].tolist()], np.int64)
        seating = np.zeros_like(self._seating[new])
        self._cast.draw_members(seating, seeds)
        self._seating[new] = seating
        self._seated_for_seeds[new] = game_seeds[new]


class _StandalonePlayer:
    """The same for one that is no mixture."""

    def __init__(self, agent: SingleAgent, lineup: Lineup, size: int) -> None:
        self._seated: SeatedPythonAgent | VectorisedAgent
        self._seated = (
            SeatedPythonAgent(agent) if isinstance(agent, PythonAgent) else seated(agent, lineup, size, reseeds=False)
        )
        self.fallbacks = 0
        self._constraints = None
        if agent.constraints:
            self._constraints = SeatedConstraints(agent.constraints, agent.name, lineup.rules, size)
        self._streams = np.zeros((size, lineup.rules.players), Rng.DTYPE)
        self._known_seeds = np.full(size, _NO_GAME_YET, np.int64)
        self._keys = np.zeros(size, np.int64)  # a hash of each game's seed

    def actions(self, states: Structs, rows: Ints, game_seeds: Ints, seed: int, copy_game: GameCopier) -> Ints:
        self._notice_new_games(rows, game_seeds)
        salt = one_way_seed(seed, 0, 0)
        _seed_movers(states, rows, self._keys, salt, self._streams)
        if self._constraints is None:
            return self._ask(states, rows, game_seeds, copy_game)

        legal = states["legal"][rows]
        legal_counts = states["legal_count"][rows]
        try:
            self._constraints.apply(states, rows, game_seeds, salt)
            actions: Ints = states["legal"][rows, 0].astype(np.int64)
            has_choice = states["legal_count"][rows] > 1
            if has_choice.any():
                actions[has_choice] = self._ask(states, rows[has_choice], game_seeds, copy_game)
            return actions
        finally:  # put back the moves that the constraints removed
            states["legal"][rows] = legal
            states["legal_count"][rows] = legal_counts

    def _notice_new_games(self, rows: Ints, game_seeds: Ints) -> None:
        new = rows[game_seeds[rows] != self._known_seeds[rows]]
        if not len(new):
            return
        self._seated.forget_games(new)
        if self._constraints is not None:
            self._constraints.start_games(new, game_seeds[new])
        self._known_seeds[new] = game_seeds[new]
        self._keys[new] = [one_way_seed(game_seed) for game_seed in game_seeds[new].tolist()]

    def _ask(self, states: Structs, rows: Ints, game_seeds: Ints, copy_game: GameCopier) -> Ints:
        seats = states["mover"][rows].astype(np.int64)
        if not isinstance(self._seated, SeatedPythonAgent):
            return self._seated.actions(Decisions(states, game_seeds, self._streams, rows, seats))

        actions = []
        rng_seeds = self._streams["counter"][rows, seats]
        for row, rng_seed in zip(rows.tolist(), rng_seeds.tolist(), strict=True):
            game = copy_game(row, self._seated.agent.encoder)
            turn = Turn(game, np.random.default_rng(rng_seed))
            answer = self._seated.ask(game, turn, row, int(game_seeds[row]))
            actions.append(answer.action)
            self.fallbacks += answer.is_fallback
        return np.array(actions, np.int64)


@kernel
def _seed_movers(states: Structs, rows: Ints, keys: Ints, salt: int, streams: Structs) -> None:
    """Every decision logs an event, so the number of events, which is public, tells a game's decisions apart."""
    for row in rows:
        seed_stream(streams[row, states[row].mover], keys[row] ^ salt, states[row].log.count)
