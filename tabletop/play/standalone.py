"""Asking an agent what it would do in games that somebody else runs: a user's loop, or a learner that it teaches."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from tabletop.core.engine import Ints
from tabletop.core.rng import Rng, seed_stream
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.asking import Decisions, SeatedPythonAgent, VectorisedAgent, seated
from tabletop.play.constraints import Flags, SeatedConstraints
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
    draws its members when it is first asked about a game. `Tables` explains `series_length`.
    """

    def __init__(self, lineup: Lineup, size: int, series_length: int = 1) -> None:
        self.agent = lineup.agents[0]
        self._cast = Cast([self.agent])
        self._players = {
            index: _StandalonePlayer(agent, lineup, size, series_length)
            for index, agent in enumerate(self._cast.agents)
            if not isinstance(agent, MixedAgent)
        }
        self._series_length = series_length
        self._seating = np.zeros((size, lineup.rules.players), np.int64)
        self._streams = np.zeros((size, lineup.rules.players), Rng.DTYPE)
        self._known_seeds = np.full(size, _NO_GAME_YET, np.int64)
        self._known_series = np.full(size // series_length, _NO_GAME_YET, np.int64)  # the seed of each one's first game
        self._keys = np.zeros(size, np.int64)  # a hash of each game's seed
        self._member_seeds = np.zeros(size, np.int64)

    def actions(
        self,
        states: Structs,
        rows: Ints,
        game_seeds: Ints,
        seed: int,
        copy_game: GameCopier,
        member_seeds: Ints | None = None,
    ) -> Ints:
        """The agent's action for the mover of each of these games.

        Args:
            states: Those of all the games.
            rows: The games to ask about.
            game_seeds: Those of all the games. A changed one tells that a new game has begun.
            seed: Decides the agent's random numbers.
            copy_game: Only a Python bot needs it.
            member_seeds: For all the games, what a mixture's members are drawn from. By default it is the two seeds.
        """
        salt = one_way_seed(seed, 0, 0)
        new = rows[game_seeds[rows] != self._known_seeds[rows]]
        if len(new):
            self._start_games(new, game_seeds)
            self._draw_members(new, game_seeds[new] ^ salt if member_seeds is None else member_seeds[new])
        _seed_movers(states, rows, self._keys, salt, self._streams)

        seats = states["mover"][rows].astype(np.int64)
        waiting = Decisions(states, game_seeds, self._streams, rows, seats, self._member_seeds)
        if not self._cast.has_mixtures:
            return self._players[0].actions(waiting, salt, copy_game)
        players_to_move = self._seating[rows, seats]
        actions = np.empty_like(rows)
        for index in np.unique(players_to_move).tolist():
            is_own = players_to_move == index
            actions[is_own] = self._players[index].actions(_some_of(waiting, is_own), salt, copy_game)
        return actions

    @property
    def fallbacks(self) -> int:
        """How many of its answers so far were a `Fallback`."""
        return sum(player.fallbacks for player in self._players.values())

    def _start_games(self, rows: Ints, game_seeds: Ints) -> None:
        self._known_seeds[rows] = game_seeds[rows]
        self._keys[rows] = [one_way_seed(game_seed) for game_seed in game_seeds[rows].tolist()]
        in_new_series = rows if self._series_length == 1 else self._start_series(rows, game_seeds)
        for player in self._players.values():
            player.start_games(rows, game_seeds, in_new_series)

    def _start_series(self, rows: Ints, game_seeds: Ints) -> Ints:
        """Give those of these games whose series it has not been asked about. It may miss a series' first games."""
        series = rows // self._series_length
        first_seeds = game_seeds[series * self._series_length]
        in_new_series: Ints = rows[first_seeds != self._known_series[series]]
        self._known_series[series] = first_seeds
        return in_new_series

    def _draw_members(self, rows: Ints, seeds: Ints) -> None:
        if isinstance(self.agent, MixedAgent):
            # With its key, its draws are independent of any other mixture's in the game, whoever handed it the turn.
            seeds = np.array([one_way_seed(seed, self.agent.key) for seed in seeds.tolist()], np.int64)
            seating = np.zeros_like(self._seating[rows])
            self._cast.draw_members(seating, seeds)
            self._seating[rows] = seating
        self._member_seeds[rows] = seeds


class _StandalonePlayer:
    """One that is no mixture, with its action constraints."""

    def __init__(self, agent: SingleAgent, lineup: Lineup, size: int, series_length: int) -> None:
        self._seated: SeatedPythonAgent | VectorisedAgent
        if isinstance(agent, PythonAgent):
            self._seated = SeatedPythonAgent(agent, series_length)
        else:
            self._seated = seated(agent, lineup, size, reseeds=False, series_length=series_length)
        self.fallbacks = 0
        self._constraints = None
        if agent.constraints:
            self._constraints = SeatedConstraints(agent.constraints, agent.name, lineup.rules, size, series_length)

    def start_games(self, rows: Ints, game_seeds: Ints, in_new_series: Ints) -> None:
        """New games begin at these tables. A bot lasts for its whole series."""
        self._seated.forget_games(in_new_series if isinstance(self._seated, SeatedPythonAgent) else rows)
        if self._constraints is not None:
            self._constraints.start_games(rows, game_seeds[rows])

    def actions(self, waiting: Decisions, salt: int, copy_game: GameCopier) -> Ints:
        if self._constraints is None:
            return self._ask(waiting, copy_game)

        states = waiting.states
        rows = waiting.rows
        legal = states["legal"][rows]
        legal_counts = states["legal_count"][rows]
        try:
            self._constraints.apply(states, rows, waiting.seeds, salt)
            actions: Ints = states["legal"][rows, 0].astype(np.int64)
            has_choice = states["legal_count"][rows] > 1
            if has_choice.any():
                actions[has_choice] = self._ask(_some_of(waiting, has_choice), copy_game)
            return actions
        finally:  # put back the moves that the constraints removed
            states["legal"][rows] = legal
            states["legal_count"][rows] = legal_counts

    def _ask(self, waiting: Decisions, copy_game: GameCopier) -> Ints:
        if not isinstance(self._seated, SeatedPythonAgent):
            return self._seated.actions(waiting)

        actions = []
        rng_seeds = waiting.streams["counter"][waiting.rows, waiting.seats]
        for row, rng_seed in zip(waiting.rows.tolist(), rng_seeds.tolist(), strict=True):
            game = copy_game(row, self._seated.agent.encoder)
            turn = Turn(game, np.random.default_rng(rng_seed))
            answer = self._seated.ask(game, turn, row, waiting.seeds.item(row), waiting.member_seeds.item(row))
            actions.append(answer.action)
            self.fallbacks += answer.is_fallback
        return np.array(actions, np.int64)


def _some_of(waiting: Decisions, is_kept: Flags) -> Decisions:
    return waiting._replace(rows=waiting.rows[is_kept], seats=waiting.seats[is_kept])


@kernel
def _seed_movers(states: Structs, rows: Ints, keys: Ints, salt: int, streams: Structs) -> None:
    """Every decision logs an event, so the number of events, which is public, tells a game's decisions apart."""
    for row in rows:
        seed_stream(streams[row, states[row].mover], keys[row] ^ salt, states[row].log.count)
